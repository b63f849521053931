#pragma once

#include <cmath>
#include <functional>
#include <vector>
#include "unsmear/base/random.hpp"
#include "unsmear/stats/ranked_samples.hpp"
#include "unsmear/stats/weighted.hpp"

namespace unsmear {

/// In each event the truth and the samples are drawn alike, from N(centre, width²).
struct Exact {
  Exact(std::uint64_t seed, std::size_t events, std::size_t count, double width = 1,
        bool weighted = false)
      : per_event(count) {
    Random random(seed);
    for (std::size_t i = 0; i < events; ++i) {
      const double centre = random.normal();
      truth.push_back(centre + width * random.normal());
      for (std::size_t k = 0; k < count; ++k) samples.push_back(centre + width * random.normal());
      const double weight = std::exp(0.6 * random.normal() + 0.3 * centre);
      rows.push_back({i, !weighted ? 1 : random.uniform() < 0.1 ? -weight : weight});
    }
  }

  [[nodiscard]] RankedSamples ranked() const { return {truth, samples, per_event}; }

  std::size_t per_event;
  std::vector<double> truth, samples;
  std::vector<WeightedRow> rows;
};

inline std::vector<WeightedRow> unit_rows(std::size_t count) {
  std::vector<WeightedRow> rows(count);
  for (std::size_t i = 0; i < count; ++i) rows[i].row = i;
  return rows;
}

/// The root mean square of (value − expected) / error in 200 experiments: 1 ± 0.05.
inline double pull_width(double expected,
                         const std::function<Estimate(std::uint64_t)>& experiment) {
  double sum = 0;
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    const auto [value, error] = experiment(seed);
    sum += std::pow((value - expected) / error, 2);
  }
  return std::sqrt(sum / 200);
}

}  // namespace unsmear
