#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "unsmear/base/random.hpp"
#include "unsmear/nn/networks.hpp"
#include "unsmear/tag/input_dependence.hpp"

namespace unsmear {

/// The background as the classifier sees it. Each span of floats has a row for each event.
struct SeenBackground {
  const Mlp& classifier;
  std::span<const float> inputs;
  std::span<const std::size_t> columns;  ///< Where the inputs hold protected variables.
  std::span<const float> conditions;     ///< Laid out for `shuffled_conditions`.
  std::span<const double> weights;
  const InputDependence& dependence;
};

/// Points from which a flow learns `QuantileCorrection::shuffled`.
struct ShuffledQuantiles {
  /// Turns logits into points, and makes these standard normal. A map of the real background would
  /// rest on a handful of events where cuts lie, and the flow would have to follow its kinks.
  QuantileMap map;
  std::vector<float> points;
  std::vector<float> conditions;  ///< A row for each point.
  std::size_t points_per_condition = 0;
};

/// Any background event can be moved to the protected values of any other, its donor. That gives
/// the logit's distribution at each protected value from the whole background, far into a tail in
/// which the events near it are a handful.
///
/// The donors are drawn by `donor_weights`, 500 for each of the protected `variables`.
ShuffledQuantiles shuffled_quantiles(const SeenBackground& background,
                                     std::span<const double> donor_weights, std::size_t variables,
                                     Random random);

}  // namespace unsmear
