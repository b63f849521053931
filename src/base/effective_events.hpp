#pragma once

#include <span>
#include <vector>

namespace unsmear {

/// Returns (Σ w)² / Σ w², the number of unweighted events with the same statistical power.
constexpr double effective_events(double sum, double squares) {
  return squares > 0 ? sum * sum / squares : 0;
}

/// Unless it is empty, `firsts` has the first row of each row's event, whose weights then add up.
inline double effective_events(std::span<const double> weights,
                               std::span<const std::size_t> firsts = {}) {
  std::vector<double> joined(firsts.empty() ? 0 : weights.size());
  for (std::size_t row = 0; row < joined.size(); ++row) joined[firsts[row]] += weights[row];
  double sum = 0, squares = 0;
  for (const double weight : firsts.empty() ? weights : std::span<const double>(joined)) {
    sum += weight;
    squares += weight * weight;
  }
  return effective_events(sum, squares);
}

}  // namespace unsmear
