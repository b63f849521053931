#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>

#include "unsmear/event/schema.hpp"

namespace unsmear {

/// The range of one coordinate, and its invertible map onto the whole line: log(x − low) − log(high
/// − x), without the term of an open end.
struct Axis {
  /// A value on a bound goes to ± this, and anything as far out comes back as the bound itself.
  static constexpr double edge = 36;

  Interval range = whole_line;
  bool periodic = false;
  bool is_plain_number = false;  ///< It is one of the card's numbers, and no part of a momentum.

  static Axis azimuth() { return {{-std::numbers::pi, std::numbers::pi}, true}; }

  /// Maps a value onto the line. An angle is taken from its origin first. Anything else is taken
  /// from it on the whole line, so that its bounds stay where they are. Unless null, `log_det`
  /// grows by log |d line / d value|.
  double to_line(double value, double origin, double* log_det = nullptr) const {
    return periodic ? unbound(wrap(value - origin), log_det) : unbound(value, log_det) - origin;
  }
  [[nodiscard]] double from_line(double line, double origin) const {
    return periodic ? bound(line) + origin : bound(line + origin);
  }

  /// Returns the origin for an expected value, which may lie beyond a bound.
  [[nodiscard]] double origin_at(double expected) const {
    if (periodic || range == whole_line || std::isnan(expected)) return expected;
    const double inset = std::min(0.05, (range[1] - range[0]) / 50);
    return unbound(std::clamp(expected, range[0] + inset, range[1] - inset), nullptr);
  }

  double unbound(double x, double* log_det) const {
    double line = 0, slope = 0;
    if (range == whole_line) return x;
    for (const double gap : {x - range[0], -(range[1] - x)}) {
      if (std::isinf(gap)) continue;
      line += (std::signbit(gap) ? -1 : 1) * std::log(std::abs(gap));
      slope += 1 / std::abs(gap);
    }
    if (log_det != nullptr && std::isfinite(slope)) *log_det += std::log(slope);
    return std::clamp(line, -edge, edge);
  }

  [[nodiscard]] double bound(double line) const {
    if (range == whole_line) return line;
    const double growth = line <= -edge ? 0 : line >= edge ? INFINITY : std::exp(line);
    if (std::isinf(range[1])) return range[0] + growth;
    if (std::isinf(range[0])) return range[1] - 1 / growth;
    return std::max(range[0], range[1] - (range[1] - range[0]) / (1 + growth));
  }
};

}  // namespace unsmear
