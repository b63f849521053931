#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "unsmear/event/schema.hpp"
#include "unsmear/measure/card/measurement.hpp"

namespace unsmear {

/// An even grid of parameter points. The last parameter runs fastest.
class Scan {
 public:
  /// Throws InputError past the limit of points.
  explicit Scan(std::vector<ParameterSpec> parameters);

  /// Returns the parameters, with every `points` filled in.
  [[nodiscard]] const std::vector<ParameterSpec>& parameters() const { return parameters_; }
  [[nodiscard]] std::size_t size() const { return values_.size() / parameters_.size(); }
  /// Returns a row for each point.
  [[nodiscard]] const std::vector<double>& values() const { return values_; }
  [[nodiscard]] std::span<const double> point(std::size_t index) const {
    return std::span(values_).subspan(index * parameters_.size(), parameters_.size());
  }
  [[nodiscard]] std::size_t nearest(std::span<const double> point) const;
  /// Returns the corners of the cell that holds a point, with their shares in a linear
  /// interpolation.
  [[nodiscard]] std::vector<std::pair<std::size_t, double>> corners(
      std::span<const double> point) const;

 private:
  std::vector<ParameterSpec> parameters_;
  std::vector<double> values_;
};

/// −log L along one parameter, at its minimum over the others and less its lowest value.
struct Profile {
  ParameterSpec parameter;
  std::vector<double> curve;  ///< The values on an even, fine grid over the parameter's range.

  [[nodiscard]] double value_of(std::size_t index) const;
  [[nodiscard]] double at(double value) const;
  [[nodiscard]] double best() const;
  /// Returns the minimum that lies downhill from `value`.
  [[nodiscard]] double best_near(double value) const;
  /// Returns the intervals in which the curve is below `level`. One that passes the seam of an
  /// angle ends above its range.
  [[nodiscard]] std::vector<Interval> below(double level) const;
  /// Returns the width of the 68% interval around the minimum that lies downhill from `value`.
  [[nodiscard]] double width_near(double value) const;
  /// Returns a − b, for an angle the short way round.
  [[nodiscard]] double difference(double a, double b) const;
  /// Returns the root mean square by which the minimum near `value` moves in the other curves. That
  /// is the same minimum, even where a nearly degenerate one has become the lower.
  [[nodiscard]] std::optional<double> scatter_near(double value,
                                                   std::span<const Profile> others) const;
};

/// By Wilks' theorem, these levels of −log L bound one parameter's 68.3% and 95% intervals.
inline constexpr double level_68 = 0.5, level_95 = 1.920729;

/// A parameter's best value, with its 68.3% and 95% intervals.
struct BestFit {
  double best = 0;
  std::vector<Interval> at_68, at_95;
};

/// Interpolates −log L between the scan's points by cubics, and profiles it for each parameter.
std::vector<Profile> profile(const Scan& scan, std::span<const double> negative_log_likelihood);

}  // namespace unsmear
