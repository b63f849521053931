#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "unsmear/mapping/quantile_map.hpp"
#include "unsmear/nn/normaliser.hpp"
#include "unsmear/stats/matrix.hpp"

namespace unsmear {

/// Returns the distinct values in rising order, without NaN.
std::vector<double> distinct_numbers(std::vector<double> values);

/// Returns splines over the range of the conditions, which are normal values or flags with a row
/// for each event. A condition with at most 24 values gets a knot at each. Any other gets more
/// knots than that, evenly spaced.
LinearSplines splines_over(std::span<const float> conditions, std::size_t variables);

/// The ways in which a parameter may depend on the conditions, in groups that share a prior width.
///
/// The first group is the constant. For each variable follow lines in its normal value, in its own
/// value and in the logarithm of that, and then curves on ever finer scales. For each pair follow
/// the product of the normal values, and surfaces on two scales.
struct SmoothTerms {
  /// `maps` have made the first conditions normal.
  SmoothTerms(const LinearSplines& splines, std::span<const QuantileMap> maps);

  DenseMatrix values;  ///< A row for each term, with the coefficient of each spline.
  std::vector<std::vector<std::size_t>> groups;  ///< Each group lists its rows.
  /// For each variable, the groups that depend on it alone.
  std::vector<std::vector<std::size_t>> groups_of;
};

}  // namespace unsmear
