#pragma once

#include "unsmear/mapping/maps/map.hpp"

namespace unsmear::maps {

/// A particle whose pT balances that of `others`. Its pz is left.
struct Balance : Map {
  static constexpr const char* type = "balance";
  static constexpr std::size_t size = 1;
  static constexpr bool balances = true;

  Indices others;

  static void coordinates_of(const FourVector& p, double* out) { *out = p.pz; }
  double encode(const Event& event, double* out) const {
    coordinates_of(event.p[node], out);
    return 1 / (2 * event.p[node].e);
  }
  bool decode(const double* in, Event& event) const {
    const auto total = event.sum(others);
    event.p[node] = FourVector::on_shell({-total.px, -total.py, *in}, event.mass[node]);
    return true;
  }

  void fields(auto& stored) {
    Map::fields(stored);
    stored.nodes("others", others, 0);
  }
};

}  // namespace unsmear::maps
