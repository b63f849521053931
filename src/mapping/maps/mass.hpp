#pragma once

#include "unsmear/mapping/maps/map.hpp"

namespace unsmear::maps {

/// A mass that varies, as log(m + 0.1 GeV). Its measure is dm².
struct Mass : Map {
  static constexpr const char* type = "mass";
  static constexpr std::size_t size = 1;

  double value = 0;  ///< The median mass [GeV].

  static void coordinates_of(const FourVector& p, double* out) {
    *out = std::log(p.mass() + mass_offset);
  }
  double encode(const Event& event, double* out) const {
    coordinates_of(event.p[node], out);
    const double mass = event.p[node].mass();
    // A mass of exactly 0 is a point mass, which has a probability and no density.
    return mass > 0 ? 2 * mass * (mass + mass_offset) : 1;
  }
  bool decode(const double* in, Event& event) const {
    event.mass[node] = std::exp(*in) - mass_offset;
    // In Cartesian coordinates a mass may follow its momentum.
    event.p[node] = FourVector::on_shell(event.p[node].momentum(), event.mass[node]);
    return !(event.mass[node] < -tiny);
  }

  void fields(auto& stored) {
    Map::fields(stored);
    stored.number("value", value);
  }
};

}  // namespace unsmear::maps
