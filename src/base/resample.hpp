#pragma once

#include <algorithm>
#include <span>
#include <vector>

namespace unsmear {

/// Resamples systematically: returns `count` rising indices, among which each stands as often as
/// its weight says, to within one. No weight may be negative, and `phase` is uniform in (0, 1).
inline std::vector<std::size_t> resample(std::span<const double> weights, std::size_t count,
                                         double phase) {
  double total = 0;
  for (const double weight : weights) total += weight;
  const double spacing = total / static_cast<double>(count);
  std::vector<std::size_t> chosen(count);
  std::size_t current = 0;
  double reached = weights.empty() ? 0 : weights[0];
  for (std::size_t i = 0; i < count; ++i) {
    while (reached < (static_cast<double>(i) + phase) * spacing && current + 1 < weights.size())
      reached += weights[++current];
    chosen[i] = current;
  }
  return chosen;
}

/// Returns at most `count` of the rows below `size`, evenly spaced. The first few would not do, as
/// a file may be ordered.
inline std::vector<std::size_t> evenly_spaced(std::size_t size, std::size_t count) {
  std::vector<std::size_t> rows(std::min(size, count));
  for (std::size_t k = 0; k < rows.size(); ++k) rows[k] = k * size / rows.size();
  return rows;
}

}  // namespace unsmear
