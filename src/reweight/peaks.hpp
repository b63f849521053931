#pragma once

#include <array>
#include <cmath>
#include <span>
#include <vector>

namespace unsmear {

/// A narrow peak in one variable. The data may have it elsewhere than the simulation, or with
/// another width or area, and no smooth term can follow that where the detector does not resolve
/// it.
///
/// In t = (x − centre) / width the simulation's density is taken to be g(t) + b(t), with Student's
/// shape g = (1 + t² / ν)^(−(ν + 1) / 2) on a background b. The weight is the ratio of the changed
/// density to this one, so a rough description serves.
struct Peak {
  enum class Kind {
    pole,       ///< A resonance's mass. It has no background, and only moves.
    simulated,  ///< Any other peak of the simulation.
    bell,       ///< A whole bell-shaped spectrum, whose place and area the slope and the rate set.
    excess,     ///< One that only the data show. Its weight is 1 + area × g.
  };

  /// The background is a parabola within so many widths of the centre, and constant beyond them.
  static constexpr double reach = 6;

  Kind kind = Kind::simulated;
  std::size_t variable = 0;
  double centre = 0, width = 1;
  /// The shape has ν = 2 × 2^squarings − 1. So 0 is a Breit-Wigner, and 5 is nearly normal.
  int squarings = 0;
  std::array<double, 3> background{};  ///< The coefficients of 1, t and t².
  double height = 0;                   ///< An excess's height over its background, as first seen.
  /// A bell's values at normal scores that lie `score_step` apart, and evenly around 0. Then t is
  /// that score, in which every bell is a normal one, however it is skewed or cut.
  std::vector<double> quantiles;
  static constexpr double score_step = 0.8;
  /// The valleys on the two sides of one among several bells, which leaves other events alone.
  std::array<double, 2> range{-INFINITY, INFINITY};

  /// Its coefficients are the shift in widths, and the logarithms of the factors on its width and
  /// on its area. For an excess the last is the area itself. A pole has only the shift. A bell has
  /// the logarithms of the factors on its width, on its right flank against its left, and on its
  /// core's width against its tails'.
  [[nodiscard]] std::size_t terms() const { return kind == Kind::pole ? 1 : 3; }

  /// Returns the t of a finite value, or NaN outside the `range`.
  [[nodiscard]] double position(double value) const;
  [[nodiscard]] double shape(double t) const;

  struct Weight {
    double factor;
    std::array<double, 3> slopes;  ///< ∂ log factor / ∂ coefficient.
  };
  /// Returns the weight at t. Missing `coefficients` count as 0.
  [[nodiscard]] Weight weight(double t, std::span<const double> coefficients) const;
};

}  // namespace unsmear
