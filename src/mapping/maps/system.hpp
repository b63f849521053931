#pragma once

#include "unsmear/mapping/maps/map.hpp"

namespace unsmear::maps {

/// A resonance of known mass, as log pT, rapidity and φ. d³p / 2E = pT² / 2 × d log pT dy dφ.
struct System : Map {
  static constexpr const char* type = "system";
  static constexpr std::size_t size = 3;

  static void bound(const ParticleCut&, Axis* axes) { axes[2] = Axis::azimuth(); }
  static void coordinates_of(const FourVector& p, double* out) {
    std::ranges::copy(std::array{std::log(std::max(p.pt(), tiny)), p.rapidity(), p.phi()}, out);
  }
  double encode(const Event& event, double* out) const {
    const auto& p = event.p[node];
    coordinates_of(p, out);
    return (p.px * p.px + p.py * p.py) / 2;
  }
  bool decode(const double* in, Event& event) const {
    const double pt = std::exp(in[0]);
    event.p[node] = FourVector::from_px_py_rapidity_m(pt * std::cos(in[2]), pt * std::sin(in[2]),
                                                      in[1], event.mass[node]);
    return true;
  }
};

}  // namespace unsmear::maps
