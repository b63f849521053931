#include "unsmear/stats/binning.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace unsmear {
namespace {

/// Returns the nearest of 1, 2, 2.5, 4 and 5 times a power of ten.
double round_width(double width) {
  const double decade = std::pow(10, std::floor(std::log10(width)));
  double best = decade;
  for (const double factor : {2.0, 2.5, 4.0, 5.0, 10.0}) {
    if (width * width > best * factor * decade) best = factor * decade;
  }
  return best;
}

/// Returns the edges `anchor` + k·`width` that just enclose [low, high].
std::vector<double> edges_through(double anchor, double width, double low, double high) {
  const double first = std::floor((low - anchor) / width + 1e-3);
  const double count = std::max(std::ceil((high - anchor) / width - 1e-3) - first, 1.0);
  std::vector<double> edges;
  for (int k = 0; k <= static_cast<int>(count); ++k) edges.push_back(anchor + (first + k) * width);
  return edges;
}

}  // namespace

std::vector<double> equal_population_cuts(const EmpiricalDistribution& values, std::size_t bins) {
  const auto& points = values.values();
  const auto& shares = values.cumulative();
  std::vector<double> cuts;
  if (points.size() < 2) return cuts;
  std::size_t gap = 0;  // Between points[gap] and points[gap + 1].
  for (std::size_t k = 1; k < bins; ++k) {
    const double target = static_cast<double>(k) / static_cast<double>(bins);
    while (gap + 2 < points.size() && shares[gap + 1] - target < target - shares[gap]) ++gap;
    const double cut = std::midpoint(points[gap], points[gap + 1]);
    if (cuts.empty() || cut > cuts.back()) cuts.push_back(cut);
  }
  return cuts;
}

std::vector<double> display_edges(const EmpiricalDistribution& main,
                                  std::span<const EmpiricalDistribution> others, std::size_t bins) {
  if (main.empty()) return {0, 1};
  const auto count = static_cast<double>(bins);
  const auto& values = main.values();
  // Beyond this the arithmetic below overflows; such values end up in the overflow.
  const auto bounded = [](double x) { return std::clamp(x, -1e100, 1e100); };
  const double main_low = bounded(main.quantile(0.005));
  const double main_high = bounded(main.quantile(0.995));
  double low = main_low;
  double high = main_high;
  for (const auto& other : others) {
    if (other.empty()) continue;
    low = std::min(low, bounded(other.quantile(0.05)));
    high = std::max(high, bounded(other.quantile(0.95)));
  }

  // At most 16 interquartile ranges, shared between the two sides as they need them.
  const double core = bounded(main.quantile(0.75)) - bounded(main.quantile(0.25));
  const bool integers =
      std::all_of(values.begin(), values.end(), [](double x) { return x == std::round(x); });
  if (const double limit = 16 * core; core > 0 && high - low > limit) {
    const double median = bounded(main.quantile(0.5));
    const double below = std::min(median - low, std::max(limit / 2, limit - (high - median)));
    low = median - below;
    high = low + limit;
  }

  const double size = std::max(std::abs(low), std::abs(high));
  if (integers && size < 1e6) {
    const double width = high - low < 1.5 * count ? 1 : std::round((high - low) / count);
    return edges_through(-0.5, width, low - 1, high + 1);
  }
  if (high - low <= 1e-6 * size + 1e-100) {
    const double width = size > 1e-100 ? round_width(0.01 * size) : 1;
    return edges_through(low - width / 2, width, low - 2 * width, low + 2 * width);
  }

  double width = round_width((high - low) / count);
  if (main_low == main_high) {
    return edges_through(main_low - width / 2, width, low - width, high + width);
  }

  // Where the last 0.5% of the weight takes up almost no room, the distribution ends at a cut.
  const double room = 0.03 * (main_high - main_low);
  const bool cut_below = main_low - values.front() <= room && low <= main_low;
  const bool cut_above = values.back() - main_high <= room && high >= main_high;
  // The slack keeps the extreme values inside bins that are open above.
  const double slack = 1e-4 * width;
  if (cut_below) low = std::min(low, values.front());
  if (cut_above) high = std::max(high, values.back());
  if (const double span = values.back() - values.front(); cut_below && cut_above && span > width) {
    width = (span + slack) / std::round(span / width);
  }
  const double anchor = cut_below ? values.front() : cut_above ? values.back() + slack : 0;
  return edges_through(anchor, width, low, high);
}

}  // namespace unsmear
