#include "unsmear/reweight/peaks.hpp"

#include <algorithm>
#include <cmath>

namespace unsmear {
namespace {

/// Of the peak's height. It bounds the weights of a wider peak.
constexpr double least_background = 0.005;

double degrees_of(const Peak& peak) { return (2 << peak.squarings) - 1; }

}  // namespace

double Peak::position(double value) const {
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
  const std::size_t first = kind == Kind::bulk ? 1 : 0;
  const auto coefficient = [&](std::size_t k) {
    return k >= first && k - first < std::min(terms(), coefficients.size())
               ? coefficients[k - first]
               : 0;
  };
  const double narrowing = std::exp(-coefficient(1));
  const double moved = (t - coefficient(0)) * narrowing, changed = narrowing * shape(moved);
  const double degrees = degrees_of(*this);
  const double fall = (degrees + 1) * moved / (degrees + moved * moved);
  // The share is ∂ log factor / ∂ log changed.
  const auto with = [&](double factor, double share, double by_area) {
    Weight result{factor, {share * fall * narrowing, share * (fall * moved - 1), by_area}};
    result.slopes[0] = result.slopes[first];
    return result;
  };
  if (kind == Kind::pole) return with(changed / shape(t), 1, 0);
  if (kind == Kind::excess) {
    // The exponential keeps a dip's weights above 0.
    const double rise = coefficient(2) * changed;
    return rise < 0 ? with(std::exp(rise), rise, changed)
                    : with(1 + rise, rise / (1 + rise), changed / (1 + rise));
  }
  const double near = std::clamp(t, -reach, reach), own = std::exp(coefficient(2)) * changed;
  const double below =
      std::max(background[0] + near * (background[1] + near * background[2]), least_background);
  return with((own + below) / (shape(t) + below), own / (own + below), own / (own + below));
}

}  // namespace unsmear
