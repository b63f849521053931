#pragma once

#include <span>
#include <vector>

#include "unsmear/stats/matrix.hpp"

// Linear splines. Each knot has a hat function, which is 1 there and falls to 0 at its neighbours.
// The hats add up to 1, so their sums over events are a histogram with soft edges.

namespace unsmear {

/// For each variable, its value in each event.
using Table = std::vector<std::vector<double>>;

/// For each event, where it lies among a variable's knots: 2.5 is midway between the third and the
/// fourth. NaN for a value that is not finite, which no hat covers.
using Places = std::vector<float>;

class Knots {
 public:
  Knots() = default;
  /// At the quantiles whose normal scores are multiples of 1/2, as far out as leaves 50 of so many
  /// `events` beyond. Equal quantiles give one knot.
  Knots(std::span<const double> values, std::span<const double> weights, double events);

  [[nodiscard]] std::size_t size() const { return values_.size(); }
  [[nodiscard]] const std::vector<double>& scores() const { return scores_; }

  /// Values beyond the outer knots lie on them. Needs two knots.
  [[nodiscard]] Places place(std::span<const double> values) const;

 private:
  std::vector<double> values_, scores_;
};

/// Σ weight × hat, for each of `knots` hats.
std::vector<double> hat_sums(const Places& places, std::size_t knots,
                             std::span<const double> weights);

/// Σ weight × hatᵢ(a) × hatⱼ(b), in row i and column j.
DenseMatrix hat_products(const Places& a, std::size_t a_knots, const Places& b, std::size_t b_knots,
                         std::span<const double> weights);

/// Adds to each event's sum the spline that has these heights at the knots.
void add_spline(const Places& places, std::vector<double> heights, std::span<double> sums);

}  // namespace unsmear
