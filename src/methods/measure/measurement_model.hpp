#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "unsmear/base/loss_curve.hpp"
#include "unsmear/measure/proposal.hpp"
#include "unsmear/measure/transfer.hpp"

namespace unsmear {

struct ModelFile;

/// ε(partons), the probability that a parton event passes the selection.
struct Acceptance {
  Scaler scaler;
  Mlp network;  ///< It gives the logit of ε.

  [[nodiscard]] std::vector<double> of(const Topology& topology,
                                       std::span<const PartonEvent> events) const;
};

/// log p(reco | background) − log p(reco | the selected training events).
struct BackgroundRatio {
  Mlp network;  ///< Its inputs are the unfolding's conditions.
  /// The training events' share at each point of the scan.
  std::vector<double> shares;
};

/// All that the model file of a measurement holds.
struct MeasurementModel {
  MeasurementAnalysis analysis;
  Topology topology;
  std::vector<double> masses;   ///< The truth particles' masses [GeV].
  std::vector<Indices> sorted;  ///< Groups of them that the simulation holds by falling pT.
  Acceptance acceptance;
  Transfer transfer;
  Proposal proposal;
  std::optional<BackgroundRatio> background;
  std::vector<TrainingRecord> records;
  std::map<std::string, std::string> provenance;

  /// Throws InputError where the file is damaged, or is a model for another task.
  static MeasurementModel restore(const ModelFile& file);
  [[nodiscard]] std::string serialise() const;

  /// Returns the model with those networks on the accelerator that take an integral's points.
  [[nodiscard]] MeasurementModel on(const Accelerator& accelerator) const;

  [[nodiscard]] bool is_bayesian() const { return acceptance.network.is_bayesian(); }
};

}  // namespace unsmear
