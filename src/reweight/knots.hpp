#pragma once

#include <span>
#include <vector>

// Linear splines. Each knot has a linear B-spline, which is 1 there and falls to 0 at its
// neighbours. The B-splines add up to 1, so their sums over events are a histogram with soft edges.

namespace unsmear {

/// For each variable, its value in each event.
using Table = std::vector<std::vector<double>>;

class Knots {
 public:
  Knots() = default;
  /// Puts knots at the quantiles whose normal scores are multiples of `step`, as far out as leaves
  /// the share `beyond` on either side, and `with_ends` also just there. Equal quantiles give one
  /// knot.
  Knots(std::span<const double> values, std::span<const double> weights, double beyond,
        double step = 0.5, bool with_ends = false);

  [[nodiscard]] std::size_t size() const { return values_.size(); }
  [[nodiscard]] const std::vector<double>& scores() const { return scores_; }

  /// Returns a value's place among the knots: 2.5 is midway between the third knot and the fourth.
  /// Values beyond the outer knots lie on them, and one that is not finite gives NaN. Needs two
  /// knots.
  [[nodiscard]] float place(double value) const;

 private:
  std::vector<double> values_, scores_;
};

/// Returns the spline with these heights at the knots, or 0 at a place of NaN.
double spline_at(float place, std::span<const double> heights);

/// Returns weights that are half the sizes of the given ones and half equal, and add up to 1. Their
/// quantiles resolve a steeply weighted tail as well as the bulk.
std::vector<double> half_evened(std::span<const double> weights);

}  // namespace unsmear
