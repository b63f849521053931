#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <numeric>
#include <span>
#include <vector>

#include "unsmear/stats/weighted.hpp"

// Arithmetic on plain arrays.
namespace unsmear {

inline double sum_of(std::span<const double> values) {
  return std::reduce(values.begin(), values.end());
}

// Entry by entry. `b` is at least as long as `a`.

inline std::vector<double> plus(std::vector<double> a, std::span<const double> b) {
  std::transform(a.begin(), a.end(), b.begin(), a.begin(), std::plus());
  return a;
}

inline std::vector<double> minus(std::vector<double> a, std::span<const double> b) {
  std::transform(a.begin(), a.end(), b.begin(), a.begin(), std::minus());
  return a;
}

inline std::vector<double> times(std::vector<double> a, std::span<const double> b) {
  std::transform(a.begin(), a.end(), b.begin(), a.begin(), std::multiplies());
  return a;
}

/// The value that has ⌊share × n⌋ of the n values before it in rising order. Needs a value, and
/// 0 ≤ share < 1.
inline double order_statistic(std::vector<double> values, double share) {
  const auto place =
      values.begin() + static_cast<std::ptrdiff_t>(share * static_cast<double>(values.size()));
  std::nth_element(values.begin(), place, values.end());
  return *place;
}

/// Row i with weights[i], for every i.
inline std::vector<WeightedRow> all_rows(std::span<const double> weights) {
  std::vector<WeightedRow> rows(weights.size());
  for (std::size_t i = 0; i < rows.size(); ++i) rows[i] = {i, weights[i]};
  return rows;
}

}  // namespace unsmear
