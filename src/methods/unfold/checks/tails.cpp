#include "unsmear/unfold/checks/tails.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "unsmear/base/quantile.hpp"
#include "unsmear/stats/binning.hpp"

namespace unsmear {
namespace {

/// Returns the length of the shortest interval with over half of the distinct values. Unlike the
/// standard deviation, it is that of one mode, and no outlier widens it.
double shortest_half(std::vector<double> sorted) {
  sorted.erase(std::ranges::unique(sorted).begin(), sorted.end());
  const std::size_t span = sorted.size() / 2;
  double shortest = INFINITY;
  for (std::size_t i = span; i < sorted.size(); ++i) {
    shortest = std::min(shortest, sorted[i] - sorted[i - span]);
  }
  return shortest;
}

double distance_from_nearest(std::span<const double> sorted, std::size_t i) {
  return std::min(i > 0 ? sorted[i] - sorted[i - 1] : INFINITY,
                  i + 1 < sorted.size() ? sorted[i + 1] - sorted[i] : INFINITY);
}

double distance_from_median(std::span<const double> sorted, std::size_t i) {
  return std::abs(sorted[i] - interpolated_quantile(sorted, 0.5));
}

/// The distances of each event's truth, and those of its samples, event after event.
struct StrayDistances {
  std::vector<float> truths, samples;
};

/// The truth joins its samples first, so that no distance depends on which of the values it is.
template <class Distance>
StrayDistances scaled_distances(const RankedSamples& posterior, WeightedRows rows,
                                const Distance& distance) {
  StrayDistances result;
  result.samples.reserve(rows.size() * posterior.per_event());
  std::vector<double> values;
  for (const auto& event : rows) {
    const auto samples = posterior.samples(event.row);
    const double truth = posterior.truth()[event.row];
    values.assign(samples.begin(), samples.end());
    const auto inserted = values.insert(std::ranges::lower_bound(values, truth), truth);
    const auto place = static_cast<std::size_t>(inserted - values.begin());
    const double width = shortest_half(values);
    for (std::size_t i = 0; i < values.size(); ++i) {
      (i == place ? result.truths : result.samples)
          .push_back(width > 0 ? static_cast<float>(distance(values, i) / width) : 0);
    }
  }
  return result;
}

/// How much a distance counts as one of the largest 1% of some given ones. Those of a discrete
/// observable tie at the threshold, and share what is left of the 1%. A distance of 0 never counts.
class StrayCut {
 public:
  explicit StrayCut(std::vector<float> distances) {
    const auto wanted = std::ssize(distances) / 100;
    std::ranges::nth_element(distances, distances.begin() + wanted, std::greater());
    threshold_ = distances[wanted];
    if (threshold_ == 0) return;
    const auto above = std::ranges::count_if(distances, [&](float d) { return d > threshold_; });
    of_ties_ = static_cast<double>(wanted - above) /
               static_cast<double>(std::ranges::count(distances, threshold_));
  }

  double operator()(float distance) const {
    return distance > threshold_ ? 1 : distance == threshold_ ? of_ties_ : 0;
  }

 private:
  float threshold_ = 0;
  double of_ties_ = 0;
};

/// Returns the share of the truths beyond the cut, less that of the samples.
Estimate excess_of_truths(const RankedSamples& posterior, WeightedRows rows,
                          const StrayDistances& distances, const StrayCut& cut) {
  const double total = sum_of_weights(rows);
  double excess = 0, seen_variance = 0, right_variance = 0;
  const float* next = distances.samples.data();
  for (std::size_t e = 0; e < rows.size(); ++e) {
    const std::size_t count = posterior.samples(rows[e].row).size();
    const auto samples = static_cast<double>(count);
    const double truth = cut(distances.truths[e]);
    double sum = truth, squares = truth * truth;
    for (std::size_t k = 0; k < count; ++k) {
      const double stray = cut(*next++);
      sum += stray;
      squares += stray * stray;
    }
    const double share = rows[e].weight / total, difference = truth - (sum - truth) / samples;
    excess += share * difference;
    seen_variance += std::pow(share * difference, 2);
    // This is the variance of the difference over which of the K + 1 values is called the truth.
    right_variance += std::pow(share / samples, 2) * ((samples + 1) * squares - sum * sum);
  }
  // The first is too small where strays are few by chance, and the second where they are too many.
  return {excess, std::sqrt(std::max(seen_variance, right_variance))};
}

}  // namespace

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

Strays strays(const RankedSamples& posterior, WeightedRows rows) {
  auto distances = scaled_distances(posterior, rows, distance_from_nearest);
  const Estimate truths = excess_of_truths(posterior, rows, distances, StrayCut(distances.samples));
  distances = scaled_distances(posterior, rows, distance_from_median);
  const Estimate lack = excess_of_truths(posterior, rows, distances, StrayCut(distances.truths));
  return {truths, {-lack.value, lack.error}};
}

}  // namespace unsmear
