#include "unsmear/measure/scan.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <utility>

#include "unsmear/base/errors.hpp"

namespace unsmear {
namespace {

constexpr double max_points = 20000;

double step_of(const ParameterSpec& parameter, std::size_t points) {
  return (parameter.range[1] - parameter.range[0]) / static_cast<double>(points - 1);
}

/// Returns where a value lies on a grid of so many points, in steps, and within its ends.
double place_on_grid(const ParameterSpec& parameter, std::size_t points, double value) {
  return std::clamp((value - parameter.range[0]) / step_of(parameter, points), 0.0,
                    static_cast<double>(points - 1));
}

/// Returns the weights of four points at 0, 1, 2 and 3 in the cubic through them, at `from` + j /
/// `factor` for each j up to `factor`. All of the first point's come first.
std::vector<double> cubic_weights(double from, std::size_t factor) {
  std::vector<double> weights(4 * (factor + 1));
  for (std::size_t j = 0; j <= factor; ++j) {
    const double t = from + static_cast<double>(j) / static_cast<double>(factor);
    const std::array own{-(t - 1) * (t - 2) * (t - 3) / 6, t * (t - 2) * (t - 3) / 2,
                         -t * (t - 1) * (t - 3) / 2, t * (t - 1) * (t - 2) / 6};
    for (std::size_t k = 0; k < 4; ++k) weights[k * (factor + 1) + j] = own[k];
  }
  return weights;
}

/// Puts `factor` steps in the place of each along one axis, by the cubic through the nearest four
/// points. `values` has the shape (outer, the axis, inner).
std::vector<double> refine(const std::vector<double>& values, const ParameterSpec& parameter,
                           std::size_t inner, std::size_t factor) {
  const auto points = static_cast<std::ptrdiff_t>(*parameter.points);
  const std::size_t fine = (points - 1) * factor + 1, outer = values.size() / inner / points;
  // A step lies between the middle two of its points, but for the first and last of a range.
  const std::array weights{cubic_weights(0, factor), cubic_weights(1, factor),
                           cubic_weights(2, factor)};
  std::vector<double> result(outer * fine * inner);
  for (std::ptrdiff_t step = 0; step + 1 < points; ++step) {
    const std::ptrdiff_t first =
        parameter.is_periodic() ? step - 1 : std::clamp<std::ptrdiff_t>(step - 1, 0, points - 4);
    std::array<std::size_t, 4> from{};
    for (std::ptrdiff_t k = 0; k < 4; ++k) {
      from[k] = parameter.is_periodic() ? (first + k + points - 1) % (points - 1) : first + k;
    }
    const std::size_t row = factor + 1, count = step + 2 == points ? row : factor;
    const double* w = weights[step - first].data();
    for (std::size_t o = 0; o < outer; ++o) {
      for (std::size_t i = 0; i < inner; ++i) {
        const auto at = [&](std::size_t k) { return values[(o * points + from[k]) * inner + i]; };
        const double a = at(0), b = at(1), c = at(2), d = at(3);
        double* out = &result[(o * fine + step * factor) * inner + i];
        for (std::size_t j = 0; j < count; ++j) {
          out[j * inner] = w[j] * a + w[row + j] * b + w[2 * row + j] * c + w[3 * row + j] * d;
        }
      }
    }
  }
  return result;
}

/// Returns the lowest value at each place of an axis. `values` has the shape (outer, the axis,
/// inner).
std::vector<double> lowest_along(const std::vector<double>& values, std::size_t places,
                                 std::size_t inner) {
  std::vector<double> lowest(places, INFINITY);
  for (const double* value = values.data(); value != values.data() + values.size();) {
    for (double& own : lowest) {
      for (std::size_t i = 0; i < inner; ++i) own = std::min(own, *value++);
    }
  }
  return lowest;
}

double lowest_of(std::span<const double> values) {
  double lowest = INFINITY;
#pragma omp simd reduction(min : lowest)
  for (std::size_t i = 0; i < values.size(); ++i) lowest = std::min(lowest, values[i]);
  return lowest;
}

}  // namespace

Scan::Scan(std::vector<ParameterSpec> parameters) : parameters_(std::move(parameters)) {
  constexpr std::array<std::size_t, 6> usual{145, 37, 13, 7, 5, 5};
  double total = 1;
  for (auto& parameter : parameters_) {
    parameter.points = parameter.points.value_or(usual.at(parameters_.size() - 1));
    total *= static_cast<double>(*parameter.points);
  }
  if (total > max_points) {
    throw InputError("the scan has {} points; the limit is {}, so lower the parameters' `points`",
                     total, max_points);
  }
  values_.resize(static_cast<std::size_t>(total) * parameters_.size());
  for (std::size_t index = 0; index < size(); ++index) {
    std::size_t rest = index;
    for (std::size_t d = parameters_.size(); d-- > 0; rest /= *parameters_[d].points) {
      const auto& parameter = parameters_[d];
      const double step = step_of(parameter, *parameter.points);
      const double value =
          parameter.range[0] + step * static_cast<double>(rest % *parameter.points);
      // Rounding must not give the point at 0 a sign.
      values_[index * parameters_.size() + d] = std::abs(value) < 1e-9 * step ? 0 : value;
    }
  }
}

std::size_t Scan::nearest(std::span<const double> point) const {
  std::size_t index = 0;
  for (std::size_t d = 0; d < parameters_.size(); ++d) {
    const std::size_t points = *parameters_[d].points;
    index = index * points + std::lround(place_on_grid(parameters_[d], points, point[d]));
  }
  return index;
}

std::vector<std::pair<std::size_t, double>> Scan::corners(std::span<const double> point) const {
  std::vector<std::pair<std::size_t, double>> all{{0, 1.0}};
  for (std::size_t d = 0; d < parameters_.size(); ++d) {
    const auto& parameter = parameters_[d];
    const double place = place_on_grid(parameter, *parameter.points, point[d]);
    const double below = std::floor(place), rest = place - below;
    for (const auto& [index, share] : std::exchange(all, {})) {
      const std::size_t first = index * *parameter.points + static_cast<std::size_t>(below);
      all.emplace_back(first, share * (1 - rest));
      if (rest > 0) all.emplace_back(first + 1, share * rest);
    }
  }
  return all;
}

double Profile::value_of(std::size_t index) const {
  return parameter.range[0] + step_of(parameter, curve.size()) * static_cast<double>(index);
}

double Profile::at(double value) const {
  if (parameter.is_periodic()) value -= 360 * std::floor((value - parameter.range[0]) / 360);
  const double place = place_on_grid(parameter, curve.size(), value);
  const std::size_t index = std::min(static_cast<std::size_t>(place), curve.size() - 2);
  return std::lerp(curve[index], curve[index + 1], place - static_cast<double>(index));
}

double Profile::best() const {
  return best_near(value_of(std::ranges::find(curve, lowest_of(curve)) - curve.begin()));
}

double Profile::best_near(double value) const {
  const std::size_t last = curve.size() - 1;
  const bool wraps = parameter.is_periodic();
  const auto before = [&](std::size_t i) { return i > 0 ? i - 1 : wraps ? last - 1 : i; };
  const auto after = [&](std::size_t i) { return i < last ? i + 1 : wraps ? 1 : i; };
  const double step = step_of(parameter, curve.size());
  std::size_t i = std::lround(place_on_grid(parameter, curve.size(), value));
  while (std::min(curve[before(i)], curve[after(i)]) < curve[i]) {
    i = curve[before(i)] < curve[after(i)] ? before(i) : after(i);
  }
  const double bend = curve[before(i)] + curve[after(i)] - 2 * curve[i];
  if (before(i) == i || after(i) == i || bend <= 0) return value_of(i);
  return value_of(i) + step * (curve[before(i)] - curve[after(i)]) / (2 * bend);
}

std::vector<Interval> Profile::below(double level) const {
  std::vector<Interval> all;
  if (curve[0] < level) all.push_back(parameter.range);
  for (std::size_t i = 1; i < curve.size(); ++i) {
    if ((curve[i - 1] < level) == (curve[i] < level)) continue;
    const double crossing =
        std::lerp(value_of(i - 1), value_of(i), (level - curve[i - 1]) / (curve[i] - curve[i - 1]));
    if (curve[i] < level) {
      all.push_back({crossing, parameter.range[1]});
    } else {
      all.back()[1] = crossing;
    }
  }
  if (parameter.is_periodic() && all.size() > 1 && curve[0] < level) {
    all.back()[1] = all.front()[1] + 360;
    all.erase(all.begin());
  }
  return all;
}

double Profile::width_near(double value) const {
  const double minimum = best_near(value);
  const auto own =
      std::ranges::min(below(at(minimum) + level_68), {}, [&](const Interval& interval) {
        return std::abs(difference(std::midpoint(interval[0], interval[1]), minimum)) -
               (interval[1] - interval[0]) / 2;
      });
  return own[1] - own[0];
}

double Profile::difference(double a, double b) const {
  return parameter.is_periodic() ? std::remainder(a - b, 360) : a - b;
}

std::optional<double> Profile::scatter_near(double value, std::span<const Profile> others) const {
  if (others.empty()) return std::nullopt;
  const double own = best_near(value);
  double squares = 0;
  for (const auto& other : others) {
    // A flat curve's minimum is rounding. It could lie anywhere, so the whole range counts.
    if (std::ranges::max(other.curve) - std::ranges::min(other.curve) > 1e-3) {
      squares += std::pow(difference(other.best_near(own), own), 2);
      continue;
    }
    for (std::size_t i = 0; i < curve.size(); ++i)
      squares += std::pow(difference(value_of(i), own), 2) / static_cast<double>(curve.size());
  }
  return std::sqrt(squares / static_cast<double>(others.size()));
}

std::vector<Profile> profile(const Scan& scan, std::span<const double> negative_log_likelihood) {
  const auto& parameters = scan.parameters();
  constexpr std::array<std::size_t, 6> factors{25, 12, 6, 4, 3, 2};
  const std::size_t factor = factors.at(parameters.size() - 1);
  std::vector<double> values(negative_log_likelihood.begin(), negative_log_likelihood.end());
  std::vector<Profile> profiles(parameters.size());
  const auto places = [&](std::size_t d) { return (*parameters[d].points - 1) * factor + 1; };
  for (std::size_t d = parameters.size(), inner = 1; d-- > 0; inner *= places(d)) {
    values = refine(values, parameters[d], inner, factor);
  }
  const double lowest = lowest_of(values);
  for (double& value : values) value -= lowest;
  if (parameters.size() == 1) {
    profiles[0] = {parameters[0], std::move(values)};
    return profiles;
  }
  for (std::size_t d = parameters.size(), inner = 1; d-- > 0; inner *= places(d)) {
    profiles[d] = {parameters[d], lowest_along(values, places(d), inner)};
  }
  return profiles;
}

}  // namespace unsmear
