#pragma once

#include "unsmear/mapping/maps/map.hpp"

namespace unsmear::maps {

/// The last daughter of a resonance, as η and φ. Its energy gives the mother her mass.
struct Closing : Map {
  static constexpr const char* type = "closing";
  static constexpr std::size_t size = 2;

  Indices others;  ///< The mother, and then the siblings.

  static void bound(const ParticleCut& cut, Axis* axes) {
    axes[0] = cut.eta_axis();
    axes[1] = Axis::azimuth();
  }
  static void coordinates_of(const FourVector& p, double* out) {
    std::ranges::copy(std::array{p.eta(), p.phi()}, out);
  }

  /// d³p / 2E = pT² d|p| dη dφ / 2E, and dM² / d|p| = 2 (E' |p| / E − p' · n) for the siblings' p'.
  double encode(const Event& event, double* out) const {
    const auto p = event.p[node], siblings = event.sum(others, 1);
    coordinates_of(p, out);
    const double length = p.momentum().norm();
    return (p.px * p.px + p.py * p.py) /
           (4 *
            std::abs(siblings.e * length - p.e * siblings.momentum().dot(p.momentum()) / length));
  }

  /// Solves (p' + p)² = M² for |p| along the direction n.
  bool decode(const double* in, Event& event) const {
    const auto siblings = event.sum(others, 1);
    const double mother = event.mass[others[0]], m = event.mass[node];
    const auto n = FourVector::from_pt_eta_phi_m(1, in[0], in[1], 0).momentum().unit();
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

}  // namespace unsmear::maps
