#include "unsmear/reweight/peaks.hpp"

#include <algorithm>
#include <cmath>

namespace unsmear {
namespace {

/// The lowest background, as a share of the peak's height. It bounds the weights of a wider peak.
constexpr double min_background = 0.005;

double degrees_of(const Peak& peak) { return (2 << peak.squarings) - 1; }

/// Returns −∂ log shape / ∂t.
double fall_of(const Peak& peak, double t) {
  return (degrees_of(peak) + 1) * t / (degrees_of(peak) + t * t);
}

Peak::Weight bell_weight(const Peak& bell, double t, const std::array<double, 3>& coefficients) {
  constexpr double core_width = 0.75;
  const auto [widening, skew, core_widening] = coefficients;
  const double side = std::copysign(1.0, t), moved = t * std::exp(-widening - side * skew);
  const double changed = std::exp(-widening) * bell.shape(moved);
  const double share = changed / (changed + min_background), fall = fall_of(bell, moved) * moved;
  // This is how a Breit-Wigner widens, whose tails keep their shape.
  const double square = std::pow(t / core_width, 2), core = 1.5 * (square - 1) / (square + 1);
  return {(changed + min_background) / (bell.shape(t) + min_background) *
              std::exp(core_widening * core),
          {share * (fall - 1), share * fall * side, core}};
}

}  // namespace

double Peak::position(double value) const {
  if (value < range[0] || value >= range[1]) return NAN;
  if (quantiles.empty()) return (value - centre) / width;
  const auto above = std::upper_bound(quantiles.begin() + 1, quantiles.end() - 1, value);
  const auto median = quantiles.begin() + std::ssize(quantiles) / 2;
  const auto steps = static_cast<double>(above - median);
  return score_step * (steps - (*above - value) / (*above - above[-1]));
}

double Peak::shape(double t) const {
  double inverse = 1 + t * t / degrees_of(*this);
  for (int i = 0; i < squarings; ++i) inverse *= inverse;
  return 1 / inverse;
}

Peak::Weight Peak::weight(double t, std::span<const double> coefficients) const {
  std::array<double, 3> all{};
  std::copy_n(coefficients.begin(), std::min(terms(), coefficients.size()), all.begin());
  if (kind == Kind::bell) return bell_weight(*this, t, all);
  const auto [shift, widening, area] = all;
  const double narrowing = std::exp(-widening);
  const double moved = (t - shift) * narrowing, changed = narrowing * shape(moved);
  const double fall = fall_of(*this, moved);
  // The share is ∂ log factor / ∂ log changed.
  const auto with = [&](double factor, double share, double by_area) {
    return Weight{factor, {share * fall * narrowing, share * (fall * moved - 1), by_area}};
  };
  if (kind == Kind::pole) return with(changed / shape(t), 1, 0);
  if (kind == Kind::excess) {
    // The exponential keeps a dip's weights above 0.
    const double rise = area * changed;
    return rise < 0 ? with(std::exp(rise), rise, changed)
                    : with(1 + rise, rise / (1 + rise), changed / (1 + rise));
  }
  const double near = std::clamp(t, -reach, reach), own = std::exp(area) * changed;
  const double below =
      std::max(background[0] + near * (background[1] + near * background[2]), min_background);
  return with((own + below) / (shape(t) + below), own / (own + below), own / (own + below));
}

}  // namespace unsmear
