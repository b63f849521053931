#include "unsmear/tag/normaliser_fit.hpp"

#include <algorithm>
#include <cmath>

#include "unsmear/base/normal.hpp"
#include "unsmear/base/parallel.hpp"
#include "unsmear/stats/arrays.hpp"

namespace unsmear {
namespace {

using Parameters = std::span<const double>;

/// The outer segments hold about a thousand events each. Further out, a slope would follow the
/// noise of the few events there, so the tails go on as these segments do.
std::vector<double> joints_for(double events, Tails tails) {
  constexpr double spacing = 0.7;
  const double reach = std::min(-normal_quantile(std::min(1000 / events, 0.25)), 3.2);
  const double low = tails == Tails::both ? -reach : std::max(-reach, -0.8);
  const double steps = std::round((reach - low) / spacing);
  std::vector<double> joints(static_cast<std::size_t>(steps) + 1);
  for (std::size_t k = 0; k < joints.size(); ++k) {
    joints[k] = std::lerp(low, reach, static_cast<double>(k) / steps);
  }
  return joints;
}

/// A likelihood needs a density, which a count lacks. So each value is spread evenly over the gap
/// to its nearer neighbour. A little noise is added too, lest a feature that the conditions
/// determine get the width 0.
std::vector<double> dequantised(std::vector<double> values, Random random) {
  constexpr double noise = 0.03;
  const auto distinct = distinct_numbers(values);
  for (double& value : values) {
    if (std::isnan(value)) continue;
    const auto own = std::ranges::lower_bound(distinct, value);
    const double below = own == distinct.begin() ? 1 : *own - own[-1];
    const double above = own + 1 == distinct.end() ? 1 : own[1] - *own;
    value += std::min(below, above) * (random.uniform() - 0.5);
    value += noise * random.normal();
  }
  return values;
}

/// Returns log p(u) = −z²/2 + log dz/du. The parameters are the offset and the log slopes.
double shape_likelihood(const Normaliser& form, double u, Parameters parameters,
                        std::span<double> scores) {
  double z = parameters[0];
  for (std::size_t segment = 0; segment < form.segments(); ++segment) {
    const double length = form.length_in(segment, u);
    z += scores[1 + segment] = length == 0 ? 0 : length * std::exp(parameters[1 + segment]);
  }
  scores[0] = 1;
  for (double& score : scores) score *= -z;
  const std::size_t own = 1 + (std::ranges::lower_bound(form.joints, u) - form.joints.begin());
  scores[own] += 1;
  return parameters[own] - z * z / 2;
}

/// The modes are the offset, and the log slopes as polynomials of rising degree: roughly the mean,
/// the width, the skewness and so on. They are made orthonormal in the Fisher information of a
/// normal u.
DenseMatrix shape_modes(const Normaliser& form) {
  const std::size_t count = 1 + form.segments();
  DenseMatrix modes(count, count);
  modes(0, 0) = 1;
  for (std::size_t segment = 0; segment < form.segments(); ++segment) {
    const double place = 2 * static_cast<double>(segment) / static_cast<double>(count - 2) - 1;
    for (std::size_t degree = 0; degree < form.segments(); ++degree) {
      modes(1 + segment, 1 + degree) = std::pow(place, degree);
    }
  }
  constexpr std::size_t points = 20000;
  DenseMatrix scores(points, count);
  const std::vector<double> identity(count);
  for (std::size_t i = 0; i < points; ++i) {
    const double u = normal_quantile((static_cast<double>(i) + 0.5) / points);
    shape_likelihood(form, u, identity, {&scores(i, 0), count});
  }
  auto information = gram(product(scores, modes));
  for (double& value : information.values) value /= points;
  return transposed(Cholesky(information).whiten(transposed(modes)));
}

}  // namespace

Normaliser fit_normaliser(const SmoothRegression& regression, std::span<const float> values,
                          Tails tails, const Random& random) {
  const std::size_t events = regression.weights().size(), features = values.size() / events;
  Normaliser result{regression.splines(), joints_for(sum_of(regression.weights()), tails),
                    features};
  result.coefficients.resize(result.splines.size() * features * result.parameters());
  const auto modes = shape_modes(result);
  parallel_for(features, [&](std::size_t feature) {
    const auto keep = [&](std::size_t first, const DenseMatrix& fitted) {
      for (std::size_t spline = 0; spline < fitted.rows; ++spline) {
        std::ranges::transform(
            fitted.row(spline),
            &result.coefficients[(spline * features + feature) * result.parameters() + first],
            [](double value) { return static_cast<float>(value); });
      }
    };
    std::vector<double> y(events);
    for (std::size_t e = 0; e < events; ++e) y[e] = values[e * features + feature];
    y = dequantised(std::move(y), random.keyed(feature));
    const auto own = regression.without_missing(y);
    Thresholds thresholds;
    const auto location = own.fit_mean(y, thresholds);
    y = minus(std::move(y), own.values(location));
    const auto log_width = own.fit_log_width(y, 0, thresholds);
    for (std::size_t e = 0; e < events; ++e) y[e] *= std::exp(-own.value(log_width, e));
    keep(Normaliser::location, location);
    keep(Normaliser::log_width, log_width);
    const auto likelihood = [&](std::size_t event, Parameters shape, std::span<double> scores) {
      return shape_likelihood(result, y[event], shape, scores);
    };
    keep(Normaliser::offset, own.fit(likelihood, modes, thresholds));
  });
  return result;
}

}  // namespace unsmear
