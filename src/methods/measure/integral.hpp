#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <vector>

#include "unsmear/base/random.hpp"
#include "unsmear/measure/card/measurement.hpp"

namespace unsmear {

/// Monte Carlo sums of several integrands on the same points.
class Integrals {
 public:
  explicit Integrals(std::size_t integrands) : sums_(integrands), squares_(integrands) {}

  /// Adds a row of weights for each point.
  void add(std::span<const double> weights);
  void add(const Integrals& other);

  [[nodiscard]] std::size_t points() const { return points_; }
  [[nodiscard]] double value(std::size_t i) const {
    return sums_[i] / static_cast<double>(points_);
  }
  /// Returns one standard deviation, divided by the value.
  [[nodiscard]] double relative_error(std::size_t i) const;
  /// Returns the harmonic mean of (Σ w)² / Σ w² over the integrands, or 0 if any has no weight.
  [[nodiscard]] double effective_points() const;

 private:
  std::vector<double> sums_, squares_;
  std::size_t points_ = 0;
};

/// Draws so many points, and returns a row of weights, integrand over density, for each.
using DrawWeights = std::function<std::vector<double>(Random stream, std::size_t points)>;

/// Integrates by importance sampling, with no weight trimmed. The first call of `draw` is a pilot
/// run, which only fixes the number of points: stopping on the running error would favour runs that
/// have not yet met their large weights, and bias the result low.
Integrals integrate(const DrawWeights& draw, std::size_t integrands, const FitSpec& settings,
                    Random random);

}  // namespace unsmear
