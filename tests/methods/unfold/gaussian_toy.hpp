#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>

#include "unsmear/base/random.hpp"
#include "unsmear/unfold/checks/unfolded_sample.hpp"

namespace unsmear::test {

/// The truth is x ~ N(0, 1) and the measurement y = x + N(0, 1), so the posterior is N(y/2, 1/2).
/// The defaults sample it exactly.
struct GaussianToy {
  std::size_t events = 2000;
  std::size_t samples = 10;
  std::uint64_t seed = 1;
  double bias = 0;
  double width = 1;    ///< In units of the exact width.
  bool prior = false;  ///< Ignore the measurement.

  /// One observable "x", and one slice "high" with y > 0.
  [[nodiscard]] UnfoldedSample make() const {
    Random random(seed);
    ObservableValues x{{.name = "x", .expression = "pt(q)", .unit = "GeV", .from_card = true}};
    SliceMask high{.name = "high", .expression = "y > 0"};
    for (std::size_t i = 0; i < events; ++i) {
      x.truth.push_back(random.normal());
      const double y = x.truth.back() + random.normal();
      x.reco.push_back(y);
      high.inside.push_back(y > 0 ? 1 : 0);
      for (std::size_t k = 0; k < samples; ++k) {
        const double z = random.normal();
        x.samples.push_back(prior ? z : y / 2 + bias + width * std::sqrt(0.5) * z);
      }
    }
    return {.samples_per_event = samples,
            .weights = std::vector<double>(events, 1),
            .observables = {x},
            .slices = {high}};
  }
};

/// Scores from N(separation, 1) and N(0, 1), whose AUC is Φ(separation / √2).
inline ClassifierScores toy_scores(std::size_t events, double separation) {
  Random random(9);
  ClassifierScores scores{.weights = std::vector<double>(events, 1)};
  for (std::size_t i = 0; i < events; ++i) {
    scores.truth.push_back(separation + random.normal());
    scores.sample.push_back(random.normal());
  }
  return scores;
}

}  // namespace unsmear::test
