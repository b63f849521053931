#pragma once

#include <optional>

#include "unsmear/base/loss_curve.hpp"
#include "unsmear/nn/encoders/encoder.hpp"
#include "unsmear/runtime/model.hpp"
#include "unsmear/runtime/sampler.hpp"

namespace unsmear {

/// All that the model file of an unfolding, a fold or a generator holds.
struct ModelParts : ModelContent {
  Coordinates coordinates;
  Sampler sampler;
  std::vector<OutputColumn> outputs;
  RecoProfile profile;  ///< The profile of the training events.
  LossCurve losses;
  std::int64_t best_step = 0;
  /// Gives each view the logit of p(assignment | reco), where `coordinates` assigns jets.
  std::optional<Mlp> assignment_network;
  Encoders encoders;  ///< One for each of `coordinates.sets`.

  [[nodiscard]] bool has_density() const { return !flows_of(sampler).empty(); }
  /// Throws InputError unless it `has_density`.
  [[nodiscard]] std::span<const Flow> flows() const;
  /// Throws InputError unless the sampler is a single flow.
  [[nodiscard]] const Flow& flow() const;
};

}  // namespace unsmear
