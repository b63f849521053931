#pragma once

#include "unsmear/mapping/maps/map.hpp"

namespace unsmear::maps {

/// The log pT of a particle that has its `Direction`. d³p / 2E = pT² |p| / 2E × d log pT dη dφ.
struct Magnitude : Map {
  static constexpr const char* type = "magnitude";
  static constexpr std::size_t size = 1;

  static void bound(const ParticleCut& cut, Axis* axes) { axes[0].range[0] = std::log(cut.pt_min); }
  static void coordinates_of(const FourVector& p, double* out) {
    *out = std::log(std::max(p.pt(), tiny));
  }
  double encode(const Event& event, double* out) const {
    const auto& p = event.p[node];
    coordinates_of(p, out);
    return (p.px * p.px + p.py * p.py) * p.momentum().norm() / (2 * p.e);
  }
  bool decode(const double* in, Event& event) const {
    auto& p = event.p[node];
    p = FourVector::on_shell(p.momentum() * (std::exp(*in) / p.pt()), event.mass[node]);
    return true;
  }
};

}  // namespace unsmear::maps
