#pragma once

#include <optional>
#include <span>
#include <variant>
#include <vector>

#include "unsmear/base/loss_curve.hpp"
#include "unsmear/event/output_columns.hpp"
#include "unsmear/mapping/coordinates.hpp"
#include "unsmear/mapping/reco_profile.hpp"
#include "unsmear/nn/encoders/encoder.hpp"
#include "unsmear/nn/networks.hpp"
#include "unsmear/runtime/model.hpp"

namespace unsmear {

/// A GAN's generator or a VAE's decoder. Its inputs are the conditions, and then `noise` standard
/// normal numbers.
struct Generator {
  Mlp network;
  std::size_t noise = 0;
  /// Whether its outputs are the means and then the log widths of normals, and not the point.
  bool gaussian = false;

  [[nodiscard]] std::size_t conditions() const { return network.layout().front().inputs - noise; }
  [[nodiscard]] std::size_t features() const {
    return network.layout().back().outputs / (gaussian ? 2 : 1);
  }
};

/// An invertible map between the points of the two levels, each padded with standard normal numbers
/// to the flow's size. The flow's one condition is 0.
struct Inn {
  Flow flow;
  Direction direction = Direction::to_data;  ///< It leads to the sampled level.
  // What the model of the other direction has. Its points are this one's conditions.
  Coordinates coordinates;
  std::vector<OutputColumn> outputs;
  RecoProfile profile;
};

/// Flows that were trained apart for the same conditions. The model is their even mixture.
using FlowEnsemble = std::vector<Flow>;

struct Reconstruction;
using SharedReconstruction = std::shared_ptr<const Reconstruction>;

/// What turns conditions and random numbers into points. A reconstruction has coordinates of its
/// own, and makes whole events.
using Sampler = std::variant<Flow, Generator, Inn, FlowEnsemble, SharedReconstruction>;

/// Returns null for any other sampler.
const Reconstruction* reconstruction_of(const Sampler& sampler);

/// Returns the flows whose mixture is the sampler's density, if there are any.
std::span<const Flow> flows_of(const Sampler& sampler);

/// Returns the width of a row of conditions.
std::size_t conditions_of(const Sampler& sampler);

std::size_t count_parameters(const Sampler& sampler);

/// Draws a point from each stream. Each row of `conditions` serves `repeats` consecutive ones.
void draw_points(const Sampler& sampler, std::span<const float> conditions, std::size_t repeats,
                 std::span<Random> streams, std::span<float> points);

/// Returns which of so many members of a k-fold model has left out the events of this number. A
/// number that has overflowed its file's integers is negative.
inline std::size_t k_fold_of(std::int64_t number, std::size_t members) {
  const auto count = static_cast<std::int64_t>(members);
  return static_cast<std::size_t>((number % count + count) % count);
}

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
  /// The members of a k-fold model, which differ only in their networks. The networks above are
  /// then those of the first, and only tell what kind of model it is.
  std::vector<Model> k_folds;

  [[nodiscard]] bool has_density() const {
    return !flows_of(sampler).empty() || reconstruction_of(sampler) != nullptr;
  }
  /// Throws InputError for a k-fold model.
  void require_one_for_all_events() const;
  /// Throws InputError for a sampler without a density, and for an ensemble.
  void require_one_density() const;
  /// Throws InputError unless the sampler is a flow or an ensemble.
  [[nodiscard]] std::span<const Flow> flows() const;
  /// Throws InputError unless the sampler is a single flow.
  [[nodiscard]] const Flow& flow() const;
};

}  // namespace unsmear
