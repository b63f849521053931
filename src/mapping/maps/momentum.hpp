#pragma once

#include "unsmear/mapping/maps/map.hpp"

namespace unsmear::maps {

/// A particle of known mass, as pz, px and py.
struct Momentum : Map {
  static constexpr const char* type = "momentum";
  static constexpr std::size_t size = 3;

  static void coordinates_of(const FourVector& p, double* out) {
    std::ranges::copy(std::array{p.pz, p.px, p.py}, out);
  }
  double encode(const Event& event, double* out) const {
    coordinates_of(event.p[node], out);
    return 1 / (2 * event.p[node].e);
  }
  bool decode(const double* in, Event& event) const {
    event.p[node] = FourVector::on_shell({in[1], in[2], in[0]}, event.mass[node]);
    return true;
  }
};

}  // namespace unsmear::maps
