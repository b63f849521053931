#pragma once

#include "unsmear/mapping/maps/direction.hpp"
#include "unsmear/mapping/maps/solved.hpp"

namespace unsmear::maps {

/// A `LastDaughter` as η and φ: a `Direction` and a `Solved` in one step.
struct Closing : LastDaughter {
  static constexpr const char* type = "closing";
  static constexpr std::size_t size = 2;

  static void bound(const ParticleCut& cut, Axis* axes) { Direction::bound(cut, axes); }
  static void coordinates_of(const FourVector& p, double* out) {
    Direction::coordinates_of(p, out);
  }
  double encode(const Event& event, double* out) const {
    coordinates_of(event.p[node], out);
    return volume(event);
  }
  bool decode(const double* in, Event& event) const {
    return Direction{{node}}.decode(in, event) && solve(event);
  }
};

}  // namespace unsmear::maps
