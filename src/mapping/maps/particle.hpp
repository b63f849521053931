#pragma once

#include "unsmear/mapping/maps/map.hpp"

namespace unsmear::maps {

/// A particle of known mass, as log pT, η and φ. d³p / 2E = pT² |p| / 2E × d log pT dη dφ.
struct Particle : Map {
  static constexpr const char* type = "particle";
  static constexpr std::size_t size = 3;

  static void bound(const ParticleCut& cut, Axis* axes) {
    axes[0].range[0] = std::log(cut.pt_min);
    axes[1] = cut.eta_axis();
    axes[2] = Axis::azimuth();
  }
  static void coordinates_of(const FourVector& p, double* out) {
    std::ranges::copy(std::array{std::log(std::max(p.pt(), tiny)), p.eta(), p.phi()}, out);
  }
  double encode(const Event& event, double* out) const {
    const auto& p = event.p[node];
    coordinates_of(p, out);
    return (p.px * p.px + p.py * p.py) * p.momentum().norm() / (2 * p.e);
  }
  bool decode(const double* in, Event& event) const {
    event.p[node] = FourVector::from_pt_eta_phi_m(std::exp(in[0]), in[1], in[2], event.mass[node]);
    return true;
  }
};

}  // namespace unsmear::maps
