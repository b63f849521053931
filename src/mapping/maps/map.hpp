#pragma once

#include <array>
#include <vector>

#include "unsmear/event/process.hpp"
#include "unsmear/mapping/axis.hpp"

namespace unsmear {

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
