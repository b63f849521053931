#pragma once

#include "unsmear/mapping/maps/map.hpp"

namespace unsmear::maps {

/// The last daughter of a resonance, whose energy gives the mother her mass.
struct LastDaughter : Map {
  Indices others;  ///< The mother, and then the siblings.

  /// d³p / 2E = pT² d|p| dη dφ / 2E, and dM² / d|p| = 2 (E' |p| / E − p' · n) for the siblings' p'.
  [[nodiscard]] double volume(const Event& event) const {
    const auto p = event.p[node], siblings = event.sum(others, 1);
    const double length = p.momentum().norm();
    return (p.px * p.px + p.py * p.py) /
           (4 *
            std::abs(siblings.e * length - p.e * siblings.momentum().dot(p.momentum()) / length));
  }

  /// Solves (p' + p)² = M² for |p| along the direction n.
  bool solve(Event& event) const {
    const auto siblings = event.sum(others, 1);
    const double mother = event.mass[others[0]], m = event.mass[node];
    const auto n = event.p[node].momentum().unit();
    const double k = (mother * mother - siblings.mass2() - m * m) / 2;
    const double along = siblings.momentum().dot(n), rest = siblings.e * siblings.e - along * along;
    const double length = (k * along + siblings.e * std::sqrt(k * k - m * m * rest)) / rest;
    event.p[node] = FourVector::on_shell(n * length, m);
    event.p[others[0]] = siblings + event.p[node];
    return k > 0 && length > 0;
  }

  void fields(auto& stored) {
    Map::fields(stored);
    stored.nodes("others", others, 2);
  }
};

/// A `LastDaughter` that has its `Direction` already, and so no coordinate.
struct Solved : LastDaughter {
  static constexpr const char* type = "solved";
  static constexpr std::size_t size = 0;

  double encode(const Event& event, double* /*out*/) const { return volume(event); }
  bool decode(const double* /*in*/, Event& event) const { return solve(event); }
};

}  // namespace unsmear::maps
