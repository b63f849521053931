#pragma once

#include "unsmear/mapping/maps/map.hpp"

namespace unsmear::maps {

/// A particle's η and φ. A later `Magnitude` or `Solved` gives it its pT, and has the volume of
/// both.
struct Direction : Map {
  static constexpr const char* type = "direction";
  static constexpr std::size_t size = 2;

  static void bound(const ParticleCut& cut, Axis* axes) {
    axes[0] = cut.eta_axis();
    axes[1] = Axis::azimuth();
  }
  static void coordinates_of(const FourVector& p, double* out) {
    std::ranges::copy(std::array{p.eta(), p.phi()}, out);
  }
  double encode(const Event& event, double* out) const {
    coordinates_of(event.p[node], out);
    return 1;
  }
  bool decode(const double* in, Event& event) const {
    event.p[node] = FourVector::from_pt_eta_phi_m(1, in[0], in[1], 0);
    return true;
  }
};

}  // namespace unsmear::maps
