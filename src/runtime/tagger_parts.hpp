#pragma once

#include <array>
#include <optional>
#include <variant>

#include "unsmear/base/loss_curve.hpp"
#include "unsmear/event/sentinels.hpp"
#include "unsmear/mapping/quantile_map.hpp"
#include "unsmear/nn/networks.hpp"
#include "unsmear/nn/normaliser.hpp"
#include "unsmear/runtime/tagger.hpp"
#include "unsmear/spec/input_roles.hpp"

namespace unsmear {

/// Turns rows of the card's [reco] into what the networks take.
struct TaggerInputs {
  EventSchema schema;
  std::vector<QuantileMap> maps;  ///< Make each number of a row standard normal in the training.
  std::vector<Sentinel> sentinels;

  /// Returns whether the number at this place is far outside its training range, and no sentinel.
  [[nodiscard]] bool is_outside(std::size_t place, double value) const;

  /// Returns the normal value of the number at this place. A sentinel keeps its place in the order.
  [[nodiscard]] float normal(std::size_t place, double value) const;

  /// Returns how many values `encode` gives for a row.
  [[nodiscard]] std::size_t width(std::span<const std::size_t> places) const;

  /// Returns for each row the normal values at these places, and then whether it has their
  /// sentinels.
  [[nodiscard]] std::vector<float> encode(std::span<const double> rows,
                                          std::span<const std::size_t> places) const;

  /// Returns for each row the normal values at these places, with NaN for a sentinel.
  [[nodiscard]] std::vector<float> real_normals(std::span<const double> rows,
                                                std::span<const std::size_t> places) const;
};

/// These give the places in a row that a tagger's classifier sees, and those of its protected
/// variables.
Indices seen_places(const InputRoles& roles, const EventSchema& schema);
Indices protected_places(const InputRoles& roles, const EventSchema& schema);

/// Takes the background's trend with the protected variables out of other inputs: each becomes its
/// normal quantile among the background with the same protected values. A sentinel becomes 0.
struct InputResiduals {
  Indices places;         ///< Where those inputs lie in a row.
  Normaliser normaliser;  ///< It maps their normal values, given the protected variables.
  /// For each protected variable, the normal values between which the signal lies. The classifier
  /// has learned nothing beyond, and sees the nearer end there.
  std::vector<std::array<float, 2>> limits;
};

/// Returns where the classifier's inputs hold protected variables, and whether those are sentinels.
Indices protected_columns(const InputRoles& roles, const TaggerInputs& inputs);

/// Returns what the classifier takes for these rows.
std::vector<float> classifier_inputs(const InputRoles& roles, const TaggerInputs& inputs,
                                     const std::optional<InputResiduals>& residuals,
                                     std::span<const double> rows);

/// The background's distribution of the classifier's logit, given the protected variables. Each
/// step is a rising map that leaves the background closer to a standard normal, so Φ of the last
/// value is that distribution function.
struct QuantileCorrection {
  /// Returns the normal quantile for which a latent value of `shuffled` stands. That flow learns
  /// from quantiles that are this wide and high, so that the tail in which cuts lie is in its bulk.
  static double quantile_of(double latent) { return 0.8 + 1.5 * latent; }

  /// What the real events add to the steps before.
  struct Adjustment {
    Normaliser normaliser;  ///< It is given the protected variables.
    QuantileMap map;        ///< It is fitted to all background, for the tail beyond the last joint.
  };

  QuantileMap map;  ///< Makes the logit roughly normal.
  /// This flow is given the `protected_columns`, and perhaps the protected variables without
  /// limits. It has learned from background whose protected values were shuffled.
  std::optional<Flow> shuffled;
  /// A stored model may have a flow here, given the protected variables.
  std::variant<Adjustment, Flow> last;

  /// Maps `points` in place by the last step.
  void finish(std::span<const float> conditions, std::span<float> points) const;
};

/// Returns the logits of the classifier's `inputs`, through a correction's `map` and its `shuffled`
/// flow. `conditions` are the same events' encoded protected variables.
std::vector<float> correction_points(const Mlp& classifier, const QuantileMap& map,
                                     const std::optional<Flow>& shuffled,
                                     std::span<const float> inputs,
                                     std::span<const std::size_t> protected_columns,
                                     std::span<const float> conditions);

/// Returns the conditions of the `shuffled` flow: of each row of `inputs`, which has `width`
/// numbers, those in the `protected_columns`, and then its row of `conditions`. Those may be empty.
std::vector<float> shuffled_conditions(std::span<const float> inputs, std::size_t width,
                                       std::span<const std::size_t> protected_columns,
                                       std::span<const float> conditions);

/// All that a tagger's model file holds.
struct TaggerParts : ModelContent {
  static constexpr std::size_t working_points = 99;

  InputRoles roles;
  TaggerInputs inputs;
  Mlp classifier;  ///< Gives the logit of signal.
  std::optional<InputResiduals> residuals;
  std::optional<QuantileCorrection> correction;
  std::vector<double> cuts;  ///< The scores that keep 1%, 2%, ..., 99% of the training's signal.
  std::optional<double> lambda;  ///< The weight of its penalty, if the method has one.
  std::vector<TrainingRecord> trainings;
};

}  // namespace unsmear
