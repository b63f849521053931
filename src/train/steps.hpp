#pragma once

#include <map>
#include <optional>

#include "unsmear/train/gaussian_weights.hpp"
#include "unsmear/train/optimiser.hpp"
#include "unsmear/train/trainer.hpp"

namespace unsmear {

/// Takes a training's steps, and holds the tensors that they change.
///
/// All that differs between steps goes to the device beforehand, for many at once. A step there is
/// then the same kernels on the same addresses, which a GPU records once and launches as one graph.
class Steps {
 public:
  /// Some steps, each as a row of what `integers_` and `rates_` are to hold.
  struct Plan {
    std::vector<std::int64_t> integers;
    std::vector<double> rates;

    /// Steps count from 1.
    void add(std::int64_t number, std::span<const std::int64_t> rows, double learning_rate);
  };

  /// `events` is as for `GaussianWeights`. The objective must outlive this.
  Steps(const Objective& objective, const ParameterBlocks& blocks, const ParameterBlocks& uncertain,
        std::span<const float> start, double events, const FitOptions& options);

  /// Returns each step's loss. It is NaN where that or the gradient was not finite, and such a step
  /// leaves the parameters as they are.
  std::vector<float> take(Plan plan);

  /// Returns the running average of the parameters.
  [[nodiscard]] const at::Tensor& average() const { return average_; }
  /// Remembers that, and the weights' covariance, for `kept`.
  void keep();
  [[nodiscard]] std::vector<float> kept() const;
  [[nodiscard]] WeightSpread kept_spread() const;

  /// Returns the tensors that a checkpoint must hold.
  [[nodiscard]] std::map<std::string, at::Tensor> state() const;

 private:
  /// What decides a step's operations.
  struct Kind {
    Optimiser::Chores chores;
    bool draws_weights, renews_fisher_bases;

    auto operator<=>(const Kind&) const = default;
  };

  void step(const Kind& kind, std::span<const std::int64_t> rows);
  void launch(const Kind& kind, std::span<const std::int64_t> rows);

  const Objective& objective_;
  double gradient_clip_;
  at::Tensor parameters_, average_, kept_;
  Optimiser optimiser_;
  std::optional<GaussianWeights> gaussian_;
  /// What the present step reads: its number and its rows; its learning rate and its share in the
  /// average. It writes its loss.
  at::Tensor integers_, rates_, loss_;
  /// For each kind of step that has been taken. It is empty until that kind comes again.
  std::map<Kind, std::function<void()>> graphs_;
};

}  // namespace unsmear
