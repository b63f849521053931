#pragma once

#include "unsmear/mapping/maps/map.hpp"

namespace unsmear::maps {

/// A mass that all events share. It has no coordinate.
struct FixedMass : Map {
  static constexpr const char* type = "fixed_mass";
  static constexpr std::size_t size = 0;

  double value = 0;  ///< [GeV]

  static double encode(const Event&, double*) { return 1; }
  bool decode(const double*, Event& event) const {
    event.mass[node] = value;
    return true;
  }

  void fields(auto& stored) {
    Map::fields(stored);
    stored.number("value", value);
  }
};

}  // namespace unsmear::maps
