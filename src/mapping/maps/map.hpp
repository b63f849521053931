#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "unsmear/event/process.hpp"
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

/// Keeps the logarithm of a massless particle's mass finite [GeV].
inline constexpr double mass_offset = 0.1;

/// Limits on one sampled particle.
struct ParticleCut {
  std::size_t particle = 0;
  double pt_min = 0;
  double eta_max = 1e6;

  static ParticleCut of(const ObjectSpec& spec, std::size_t particle = 0) {
    return {particle, spec.pt_min.value_or(0), spec.eta_max.value_or(1e6)};
  }
  [[nodiscard]] bool admits(const FourVector& p) const {
    return p.pt() >= pt_min && std::abs(p.eta()) <= eta_max;
  }
  [[nodiscard]] Axis eta_axis() const {
    return {eta_max < ParticleCut().eta_max ? Interval{-eta_max, eta_max} : whole_line};
  }
};

namespace maps {

inline constexpr double tiny = 1e-9;

/// An event on its way through the maps. Nodes are the sampled particles, and then their sums.
struct Event {
  static constexpr std::size_t max_nodes = 2 * Process::max_particles;

  const double* given = nullptr;   ///< The row on which the maps may depend.
  const double* source = nullptr;  ///< The row that is encoded.
  double* result = nullptr;        ///< The row that is decoded.
  std::array<FourVector, max_nodes> p;
  std::array<double, max_nodes> mass{};  ///< The masses that decoding has set so far.
  std::size_t at_rest = max_nodes;       ///< The node, if any, whose pT is only rounding.

  [[nodiscard]] FourVector sum(const Indices& nodes, std::size_t first = 0) const {
    FourVector total;
    for (std::size_t i = first; i < nodes.size(); ++i) total += p[nodes[i]];
    return total;
  }
};

/// What the maps share. Each turns a few coordinates into one more part of an event, and declares:
///
///     type                 its name in a model file;
///     size                 the number of its coordinates;
///     encode(event, out)   which writes those, and returns |d volume / d coordinates|;
///     decode(in, event)    the inverse, which returns false where there is no physical solution.
///
/// It may replace the static members below. `Step` in phase_space.hpp lists all maps.
struct Map {
  /// Whether the map makes the event's total pT zero.
  static constexpr bool balances = false;

  std::size_t node = 0;
  Indices measured_by;  ///< The offsets in the given row of the four-vectors that measure the node.

  /// Narrows the axes, which start as whole lines. `cut` is that of the node.
  static void bound(const ParticleCut& /*cut*/, Axis* /*axes*/) {}

  /// Writes those coordinates that the node's four-vector alone decides.
  static void coordinates_of(const FourVector& /*p*/, double* /*out*/) {}

  /// Names what a model file holds of the map, for both writing and reading.
  void fields(auto& stored) {
    stored.node("node", node);
    stored.given_particles("measured_by", measured_by);
  }
};

}  // namespace maps

}  // namespace unsmear
