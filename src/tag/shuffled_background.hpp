#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "unsmear/base/random.hpp"
#include "unsmear/runtime/tagger.hpp"

namespace unsmear {

/// Points from which a flow learns `QuantileCorrection::shuffled`.
struct ShuffledQuantiles {
  std::vector<float> points;
  std::vector<float> conditions;  ///< A row for each point.
  std::size_t points_per_condition = 0;
};

/// The residuals hardly depend on the protected variables, so those of any background event may go
/// with the protected values of any other. That gives the logit's distribution at each protected
/// value from the whole background, far into a tail in which the events near it are a handful.
///
/// `inputs` has the classifier's row for each background event, with the protected variables in
/// `columns`. The protected values are drawn by `condition_weights`, and `map` turns a logit into a
/// point.
ShuffledQuantiles shuffled_quantiles(const Mlp& classifier, const QuantileMap& map,
                                     std::span<const float> inputs,
                                     std::span<const std::size_t> columns,
                                     std::span<const double> weights,
                                     std::span<const double> condition_weights, Random random);

}  // namespace unsmear
