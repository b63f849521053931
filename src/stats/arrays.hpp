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

// These three work entry by entry. `b` is at least as long as `a`.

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

/// Returns every row i with its weights[i].
inline std::vector<WeightedRow> all_rows(std::span<const double> weights) {
  std::vector<WeightedRow> rows(weights.size());
  for (std::size_t i = 0; i < rows.size(); ++i) rows[i] = {i, weights[i]};
  return rows;
}

}  // namespace unsmear
