#include "unsmear/xsec/knots.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "unsmear/base/normal.hpp"
#include "unsmear/stats/arrays.hpp"

namespace unsmear {
namespace {

/// The knot at or below a place, and how far the place lies towards the next.
struct Cell {
  explicit Cell(float place) : knot(static_cast<int>(place)), fraction(place - knot) {}

  int knot;
  double fraction;
};

}  // namespace

Knots::Knots(std::span<const double> values, std::span<const double> weights, double events) {
  const EmpiricalDistribution distribution(values, all_rows(weights));
  if (distribution.empty()) return;
  const int reach = static_cast<int>(-2 * normal_quantile(std::clamp(50 / events, 1e-3, 0.15)));
  for (int step = -reach; step <= reach; ++step) {
    const double value = distribution.quantile(normal_cdf(step / 2.0));
    // Closer values differ only by rounding.
    if (!values_.empty() && value - values_.back() <= 1e-6 * std::abs(value)) continue;
    values_.push_back(value);
    scores_.push_back(step / 2.0);
  }
}

Places Knots::place(std::span<const double> values) const {
  Places places(values.size(), NAN);
  for (std::size_t e = 0; e < values.size(); ++e) {
    if (!std::isfinite(values[e])) continue;
    std::size_t knot = 0;
    for (std::size_t i = 1; i + 1 < size(); ++i) knot += values[e] >= values_[i] ? 1 : 0;
    const double fraction = (values[e] - values_[knot]) / (values_[knot + 1] - values_[knot]);
    places[e] = static_cast<float>(static_cast<double>(knot) + std::clamp(fraction, 0.0, 1.0));
  }
  return places;
}

// An event on the last knot gives nothing to the one after it, for which each function has room.

std::vector<double> hat_sums(const Places& places, std::size_t knots,
                             std::span<const double> weights) {
  std::vector<double> sums(knots + 1);
  for (std::size_t e = 0; e < places.size(); ++e) {
    if (std::isnan(places[e])) continue;
    const Cell cell(places[e]);
    sums[cell.knot] += weights[e] * (1 - cell.fraction);
    sums[cell.knot + 1] += weights[e] * cell.fraction;
  }
  sums.pop_back();
  return sums;
}

DenseMatrix hat_products(const Places& a, std::size_t a_knots, const Places& b, std::size_t b_knots,
                         std::span<const double> weights) {
  // Σ w, Σ w f, Σ w g and Σ w f g in each pair of cells, with the fractions f of a and g of b.
  std::vector<std::array<double, 4>> cells(a_knots * b_knots);
  for (std::size_t e = 0; e < a.size(); ++e) {
    if (std::isnan(a[e] + b[e])) continue;
    const Cell i(a[e]), j(b[e]);
    auto& cell = cells[i.knot * b_knots + j.knot];
    const double w = weights[e], wf = w * i.fraction;
    cell = {cell[0] + w, cell[1] + wf, cell[2] + w * j.fraction, cell[3] + wf * j.fraction};
  }
  DenseMatrix products(a_knots, b_knots);
  for (std::size_t i = 0; i < a_knots; ++i) {
    for (std::size_t j = 0; j < b_knots; ++j) {
      const auto [w, wf, wg, wfg] = cells[i * b_knots + j];
      products(i, j) += w - wf - wg + wfg;
      if (i + 1 < a_knots) products(i + 1, j) += wf - wfg;
      if (j + 1 < b_knots) products(i, j + 1) += wg - wfg;
      if (i + 1 < a_knots && j + 1 < b_knots) products(i + 1, j + 1) += wfg;
    }
  }
  return products;
}

void add_spline(const Places& places, std::vector<double> heights, std::span<double> sums) {
  heights.push_back(0);
  for (std::size_t e = 0; e < places.size(); ++e) {
    if (std::isnan(places[e])) continue;
    const Cell cell(places[e]);
    sums[e] += heights[cell.knot] + cell.fraction * (heights[cell.knot + 1] - heights[cell.knot]);
  }
}

}  // namespace unsmear
