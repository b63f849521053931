#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace unsmear {

/// Brings a network's inputs to a common size, and keeps outliers within ±8.
struct Scaler {
  std::vector<float> centres;
  std::vector<float> scales;

  /// By each column's median and central 68%.
  static Scaler fit(std::span<const float> rows, std::size_t width);

  /// For any number of whole rows.
  void apply(std::span<float> rows) const;
};

}  // namespace unsmear
