#pragma once

#include <algorithm>
#include <cmath>

#include "unsmear/event/schema.hpp"

namespace unsmear {

/// Maps an interval onto the whole line, and is the identity farther than a few `softness` from
/// its ends: x = v + s log(1 − e^((low − v) / s)) − s log(1 − e^((v − high) / s)). Either end may
/// be infinite.
struct SoftRange {
  Interval range;
  double softness;

  /// Unless it is null, `slope` is multiplied by dx/dv.
  [[nodiscard]] double to_line(double v, double* slope = nullptr) const {
    const double above = room(v - range[0]), below = room(range[1] - v);
    if (slope != nullptr) *slope *= 1 / above + 1 / below - 1;
    return above == below ? v : v + softness * std::log(above / below);
  }

  [[nodiscard]] double from_line(double x) const {
    return x + softplus(range[0] - x) - softplus(x - range[1]);
  }

  /// Returns the image of a value that may lie outside, once it is moved a little way in.
  [[nodiscard]] double centre(double v) const {
    const double inset = std::min(softness, range[1] - range[0]) / 4;
    return to_line(std::clamp(v, range[0] + inset, range[1] - inset));
  }

 private:
  [[nodiscard]] double room(double gap) const {
    return gap > 30 * softness ? 1 : -std::expm1(-std::max(gap / softness, 1e-12));
  }
  [[nodiscard]] double softplus(double x) const {
    return std::max(x, 0.0) + softness * std::log1p(std::exp(-std::abs(x) / softness));
  }
};

}  // namespace unsmear
