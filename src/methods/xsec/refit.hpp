#pragma once

#include <functional>
#include <span>

#include "unsmear/unfold/training_set.hpp"

namespace unsmear {

/// Trains a model on from where it is, on simulated events whose truth is reweighted.
class Refit {
 public:
  /// `conditions` has a row for each event, which depends on its reco objects alone. All must
  /// outlive this.
  Refit(const Model& model, const Dataset& simulation, std::span<const float> conditions,
        FitOptions options);

  /// `factors` are positive, and multiply the events' own weights. `misfit` says by how much a
  /// model is worse than it may be, and the training grows while that is above 0 and falls.
  [[nodiscard]] Model operator()(std::span<const double> factors,
                                 const std::function<double(const Model&)>& misfit) const;

 private:
  [[nodiscard]] std::vector<double> refit_weights(std::span<const double> factors) const;
  [[nodiscard]] Coordinates following(std::span<const double> factors) const;
  /// `set` has the simulation in the coordinates of the refitted `model`.
  [[nodiscard]] Model recalibrated(Model model, const TrainingSet& set,
                                   std::span<const double> factors) const;

  const ModelParts& model_;
  const Dataset& simulation_;
  std::span<const float> conditions_;
  FitOptions options_;
  TrainingSet set_;
  std::vector<double> positive_;
};

/// Learns a format-1 model's p(assignment | reco), as the softmax of one network's outputs for an
/// event's views, from the assignments that match the truths. `weights` are those with which the
/// flow is trained. Defined in refit_assignments.cpp.
Mlp train_assignment_network(const Coordinates& coordinates, const TrainingSet& set,
                             std::span<const double> weights, FitOptions options);

}  // namespace unsmear
