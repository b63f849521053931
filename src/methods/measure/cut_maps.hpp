#pragma once

#include <algorithm>
#include <array>
#include <cmath>

#include "unsmear/base/four_vector.hpp"
#include "unsmear/event/schema.hpp"

// Maps of one coordinate of a reco object, which take the edges of its cuts out of a flow's way.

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

/// The cuts on the second product of a decay into two massless ones.
struct SecondProduct {
  double pt_min = 0;
  double eta_max = 0;
  bool is_softer = false;
};

/// The azimuths, less the mother's, at which a first product of one η lets both pass their cuts.
/// They are an interval on each side of the mother.
///
/// In a decay such as H → γγ, the first product's direction fixes its pT and all of the second
/// product. The cuts on both then make sharp edges and holes in that direction, which move with the
/// event. A flow would spill over them, and make pairs with a wrong mass. This map holds them
/// still.
class AzimuthWindow {
 public:
  /// The images of the window's edges.
  static constexpr double near_image = 0.4, far_image = 2.7;

  AzimuthWindow(const FourVector& mother, double eta, double pt_min, const SecondProduct& second);

  /// Maps (−π, π) onto itself, linearly between the edges. `slope` is multiplied by the derivative.
  [[nodiscard]] double straighten(double turn, double& slope) const;
  [[nodiscard]] double restore(double straightened) const;

 private:
  std::array<double, 4> edges_{};  ///< The edges in |turn|, from 0 to π.
};

}  // namespace unsmear
