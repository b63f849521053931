#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

namespace unsmear {

struct TensorFile;

/// Brings a network's inputs to a common size, and keeps outliers within ±8.
struct Scaler {
  std::vector<float> centres;
  std::vector<float> scales;

  /// Takes the centre and the scale from each column's median and central 68%.
  static Scaler fit(std::span<const float> rows, std::size_t width);

  /// Scales any number of whole rows in place.
  void apply(std::span<float> rows) const;

  void store(const std::string& name, TensorFile& file) const;
  /// Throws InputError unless the stored one has this width.
  static Scaler restore(const std::string& name, const TensorFile& file, std::size_t width);
};

}  // namespace unsmear
