#include "unsmear/mapping/quantile_map.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "unsmear/base/normal.hpp"
#include "unsmear/base/setting.hpp"
#include "unsmear/base/tensor_file.hpp"
#include "unsmear/event/distinct_values.hpp"

namespace unsmear {
namespace {

using PointMasses = QuantileMap::PointMasses;

/// Keeps the quantiles of the shares 0 and 1 finite.
double bounded_quantile(double share) { return normal_quantile(std::clamp(share, 1e-9, 1 - 1e-9)); }

double total_weight(std::span<const DistinctValue> values) {
  double total = 0;
  for (const auto& entry : values) total += entry.weight;
  return total;
}

/// The values that a map follows.
struct MappedValues {
  MappedValues(const std::vector<DistinctValue>& found, PointMasses kind) {
    for (const auto& [first, end, is_stray] : split_at_gaps(found)) {
      if (is_stray) continue;
      all.insert(all.end(), &found[first], &found[end - 1] + 1);
      ends.push_back(all.size());
    }
    find_point_masses(kind);
    part_point_masses();
  }

  std::vector<DistinctValue> all;
  std::vector<bool> is_point_mass;
  std::vector<std::size_t> ends;  ///< Where each stretch of values without a gap ends.

 private:
  void find_point_masses(PointMasses kind) {
    const bool may_be_rounded = kind == PointMasses::spread_unless_rounded;
    const double total = total_weight(all);
    const bool is_discrete = all.size() <= (may_be_rounded ? 16 : 256) &&
                             20 * static_cast<double>(all.size()) <= count_events(all);
    for (std::size_t j = 0; j < all.size(); ++j) {
      const bool is_common = all[j].count >= 5 && all[j].weight >= 0.002 * total;
      is_point_mass.push_back(is_discrete ||
                              (is_common && (!may_be_rounded || stands_out(all, j))));
    }
  }

  /// A point mass need not be far to lie apart, as −1 does from a number that is never negative.
  void part_point_masses() {
    constexpr std::size_t reach = 10;
    for (std::size_t j = 1; j < all.size(); ++j) {
      if (is_point_mass[j - 1] == is_point_mass[j]) continue;
      const double beside = is_point_mass[j]
                                ? all[j - 1].value - all[j - 1 - std::min(j - 1, reach)].value
                                : all[std::min(j + reach, all.size() - 1)].value - all[j].value;
      if (all[j].value - all[j - 1].value > beside) ends.push_back(j);
    }
    std::ranges::sort(ends);
    ends.erase(std::ranges::unique(ends).begin(), ends.end());
  }
};

/// Adds the knots of one stretch of values, which holds the shares `before` to `after` of all
/// weight. They are spaced by the stretch's own quantiles, so that they follow its tails.
void add_knots(const MappedValues& values, std::size_t first, std::size_t end, double before,
               double after, bool spread, QuantileMap& map) {
  const auto own = std::span(values.all).subspan(first, end - first);
  const double total = total_weight(own), events = count_events(own);
  // Closer knots would print the sample's fluctuations onto the density.
  const double spacing = std::clamp((spread ? 5 : 8) / std::pow(events, 0.25), 0.2, 1.0);
  const auto is_point_mass = [&](std::size_t j) {
    return j >= first && j < end && (own.size() == 1 || values.is_point_mass[j]);
  };
  const auto add = [&](std::size_t j, double share) {
    map.x.push_back(values.all[j].value);
    const double normal = bounded_quantile(share == 1 ? after : before + share * (after - before));
    map.z.push_back(map.z.empty() ? normal : std::max(normal, map.z.back()));
  };
  double below = 0, next = 0;
  for (std::size_t j = first; j < end; ++j) {
    const double low = below / total, high = (below += values.all[j].weight) / total,
                 middle = (low + high) / 2;
    const bool is_end = j == first || j + 1 == end;
    // No knot stands within a few events of an end, where it would set the tail's slope by chance.
    const bool is_due = middle >= next && std::min(middle, 1 - middle) * events >= 8;
    if (spread && is_point_mass(j)) {
      add(j, low);
      add(j, high);
    } else if (spread && is_end && j > 0 && j + 1 < values.all.size()) {
      add(j, j == first ? low : high);  // It borders on a gap, which is to have no probability.
    } else if (is_end || is_due || is_point_mass(j) ||
               (spread && (is_point_mass(j - 1) || is_point_mass(j + 1)))) {
      add(j, middle);
    } else {
      continue;
    }
    next = normal_cdf(bounded_quantile(high) + spacing);
  }
}

/// Returns for each knot the harmonic mean of the secants beside it, which keeps the spline close
/// to them.
std::vector<double> knot_slopes(const std::vector<double>& x, const std::vector<double>& z) {
  const std::size_t last = x.size() - 1;
  std::vector<double> slopes(x.size());
  for (std::size_t k = 0; k <= last; ++k) {
    double inverse = 0, sides = 0;
    for (const std::size_t left : {k - 1, k}) {
      if (left >= last || x[left + 1] == x[left] || z[left + 1] == z[left]) continue;
      inverse += (z[left + 1] - z[left]) / (x[left + 1] - x[left]);
      ++sides;
    }
    slopes[k] = sides > 0 ? sides / inverse : 0;
  }
  return slopes;
}

/// With ξ = (z − z0) / w and q = ξ (1 − ξ): x = x0 + h (s ξ² + d0 q) / (s + bend q).
struct Segment {
  double x0, z0, h, w, s, d0, d1, bend;

