#include "unsmear/reweight/peak_search.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "unsmear/base/normal.hpp"
#include "unsmear/stats/arrays.hpp"

namespace unsmear {
namespace {

/// Returns the part of the distribution between two cumulative shares, if its density falls towards
/// each end that is no valley.
std::optional<Peak> bell_of(const EmpiricalDistribution& distribution, double first, double last) {
  constexpr int steps = 3;
  constexpr double highest_flank = 0.7;
  Peak bell{.kind = Peak::Kind::bell, .squarings = 5};
  std::vector<double> densities;
  for (int i = -steps; i <= steps; ++i) {
    const double share = normal_cdf(i * Peak::score_step);
    bell.quantiles.push_back(distribution.quantile(first + share * (last - first)));
    if (i == -steps) continue;
    const double length = bell.quantiles.back() - bell.quantiles.end()[-2];
    if (!(length > 0)) return {};
    densities.push_back((share - normal_cdf((i - 1) * Peak::score_step)) / length);
  }
  const double flank = std::max(first > 0 ? 0 : densities.front(), last < 1 ? 0 : densities.back());
  if (flank > highest_flank * std::ranges::max(densities)) return {};
  bell.centre = bell.quantiles[steps];
  bell.width = (bell.quantiles[steps + 1] - bell.quantiles[steps - 1]) / (2 * Peak::score_step);
  if (first > 0) bell.range[0] = distribution.quantile(first);
  if (last < 1) bell.range[1] = distribution.quantile(last);
  return bell;
}

/// Returns the cumulative shares of the valleys that lie clearly below the density on both their
/// sides.
std::vector<double> valleys_of(const EmpiricalDistribution& distribution, double events) {
  constexpr double events_in_bin = 200, max_bins = 40, min_depth = 0.1, significance = 5;
  const double bins = std::min(std::floor(events / events_in_bin), max_bins);
  // Rounded values fill the bins unevenly, so a bin must hold many distinct ones.
  if (bins < 3 || static_cast<double>(distribution.values().size()) < 20 * bins) return {};
  const double depth = std::max(min_depth, significance * std::sqrt(2 * bins / events));
  std::vector<double> valleys;
  double top = -INFINITY, bottom = INFINITY, lowest_share = 0;
  for (int i = 0; i < bins; ++i) {
    const double log_density =
        -std::log(distribution.quantile((i + 1) / bins) - distribution.quantile(i / bins));
    if (bottom < top - depth && log_density > bottom + depth) {
      valleys.push_back(lowest_share);
      top = -INFINITY;
    }
    if (log_density > top) {
      top = bottom = log_density;
    } else if (log_density < bottom) {
      bottom = log_density;
      lowest_share = (i + 0.5) / bins;
    }
  }
  return valleys;
}

}  // namespace

std::vector<Peak> find_bells(std::span<const double> values, std::span<const double> weights,
                             std::span<const Peak> narrow) {
  const auto rows = defined_rows(values, all_rows(weights));
  const EmpiricalDistribution distribution(values, rows);
  if (distribution.empty()) return {};
  std::vector<Peak> bells;
  if (auto whole = bell_of(distribution, 0, 1)) bells.push_back(std::move(*whole));
  auto ends = valleys_of(distribution, effective_events(rows));
  if (ends.empty()) return bells;
  ends.push_back(1);
  for (double first = 0; const double last : ends) {
    const auto bell = bell_of(distribution, std::exchange(first, last), last);
    const auto is_inside = [&](const Peak& peak) {
      return !std::isnan(bell->position(peak.centre));
    };
    if (bell && std::ranges::none_of(narrow, is_inside)) bells.push_back(*bell);
  }
  return bells;
}

}  // namespace unsmear
