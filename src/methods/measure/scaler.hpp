#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace unsmear {

/// Brings a network's inputs to a common size, and keeps outliers within ±8.
struct Scaler {
  std::vector<float> centres;
  std::vector<float> scales;

  /// Takes the centre and the scale from each column's median and central 68%.
  static Scaler fit(std::span<const float> rows, std::size_t width);

  /// Scales any number of whole rows in place.
  void apply(std::span<float> rows) const;
};

}  // namespace unsmear