  Segment(const QuantileMap& map, std::size_t k)
      : x0(map.x[k]),
        z0(map.z[k]),
        h(map.x[k + 1] - x0),
        w(map.z[k + 1] - z0),
        s(h / w),
        d0(map.slopes[k]),
        d1(map.slopes[k + 1]),
        bend(d0 + d1 - 2 * s) {}

  [[nodiscard]] double value(double xi) const {
    const double q = xi * (1 - xi);
    return x0 + h * (s * xi * xi + d0 * q) / (s + bend * q);
  }
  [[nodiscard]] double slope(double xi) const {
    const double q = xi * (1 - xi), ratio = s / (s + bend * q);
    return ratio * ratio * (d1 * xi * xi + 2 * s * q + d0 * (1 - xi) * (1 - xi));
  }
  [[nodiscard]] double solve(double x) const {
    const double b = h * d0 - (x - x0) * bend, a = h * s - b, c = s * (x - x0);
    const double sum = std::abs(b) + std::sqrt(std::max(b * b + 4 * a * c, 0.0));
    return b >= 0 ? 2 * c / sum : sum / (2 * a);
  }
};

/// Returns the number of knots at or below `value`. It has no branch to mispredict.
std::size_t knots_up_to(const std::vector<double>& knots, double value) {
  std::size_t first = 0;
  for (std::size_t count = knots.size(); count > 1; count -= count / 2) {
    first += knots[first + count / 2 - 1] <= value ? count / 2 : 0;
  }
  return first + (knots[first] <= value ? 1 : 0);
}

}  // namespace

QuantileMap QuantileMap::fit(std::span<const double> values, std::span<const double> weights,
                             PointMasses point_masses, std::span<const double> counts) {
  const MappedValues mapped(distinct_values(values, weights, counts), point_masses);
  if (mapped.all.empty()) return {{0}, {0}, {0}};
  const double total = total_weight(mapped.all);
  QuantileMap map;
  std::size_t first = 0;
  double before = 0;
  for (const auto end : mapped.ends) {
    const double after =
        before + total_weight(std::span(mapped.all).subspan(first, end - first)) / total;
    add_knots(mapped, first, end, before, after, point_masses != PointMasses::keep_continuous, map);
    first = end;
    before = after;
  }
  map.slopes = knot_slopes(map.x, map.z);
  return map;
}

QuantileMap QuantileMap::standardising(std::span<const double> values) {
  std::vector<double> finite;
  std::ranges::copy_if(values, std::back_inserter(finite),
                       [](double v) { return std::isfinite(v); });
  if (finite.empty()) finite.push_back(0);
  const auto [low, high] = std::ranges::minmax(finite);
  if (low == high) return {{low}, {0}, {1}};
  const auto count = static_cast<double>(finite.size());
  double mean = 0, variance = 0;
  for (const double value : finite) mean += value / count;
  for (const double value : finite) variance += (value - mean) * (value - mean) / count;
  const double sigma = std::sqrt(variance);
  return {{low, high}, {(low - mean) / sigma, (high - mean) / sigma}, {sigma, sigma}};
}

double QuantileMap::to_normal(double value, double uniform, double* log_det) const {
  const std::size_t k = knots_up_to(x, value);
  double normal = 0, slope = 0;
  if (k >= 2 && x[k - 2] == value) {
    const double low = normal_cdf(z[k - 2]), share = normal_cdf(z[k - 1]) - low;
    normal = normal_quantile(low + uniform * share);
    slope = std::exp(-normal * normal / 2) / std::sqrt(2 * std::numbers::pi) / share;
  } else if (k == 0 || k == x.size()) {
    const std::size_t end = k == 0 ? 0 : k - 1;
    slope = slopes[end] > 0 ? slopes[end] : INFINITY;
    normal = z[end] + (value - x[end]) / slope;
  } else if (z[k] == z[k - 1]) {
    slope = INFINITY;  // In a gap.
    normal = z[k];
  } else {
    const Segment segment(*this, k - 1);
    const double xi = segment.solve(value);
    normal = segment.z0 + xi * segment.w;
    if (log_det != nullptr) slope = segment.slope(xi);
  }
  if (log_det != nullptr) *log_det -= std::log(slope);
  return normal;
}

double QuantileMap::from_normal(double normal) const {
  const std::size_t k = knots_up_to(z, normal);
  if (k == 0 || k == z.size()) {
    const std::size_t end = k == 0 ? 0 : k - 1;
    return x[end] + (normal - z[end]) * slopes[end];
  }
  if (x[k] == x[k - 1]) return x[k];
  const Segment segment(*this, k - 1);
  return segment.value((normal - segment.z0) / segment.w);
}

bool QuantileMap::is_far_outside(double value) const {
  const double slack = 0.1 * (x.back() - x.front()) + 1e-6 * std::abs(x.back());
  return value < x.front() - slack || value > x.back() + slack;
}

bool QuantileMap::has_point_masses() const { return std::ranges::adjacent_find(x) != x.end(); }

bool QuantileMap::is_well_formed() const {
  const auto finite = [](double value) { return std::isfinite(value); };
  return !x.empty() && z.size() == x.size() && slopes.size() == x.size() &&
         std::ranges::all_of(x, finite) && std::ranges::all_of(z, finite) &&
         std::ranges::all_of(slopes, [](double s) { return s >= 0 && std::isfinite(s); }) &&
         std::ranges::is_sorted(x) && std::ranges::is_sorted(z);
}

void QuantileMap::store(const std::string& name, TensorFile& file) const {
  auto table = x;
  table.insert(table.end(), z.begin(), z.end());
  table.insert(table.end(), slopes.begin(), slopes.end());
  file.put(name, table, {3, x.size()});
}

QuantileMap QuantileMap::restore(const std::string& name, const TensorFile& file) {
  const auto& table = file.get<double>(name);
  const auto z = table.begin() + std::ssize(table) / 3, slopes = z + std::ssize(table) / 3;
  QuantileMap map{{table.begin(), z}, {z, slopes}, {slopes, table.end()}};
  require_sound(map.is_well_formed(), name);
  return map;
}

}  // namespace unsmear
