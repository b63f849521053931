#include "unsmear/tag/smooth_terms.hpp"

#include <algorithm>
#include <cmath>

#include "unsmear/stats/arrays.hpp"

namespace unsmear {
namespace {

constexpr std::size_t max_categories = 24;
constexpr double knot_spacing = 0.2;

/// Values at the knots of one variable, or on the grid of two.
using Curve = std::vector<double>;

/// Returns roughly the curve's mean over a standard normal variable.
double mean_of(const Curve& curve, const Curve& knots) {
  Curve density(knots.size());
  std::ranges::transform(knots, density.begin(), [](double z) { return std::exp(-z * z / 2); });
  return dot(curve, density) / sum_of(density);
}

Curve centred(Curve curve, const Curve& knots) {
  const double mean = mean_of(curve, knots);
  for (double& value : curve) value -= mean;
  return curve;
}

/// Returns the values as one standardised curve, or no curve if they are constant or not finite.
std::vector<Curve> line_through(const Curve& values, const Curve& knots) {
  Curve line = centred(values, knots);
  const double width = std::sqrt(mean_of(times(line, line), knots));
  if (!(width > 0 && std::isfinite(width))) return {};
  for (double& value : line) value /= width;
  return {line};
}

/// With standard normal coefficients, these add up to a Gaussian process with the covariance
/// exp(−Δz² / 2 scale²), less its mean. Those with under `cutoff` of the largest variance are left
/// out.
std::vector<Curve> curves_on(double scale, const Curve& knots, double cutoff) {
  const std::size_t n = knots.size();
  DenseMatrix covariance(n, n);
  for (std::size_t i = 0; i < n; ++i) {
    for (std::size_t j = 0; j < n; ++j) {
      covariance(i, j) = std::exp(-std::pow((knots[i] - knots[j]) / scale, 2) / 2);
    }
  }
  const Eigensystem system(covariance);
  std::vector<Curve> curves;
  for (std::size_t k = 0; k < n; ++k) {
    if (system.values[k] < cutoff * system.values.back()) continue;
    Curve curve(n);
    const double size = std::sqrt(system.values[k]);
    for (std::size_t i = 0; i < n; ++i) curve[i] = size * system.vectors(i, k);
    curves.push_back(centred(curve, knots));
  }
  return curves;
}

/// Returns the groups of one variable, of which some may be empty. `map` may be null.
std::vector<std::vector<Curve>> curve_groups(const Curve& knots, const QuantileMap* map) {
  std::vector<std::vector<Curve>> groups{line_through(knots, knots)};
  if (knots.size() == 2) return groups;
  if (map != nullptr) {
    Curve own = knots;
    for (double& value : own) value = map->from_normal(value);
    groups.push_back(line_through(own, knots));
    for (double& value : own) value = std::log(value);
    groups.push_back(line_through(own, knots));
  }
  // Neighbouring categories need have nothing in common.
  for (const double scale : {2.5, 1.0, knots.size() <= max_categories ? 1e-3 : 0.3}) {
    groups.push_back(curves_on(scale, knots, 1e-4));
  }
  return groups;
}

std::vector<Curve> outer_products(const std::vector<Curve>& firsts,
                                  const std::vector<Curve>& seconds) {
  std::vector<Curve> surfaces;
  for (const auto& first : firsts) {
    for (const auto& second : seconds) {
      auto& surface = surfaces.emplace_back();
      for (const double a : first) {
        for (const double b : second) surface.push_back(a * b);
      }
    }
  }
  return surfaces;
}

}  // namespace

std::vector<double> distinct_numbers(std::vector<double> values) {
  std::erase_if(values, [](double value) { return std::isnan(value); });
  std::ranges::sort(values);
  values.erase(std::ranges::unique(values).begin(), values.end());
  return values;
}

LinearSplines splines_over(std::span<const float> conditions, std::size_t variables) {
  std::vector<Curve> all(variables);
  for (std::size_t v = 0; v < variables; ++v) {
    Curve& knots = all[v];
    for (std::size_t i = v; i < conditions.size(); i += variables) knots.push_back(conditions[i]);
    knots = distinct_numbers(std::move(knots));
    if (knots.size() == 1) knots.push_back(knots[0] + 1);
    if (knots.size() <= max_categories) continue;
    const double low = knots.front(), high = knots.back();
    // `SmoothTerms` tells categories by their few knots.
    const double steps = std::max<double>(std::ceil((high - low) / knot_spacing), max_categories);
    knots = Curve(static_cast<std::size_t>(steps) + 1);
    for (std::size_t k = 0; k < knots.size(); ++k) {
      knots[k] = std::lerp(low, high, static_cast<double>(k) / steps);
    }
  }
  return LinearSplines(std::move(all));
}

SmoothTerms::SmoothTerms(const LinearSplines& splines, std::span<const QuantileMap> maps)
    : values(0, splines.size()), groups_of(splines.variables()) {
  const auto add = [&](std::size_t offset, const std::vector<Curve>& curves) {
    if (curves.empty()) return;
    auto& group = groups.emplace_back();
    for (const auto& curve : curves) {
      group.push_back(values.rows++);
      values.values.resize(values.rows * values.columns);
      std::ranges::copy(curve, &values(group.back(), offset));
    }
  };
  add(0, {Curve(splines.knots(0).size(), 1)});
  for (std::size_t v = 0; v < splines.variables(); ++v) {
    const Curve& knots = splines.knots(v);
    const std::size_t first = groups.size();
    for (const auto& curves : curve_groups(knots, v < maps.size() ? &maps[v] : nullptr)) {
      add(splines.offset(v), curves);
    }
    for (std::size_t g = first; g < groups.size(); ++g) groups_of[v].push_back(g);
  }
  for (const auto& [first, second, offset] : splines.pairs()) {
    const Curve &a = splines.pair_knots(first), &b = splines.pair_knots(second);
    add(offset, outer_products(line_through(a, a), line_through(b, b)));
    for (const double scale : {2.5, 0.8}) {
      add(offset, outer_products(curves_on(scale, a, 0.02), curves_on(scale, b, 0.02)));
    }
  }
}

}  // namespace unsmear
