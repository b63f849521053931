#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "unsmear/nn/linear_splines.hpp"

namespace unsmear {

struct TensorFile;

/// Makes each of some features standard normal at every value of the conditions, by a rising map:
///
///     u = (y − location) exp(−log width),    z = offset + ∫₀ᵘ exp(log slope(t)) dt.
///
/// The slope is constant between neighbouring `joints`. Each parameter is a sum of the `splines`.
struct Normaliser {
  /// The order of a feature's parameters. A log slope follows for each segment.
  static constexpr std::size_t location = 0, log_width = 1, offset = 2, first_log_slope = 3;

  LinearSplines splines;       ///< They are functions of the conditions.
  std::vector<double> joints;  ///< Rising values of u.
  std::size_t features = 0;
  std::vector<float> coefficients;  ///< By spline, then by feature, then by parameter.

  [[nodiscard]] std::size_t segments() const { return joints.size() + 1; }
  [[nodiscard]] std::size_t parameters() const { return first_log_slope + segments(); }

  /// Returns how much of the way from 0 to `u` lies in a segment, with the sign of `u`.
  [[nodiscard]] double length_in(std::size_t segment, double u) const {
    const double low = segment == 0 ? -HUGE_VAL : joints[segment - 1];
    const double high = segment == joints.size() ? HUGE_VAL : joints[segment];
    return std::clamp(u, low, high) - std::clamp(0.0, low, high);
  }

  /// Maps `values` in place. Both arguments have a row for each event. NaN stays NaN.
  void map(std::span<const float> conditions, std::span<float> values) const;

  /// Adds tensors whose names start with `name`.
  void store(const std::string& name, TensorFile& file) const;
  /// Throws InputError unless the tensors are sound and have these sizes.
  static Normaliser restore(const std::string& name, const TensorFile& file, std::size_t features,
                            std::size_t conditions);
};

}  // namespace unsmear
