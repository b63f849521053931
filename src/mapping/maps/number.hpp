#pragma once

#include "unsmear/mapping/maps/map.hpp"

namespace unsmear::maps {

/// A plain number, whose place in the row is `node`. It is its own coordinate.
struct Number : Map {
  static constexpr const char* type = "number";
  static constexpr std::size_t size = 1;

  Interval range = whole_line;

  void bound(const ParticleCut&, Axis* axes) const {
    axes[0] = {.range = range, .is_plain_number = true};
  }
  double encode(const Event& event, double* out) const {
    *out = event.source[node];
    return 1;
  }
  bool decode(const double* in, Event& event) const {
    event.result[node] = *in;
    return true;
  }

  void fields(auto& stored) {
    stored.number_place("node", node);
    stored.given_numbers("measured_by", measured_by);
    stored.interval("range", range);
  }
};

}  // namespace unsmear::maps
