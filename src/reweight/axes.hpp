#pragma once

#include <span>
#include <vector>

#include "unsmear/reweight/knots.hpp"
#include "unsmear/stats/matrix.hpp"

namespace unsmear {

/// The directions along which a sample is resolved into splines: each variable that is not
/// constant, and then the narrow directions.
///
/// Where two variables are strongly correlated, as a jet's mass and its pT are, the events lie in a
/// band, and no smooth function of both resolves its width. The narrow direction is the place
/// across that band: (zᵢ − mean(zⱼ)) / width(zⱼ), in their normal scores.
class Axes {
 public:
  struct Axis {
    Knots knots;
    std::size_t variable = 0;  ///< For a narrow direction, that of zᵢ.
    // A narrow direction also has the axes of zᵢ and zⱼ, and the band's splines on the latter's
    // knots.
    std::size_t across = 0, along = 0;
    std::vector<double> means, widths;
  };

  /// `weights` are positive. The axes get no more knots than so many `events` can fill.
  Axes(const Table& values, std::span<const double> weights, double events);

  [[nodiscard]] const std::vector<Axis>& all() const { return axes_; }
  /// Returns the number of those that are variables.
  [[nodiscard]] std::size_t plain() const { return plain_; }
  /// Returns the means and the covariance of their normal scores.
  [[nodiscard]] const std::vector<double>& means() const { return means_; }
  [[nodiscard]] const DenseMatrix& covariance() const { return covariance_; }

  /// Writes an event's place on each axis.
  void place(const Table& values, std::size_t event, float* places) const;

 private:
  void add_narrow(std::size_t across, std::size_t along, std::span<const float> places,
                  std::span<const double> weights);
  [[nodiscard]] double across_band(const Axis& axis, const float* places) const;

  std::vector<Axis> axes_;
  std::size_t plain_ = 0;
  std::vector<double> means_;
  DenseMatrix covariance_;
};

}  // namespace unsmear
