#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

// The quantiles of unweighted values. Weighted ones have `EmpiricalDistribution`.

namespace unsmear {

/// Returns the value that has ⌊share × n⌋ of the n finite values below it, for 0 ≤ share < 1. It is
/// NaN where no value is finite.
inline double quantile(std::vector<double> values, double share) {
  std::erase_if(values, [](double value) { return !std::isfinite(value); });
  if (values.empty()) return std::nan("");
  const auto place =
      values.begin() + static_cast<std::ptrdiff_t>(share * static_cast<double>(values.size()));
  std::ranges::nth_element(values, place);
  return *place;
}

inline double median(std::vector<double> values) { return quantile(std::move(values), 0.5); }

/// Interpolates between sorted values, of which the i-th of n stands at the share (i − 3/8) /
/// (n + 1/4). With that, even a few samples of a normal distribution give its width without a bias.
inline double interpolated_quantile(std::span<const double> sorted, double share) {
  const auto count = static_cast<double>(sorted.size());
  const double place = std::clamp(share * (count + 0.25) - 0.625, 0.0, count - 1);
  const auto below = static_cast<std::size_t>(place);
  return std::lerp(sorted[below], sorted[std::min(below + 1, sorted.size() - 1)],
                   place - std::floor(place));
}

}  // namespace unsmear
