#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "unsmear/physics/integrator.hpp"

namespace unsmear::test {

struct MeanWeight {
  double value = 0;  ///< [fb]
  double error = 0;  ///< One standard deviation, Monte Carlo only [fb].
};

/// Returns σ at each of the `values` of a process's one parameter, all from the same points.
inline std::vector<MeanWeight> cross_sections(const Integrator& integrator,
                                              std::span<const double> values, std::size_t points,
                                              Random random) {
  constexpr std::size_t batch = 1024;
  const std::size_t rows = values.size();
  std::vector<double> sums(rows), squares(rows);
  for (std::size_t done = 0; done < points; done += batch) {
    const auto weights =
        integrator.weigh(integrator.draw(std::min(batch, points - done), random), values);
    for (std::size_t i = 0; i < weights.size(); ++i) {
      sums[i % rows] += weights[i];
      squares[i % rows] += weights[i] * weights[i];
    }
  }
  const auto count = static_cast<double>(points);
  std::vector<MeanWeight> all(rows);
  for (std::size_t row = 0; row < rows; ++row) {
    const double mean = sums[row] / count;
    all[row] = {mean, std::sqrt(std::max(0.0, squares[row] / count - mean * mean) / (count - 1))};
  }
  return all;
}

}  // namespace unsmear::test
