#pragma once

#include <cstddef>
#include <vector>

#include "unsmear/spec/network.hpp"

namespace unsmear {

/// y = activation(W x + b). A network's parameters are one flat array, where W (outputs × inputs,
/// row after row) starts at `offset`, b follows it, and for a PReLU each unit's slope follows that.
struct DenseLayer {
  std::size_t inputs = 0;
  std::size_t outputs = 0;
  Activation activation = Activation::none;
  std::size_t offset = 0;

  [[nodiscard]] std::size_t bias_offset() const { return offset + inputs * outputs; }
  [[nodiscard]] std::size_t slope_offset() const { return bias_offset() + outputs; }
  [[nodiscard]] std::size_t end() const {
    return slope_offset() + (activation == Activation::prelu ? outputs : 0);
  }
};

using MlpLayout = std::vector<DenseLayer>;

/// The monotone map of one coordinate, from data towards the latent space. Its parameters are, in
/// order, those of the parts that it has:
///   affine: t and a, for y = (x − t) exp(s) with s = clamp tanh(a / clamp);
///   spline: `bins` widths, `bins` heights and `bins` − 1 inner slopes of a monotone
///           spline on ±`bound` (Durkan et al. 2019), which is the identity outside.
/// All zeros give the identity.
struct Transform {
  static constexpr std::size_t max_bins = max_spline_bins;
  static constexpr float smallest_bin = 1e-3F;  ///< As a share of the interval.
  static constexpr float smallest_slope = 1e-3F;
  /// A cubic spline's slope at a knot is at most this many times the mean slope of the bin on
  /// either side. Up to 3 a cubic is monotone; the margin keeps it from flattening in the middle of
  /// a bin.
  static constexpr float steepest_cubic_knot = 2.5F;

  Coupling kind = Coupling::affine_spline;
  std::size_t bins = 8;
  float bound = 4;
  float clamp = 3;
  SplineKind spline = SplineKind::rational_quadratic;

  bool operator==(const Transform&) const = default;
  [[nodiscard]] constexpr bool has_affine() const { return kind != Coupling::spline; }
  [[nodiscard]] constexpr bool has_spline() const { return kind != Coupling::affine; }
  [[nodiscard]] constexpr std::size_t affine_parameters() const { return has_affine() ? 2 : 0; }
  [[nodiscard]] constexpr std::size_t parameters() const {
    return affine_parameters() + (has_spline() ? 3 * bins - 1 : 0);
  }
};

enum class Direction { to_latent, to_data };

/// Returns the standard normal's log density, whose sum over the coordinates is the latent log
/// density.
constexpr float log_normal(float z) {
  constexpr float log_root_two_pi = 0.918938533F;
  return -0.5F * z * z - log_root_two_pi;
}

}  // namespace unsmear
