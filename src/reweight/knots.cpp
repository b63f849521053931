#include "unsmear/reweight/knots.hpp"

#include <algorithm>
#include <cmath>

#include "unsmear/base/normal.hpp"
#include "unsmear/stats/arrays.hpp"

namespace unsmear {

Knots::Knots(std::span<const double> values, std::span<const double> weights, double beyond,
             double step, bool with_ends) {
  const EmpiricalDistribution distribution(values, all_rows(weights));
  if (distribution.empty()) return;
  const double end = -normal_quantile(std::min(beyond, 0.15));
  const int reach = static_cast<int>(end / step);
  const int outermost = with_ends && end - reach * step > 0.15 ? reach + 1 : reach;
  for (int i = -outermost; i <= outermost; ++i) {
    const double score = std::clamp(i * step, -end, end);
    const double value = distribution.quantile(normal_cdf(score));
    // Closer values differ only by rounding.
    if (!values_.empty() && value - values_.back() <= 1e-6 * std::abs(value)) continue;
    values_.push_back(value);
    scores_.push_back(score);
  }
}

float Knots::place(double value) const {
  if (!std::isfinite(value)) return NAN;
  std::size_t knot = 0;
  for (std::size_t i = 1; i + 1 < size(); ++i) knot += value >= values_[i] ? 1 : 0;
  const double fraction = (value - values_[knot]) / (values_[knot + 1] - values_[knot]);
  return static_cast<float>(static_cast<double>(knot) + std::clamp(fraction, 0.0, 1.0));
}

double spline_at(float place, std::span<const double> heights) {
  if (std::isnan(place)) return 0;
  const auto knot = std::min(static_cast<std::size_t>(place), heights.size() - 2);
  return heights[knot] + (place - static_cast<double>(knot)) * (heights[knot + 1] - heights[knot]);
}

std::vector<double> half_evened(std::span<const double> weights) {
  double gross = 0, events = 0;
  for (const double weight : weights) gross += std::abs(weight), events += weight != 0 ? 1 : 0;
  std::vector<double> evened(weights.size());
  std::ranges::transform(weights, evened.begin(), [&](double weight) {
    return weight != 0 ? (std::abs(weight) / gross + 1 / events) / 2 : 0;
  });
  return evened;
}

}  // namespace unsmear
