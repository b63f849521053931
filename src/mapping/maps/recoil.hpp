#pragma once

#include "unsmear/mapping/maps/map.hpp"

namespace unsmear::maps {

/// A node whose pT balances that of `others`. Its rapidity is left, and δ²(Σ pT) d³p / 2E = dy / 2.
struct Recoil : Map {
  static constexpr const char* type = "recoil";
  static constexpr std::size_t size = 1;
  static constexpr bool balances = true;

  Indices others;

  static void coordinates_of(const FourVector& p, double* out) { *out = p.rapidity(); }
  double encode(Event& event, double* out) const {
    // Whatever pT a lone mother has is rounding, and must not turn her daughters' azimuth.
    if (others.empty()) event.at_rest = node;
    coordinates_of(event.p[node], out);
    return 0.5;
  }
  bool decode(const double* in, Event& event) const {
    const auto total = event.sum(others);
    event.p[node] = FourVector::from_px_py_rapidity_m(-total.px, -total.py, *in, event.mass[node]);
    return true;
  }

  void fields(auto& stored) {
    Map::fields(stored);
    stored.nodes("others", others, 0);
  }
};

}  // namespace unsmear::maps
