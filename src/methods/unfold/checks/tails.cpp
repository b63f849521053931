#include "unsmear/unfold/checks/tails.hpp"

#include <algorithm>
#include <cmath>

#include "unsmear/stats/binning.hpp"

namespace unsmear {

std::optional<ClosureByCount> closure_by_count(const RankedSamples& posterior, WeightedRows rows,
                                               std::span<const double> evening) {
  constexpr std::size_t max_bins = 20, events_per_bin = 200;
  constexpr double min_effective = 50;
  auto counted = defined_rows(posterior.truth(), rows);
  if (counted.size() < 2 * events_per_bin) return std::nullopt;
  for (auto& event : counted) event.weight = 1;
  ClosureByCount result{equal_population_cuts({posterior.truth(), counted},
                                              std::min(counted.size() / events_per_bin, max_bins))};
  double mean_weight = 0;
  for (const auto& event : rows) mean_weight += std::abs(event.weight);
  mean_weight /= static_cast<double>(rows.size());

  const auto samples = static_cast<double>(posterior.per_event());
  struct Bin {
    double truth = 0, squares = 0, difference = 0, variance = 0;
  };
  std::vector<Bin> bins(result.cuts.size() + 2);
  std::vector<double> shares(bins.size());
  for (const auto& [row, weight] : rows) {
    posterior.bin_shares(row, result.cuts, shares);
    const std::size_t true_bin = bin_of(posterior.truth()[row], result.cuts);
    for (std::size_t i = 0; i < bins.size(); ++i) {
      // A right model's truth is like any of its samples, so the variance is that over which of the
      // K + 1 values is called the truth. Unlike Σ w² d², it does not shrink with a bin's deficit.
      const double truth = i == true_bin ? 1 : 0,
                   pooled = (samples * shares[i] + truth) / (samples + 1);
      bins[i].difference += weight * (shares[i] - truth);
      bins[i].variance += std::pow(weight * (samples + 1) / samples, 2) * pooled * (1 - pooled);
    }
    bins[true_bin].truth += weight;
    bins[true_bin].squares += weight * weight;
    // A light truth is matched by rare samples of the heavier events that look like it, each with
    // 1 / K of their weight. If none happens to be drawn, the sum above would miss that noise.
    bins[true_bin].variance += std::abs(weight) * mean_weight / evening[row] / samples;
  }
  for (std::size_t i = 0; i + 1 < bins.size(); ++i) {
    const auto& [truth, squares, difference, variance] = bins[i];
    if (!(truth > 0 && truth * truth >= min_effective * squares)) continue;
    result.bins.push_back(i);
    result.deviations.push_back({difference / truth, std::sqrt(variance) / truth});
  }
  return result.bins.empty() ? std::nullopt : std::optional(result);
}

std::array<Estimate, 2> score_tails(const ClassifierScores& scores, WeightedRows rows) {
  constexpr double tail = 0.01;
  const double high = EmpiricalDistribution(scores.sample, rows).quantile(1 - tail),
               low = EmpiricalDistribution(scores.truth, rows).quantile(tail);
  std::vector<double> above(scores.truth.size()), below(above.size());
  for (const auto& [row, weight] : rows) {
    above[row] = (scores.truth[row] > high ? 1 : 0) - (scores.sample[row] > high ? 1 : 0);
    below[row] = (scores.sample[row] < low ? 1 : 0) - (scores.truth[row] < low ? 1 : 0);
  }
  return {weighted_mean(above, rows), weighted_mean(below, rows)};
}

}  // namespace unsmear
