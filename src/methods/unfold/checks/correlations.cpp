#include <algorithm>
#include <cmath>

#include "unsmear/stats/binning.hpp"
#include "unsmear/unfold/checks/validation.hpp"

namespace unsmear {
namespace {

/// Choosing pairs takes a time quadratic in the observables, so it looks at a part of the input.
constexpr std::size_t max_candidates = 64;
constexpr std::size_t max_rows = 20'000;

std::vector<double> coarse_edges(const ObservableValues& values, WeightedRows rows) {
  const double bins = std::clamp(std::sqrt(effective_events(rows)) / 5, 8.0, 24.0);
  return display_edges(EmpiricalDistribution(values.truth, rows), {},
                       static_cast<std::size_t>(bins));
}

ObservablePair joint(const UnfoldedSample& sample, WeightedRows rows, std::size_t x, std::size_t y,
                     const std::vector<std::vector<double>>& edges, std::size_t samples) {
  const Histogram2D empty(edges[x], edges[y]);
  ObservablePair pair{x, y, empty, empty};
  const auto& a = sample.observables[x];
  const auto& b = sample.observables[y];
  for (const auto& [row, weight] : rows) {
    pair.truth.fill(a.truth[row], b.truth[row], weight);
    const std::size_t first = row * sample.samples_per_event;
    for (std::size_t k = first; k < first + samples; ++k) {
      pair.unfolded.fill(a.samples[k], b.samples[k], weight / static_cast<double>(samples));
    }
  }
  return pair;
}

struct Candidate {
  std::size_t x;
  std::size_t y;
  double interest;
  double miss;
};

}  // namespace

std::vector<ObservablePair> informative_pairs(const UnfoldedSample& sample, WeightedRows rows,
                                              const std::vector<std::size_t>& featured) {
  std::vector<std::size_t> order = featured;
  for (std::size_t i = 0; i < sample.observables.size() && order.size() < max_candidates; ++i) {
    if (std::ranges::find(featured, i) == featured.end()) order.push_back(i);
  }
  std::vector<std::vector<double>> edges(sample.observables.size());
  for (const std::size_t i : order) edges[i] = coarse_edges(sample.observables[i], rows);

  std::vector<Candidate> candidates;
  const auto some = rows.first(std::min(rows.size(), max_rows));
  for (std::size_t j = 1; j < order.size(); ++j) {
    for (std::size_t i = 0; i < j; ++i) {
      const auto pair = joint(sample, some, order[i], order[j], edges, 1);
      const auto truth = pair.truth.correlation();
      // Two names for nearly the same quantity show nothing.
      if (!truth || std::abs(*truth) > 0.98) continue;
      candidates.push_back({.x = order[i],
                            .y = order[j],
                            .interest = std::abs(*truth) + (j < featured.size() ? 0.3 : 0),
                            .miss = std::abs(*truth - pair.unfolded.correlation().value_or(0))});
    }
  }

  std::vector<ObservablePair> pairs;
  while (pairs.size() < 4 && !candidates.empty()) {
    const auto best = std::ranges::max_element(
        candidates, {}, pairs.size() < 3 ? &Candidate::interest : &Candidate::miss);
    const Candidate chosen = *best;
    candidates.erase(best);
    pairs.push_back(joint(sample, rows, chosen.x, chosen.y, edges, sample.samples_per_event));
    // Prefer observables that have not been shown.
    for (auto& other : candidates) {
      for (const std::size_t shown : {chosen.x, chosen.y}) {
        if (other.x == shown || other.y == shown) other.interest -= 0.4;
      }
    }
  }
  return pairs;
}

TruthAgainstPosterior truth_against_posterior(const UnfoldedSample& sample, WeightedRows rows,
                                              std::size_t observable) {
  const auto& values = sample.observables[observable];
  const auto edges = coarse_edges(values, rows);
  TruthAgainstPosterior result{observable, Histogram2D(edges, edges)};
  const std::size_t count = sample.samples_per_event;
  for (const auto& [row, weight] : rows) {
    for (std::size_t k = row * count; k < (row + 1) * count; ++k) {
      result.histogram.fill(values.truth[row], values.samples[k],
                            weight / static_cast<double>(count));
    }
  }
  return result;
}

}  // namespace unsmear
