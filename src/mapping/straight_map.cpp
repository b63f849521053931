#include "unsmear/mapping/straight_map.hpp"

#include <algorithm>
#include <cmath>

namespace unsmear {
namespace {

/// z = (u − centre) / width, for u = x or u = log x, between two knots of a map.
struct Line {
  Line(const QuantileMap& map, std::size_t first, std::size_t last, bool in_logs)
      : is_logarithmic(in_logs) {
    // The map's own tails follow, and must still lie within the range that a network is given.
    constexpr double reach = 3.6;
    const double low = u(map.x[first]), high = u(map.x[last]);
    centre = (low + high) / 2;
    width = (high - low) / (2 * reach);
    for (std::size_t k = first; k < last; ++k)
      blur = std::max(blur, (map.z[k + 1] - map.z[k]) / (z(map.x[k + 1]) - z(map.x[k])));
    // A narrow peak may show only in the slope at one knot.
    for (std::size_t k = first; k <= last; ++k)
      blur = std::max(blur, slope(map.x[k]) / map.slopes[k]);
  }

  [[nodiscard]] double u(double x) const { return is_logarithmic ? std::log(x) : x; }
  [[nodiscard]] double z(double x) const { return (u(x) - centre) / width; }
  /// Returns dx/dz.
  [[nodiscard]] double slope(double x) const { return width * (is_logarithmic ? x : 1); }

  bool is_logarithmic;
  double centre = 0, width = 1;
  double blur = 0;  ///< How many times steeper than this the map is at most.
};

}  // namespace

QuantileMap straightened(const QuantileMap& map) {
  constexpr std::ptrdiff_t min_knots = 8;
  constexpr double central = 3, max_blur = 8;
  const auto begin = std::ranges::lower_bound(map.z, -central),
             end = std::ranges::upper_bound(map.z, central);
  if (end - begin < min_knots) return map;
  const std::size_t first = begin - map.z.begin(), last = end - map.z.begin() - 1;
  const double low = map.x[first], high = map.x[last];
  Line line(map, first, last, false);
  if (low > 0) line = std::ranges::min(line, Line(map, first, last, true), {}, &Line::blur);
  if (!(line.blur < max_blur)) return map;

  QuantileMap straight;
  const auto add = [&](double x, double z, double slope) {
    straight.x.push_back(x);
    straight.z.push_back(z);
    straight.slopes.push_back(slope);
  };
  for (std::size_t k = 0; k < first; ++k)
    add(map.x[k], map.z[k] - map.z[first] + line.z(low), map.slopes[k]);
  // With knots this close, the spline follows the logarithm to 10⁻⁴.
  constexpr double spacing = 0.25;
  const int segments = line.is_logarithmic
                           ? static_cast<int>(std::ceil((std::log(high) - std::log(low)) / spacing))
                           : 1;
  for (int k = 0; k <= segments; ++k) {
    const double x = k == 0 ? low
                     : k == segments
                         ? high
                         : std::exp(std::lerp(std::log(low), std::log(high), 1.0 * k / segments));
    add(x, line.z(x), line.slope(x));
  }
  for (std::size_t k = last + 1; k < map.x.size(); ++k)
    add(map.x[k], map.z[k] - map.z[last] + line.z(high), map.slopes[k]);
  return straight.is_well_formed() ? straight : map;
}

}  // namespace unsmear
