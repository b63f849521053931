#pragma once

#include <span>
#include <string>
#include <vector>

namespace unsmear {

struct TensorFile;

/// A smooth, monotone map between a variable x and a standard normal z: a rational-quadratic spline
/// through the sample's quantiles, with linear tails.
///
/// A value that the sample holds exactly and often (a zero, an integer, a fixed mass) is a point
/// mass, which has no density. It may stand at two knots. Then a whole interval of z maps back to
/// that very value, and the flow never has to learn a spike.
struct QuantileMap {
  std::vector<double> x;       ///< Rising or equal.
  std::vector<double> z;       ///< Rising or equal.
  std::vector<double> slopes;  ///< dx/dz.

  enum class PointMasses {
    spread,
    /// Spreads only those that stand out. The grid of a rounded momentum is none of its properties.
    spread_unless_rounded,
    keep_continuous,
  };

  /// Passes over values that are stray or not finite. Where point masses are spread, no z maps into
  /// a gap between the values. The arguments are those of `distinct_values`.
  static QuantileMap fit(std::span<const double> values, std::span<const double> weights,
                         PointMasses point_masses, std::span<const double> counts = {});

  /// Returns the straight line z = (x − mean) / σ, with knots at the extremes of the finite values.
  static QuantileMap standardising(std::span<const double> values);

  /// Returns z. `uniform` places a point mass within its interval. Unless null, `log_det` grows by
  /// log dz/dx, or for a point mass by the log of its interval's effective width.
  double to_normal(double value, double uniform = 0.5, double* log_det = nullptr) const;

  [[nodiscard]] double from_normal(double normal) const;

  /// Returns whether a value is beyond the training range by more than a tenth of its width.
  [[nodiscard]] bool is_far_outside(double value) const;
  [[nodiscard]] bool has_point_masses() const;
  [[nodiscard]] bool is_well_formed() const;

  void store(const std::string& name, TensorFile& file) const;
  static QuantileMap restore(const std::string& name, const TensorFile& file);
};

}  // namespace unsmear
