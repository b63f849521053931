#pragma once

#include <span>
#include <vector>

#include "unsmear/mapping/quantile_map.hpp"
#include "unsmear/nn/networks.hpp"
#include "unsmear/xsec/omnifold/table.hpp"

namespace unsmear {

/// What the last layer of a classifier sees of an event: a constant, a linear spline in each
/// variable, and the last hidden layers of trained networks. Each feature is scaled so that a
/// coefficient of 1 is a plausible change of the log ratio in one iteration.
class OmnifoldBasis {
 public:
  static constexpr float constant = FeatureTable::largest;  ///< The first feature.

  /// Places the splines' knots by these events, which have a row of `width` variables each.
  OmnifoldBasis(std::span<const double> rows, std::size_t width);

  [[nodiscard]] std::size_t width() const { return maps_.size(); }

  /// Maps each variable to a standard normal one, within ±4. A missing value (NaN) lies below that.
  [[nodiscard]] std::vector<float> scores(std::span<const double> rows) const;

  /// Appends the network's outputs, standardised on the events with these scores.
  void add(Mlp network, std::span<const float> scores);

  [[nodiscard]] FeatureTable table(std::span<const float> scores) const;

 private:
  /// Rises linearly between two scores of one variable, and is flat outside them.
  struct Ramp {
    std::size_t variable;
    float low, high;
    float mean;  ///< The mean of the score, clamped to that range.
    float scale;
  };
  struct Hidden {
    Mlp network;
    std::vector<float> means, scales;
  };

  void add_ramps(std::size_t variable, std::vector<float> scores);

  std::vector<QuantileMap> maps_;
  std::vector<Ramp> ramps_;
  std::vector<Hidden> hidden_;
};

}  // namespace unsmear
