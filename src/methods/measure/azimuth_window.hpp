#pragma once

#include <array>

#include "unsmear/base/four_vector.hpp"

// In a decay such as H → γγ, the first product's direction fixes its pT and all of the second
// product. The cuts on both then make sharp edges and holes in that direction, which move with the
// event. A flow would spill over them, and make pairs with a wrong mass. This map holds them still.

namespace unsmear {

/// The cuts on the second product of a decay into two massless ones.
struct SecondProduct {
  double pt_min = 0;
  double eta_max = 0;
  bool is_softer = false;
};

/// The azimuths, less the mother's, at which a first product of one η lets both pass their cuts.
/// They are an interval on each side of the mother.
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
