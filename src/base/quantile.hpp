#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

namespace unsmear {

/// Returns the value that has ⌊share × n⌋ of the n finite values below it, for 0 ≤ share < 1. It is
/// NaN where no value is finite. Weighted values have `EmpiricalDistribution`.
inline double quantile(std::vector<double> values, double share) {
  std::erase_if(values, [](double value) { return !std::isfinite(value); });
  if (values.empty()) return std::nan("");
  const auto place =
      values.begin() + static_cast<std::ptrdiff_t>(share * static_cast<double>(values.size()));
  std::ranges::nth_element(values, place);
  return *place;
}

inline double median(std::vector<double> values) { return quantile(std::move(values), 0.5); }

}  // namespace unsmear
