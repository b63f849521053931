#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <vector>

#include "unsmear/base/random.hpp"

namespace unsmear {

/// A density on the unit cube that is a product of one histogram for each axis, whose bins have
/// equal probability and adapt their widths (VEGAS; Lepage, J. Comput. Phys. 27 (1978) 192).
class VegasGrid {
 public:
  explicit VegasGrid(std::size_t dimensions);

  /// Draws a point, and returns the inverse of its density.
  double draw(Random& random, std::span<double> point) const;

  /// Records the integrand over the density at a drawn point.
  void add(std::span<const double> point, double weight);
  /// Moves the edges towards the least variance of the weights recorded since the last call.
  void refine();

 private:
  static constexpr std::size_t bins = 48;

  struct Axis {
    std::array<double, bins + 1> edges{};
    std::array<double, bins> squares{};
  };

  std::vector<Axis> axes_;
};

}  // namespace unsmear
