#include "unsmear/reweight/axes.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "unsmear/stats/arrays.hpp"
#include "unsmear/stats/covariance.hpp"

namespace unsmear {
namespace {

constexpr double events_beyond = 10;
/// The first variables are those that are measured, and get twice the knots.
constexpr std::size_t max_fine = 10, max_narrow = 10;
constexpr double events_for_fine = 300, events_for_narrow = 2000;
constexpr double band_correlation = 0.6;

/// Returns the heights of the spline that fits `values` best, by least squares.
std::vector<double> fitted_spline(std::span<const float> places, std::size_t knots,
                                  std::span<const double> values) {
  DenseMatrix products(knots, knots);
  std::vector<double> sums(knots);
  for (std::size_t i = 0; i < knots; ++i) products(i, i) = 1e-3;
  for (std::size_t e = 0; e < places.size(); ++e) {
    if (std::isnan(places[e] + values[e])) continue;
    const auto low = std::min(static_cast<std::size_t>(places[e]), knots - 2);
    const double up = places[e] - static_cast<double>(low), down = 1 - up;
    products(low, low) += down * down;
    products(low + 1, low) += down * up;
    products(low + 1, low + 1) += up * up;
    sums[low] += down * values[e];
    sums[low + 1] += up * values[e];
  }
  return Cholesky(products).solve(sums);
}

}  // namespace

Axes::Axes(const Table& values, std::span<const double> weights, double events) {
  for (std::size_t i = 0; i < values.size(); ++i) {
    const bool is_fine = axes_.size() < max_fine &&
                         events >= events_for_fine * static_cast<double>(axes_.size() + 1);
    // A rare value, as of a flag, may only show at the finer knots.
    for (const double step : {is_fine ? 0.5 : 1.0, 0.5}) {
      Knots knots(values[i], weights, std::max(events_beyond / events, 2e-4), step, true);
      if (knots.size() < 2) continue;
      axes_.push_back({std::move(knots), i});
      break;
    }
  }
  plain_ = axes_.size();
  if (plain_ == 0) return;

  std::vector<float> places(weights.size() * plain_);
  DenseMatrix scores(weights.size(), plain_);
  means_.resize(plain_);
  for (std::size_t e = 0; e < weights.size(); ++e) {
    place(values, e, &places[e * plain_]);
    for (std::size_t i = 0; i < plain_; ++i) {
      scores(e, i) = spline_at(places[e * plain_ + i], axes_[i].knots.scores());
      means_[i] += weights[e] * scores(e, i);
    }
  }
  const double total = sum_of(weights);
  for (double& mean : means_) mean /= total;
  for (std::size_t e = 0; e < weights.size(); ++e) {
    const double root = std::sqrt(weights[e] / total);
    for (std::size_t i = 0; i < plain_; ++i) scores(e, i) = root * (scores(e, i) - means_[i]);
  }
  covariance_ = gram(scores);

  const auto correlation = correlation_of(covariance_);
  std::vector<std::tuple<double, std::size_t, std::size_t>> bands;
  for (std::size_t i = 0; i < plain_; ++i) {
    for (std::size_t j = 0; j < i; ++j) {
      const double size = std::abs(correlation(i, j));
      // Variables that are tied to each other have no band. The earlier ones matter more.
      if (size > band_correlation && size < 0.999)
        bands.emplace_back((i < max_fine ? 1 : 0) + size, i, j);
    }
  }
  std::ranges::sort(bands, std::greater());
  const auto room = std::min(max_narrow, static_cast<std::size_t>(events / events_for_narrow));
  for (const auto& [size, i, j] : std::span(bands).first(std::min(bands.size(), room))) {
    add_narrow(i, j, places, weights);
  }
}

void Axes::add_narrow(std::size_t across, std::size_t along, std::span<const float> places,
                      std::span<const double> weights) {
  std::vector<float> along_places(weights.size());
  std::vector<double> values(weights.size());
  for (std::size_t e = 0; e < weights.size(); ++e) {
    const float place = places[e * plain_ + across];
    along_places[e] = places[e * plain_ + along];
    values[e] = std::isnan(place) ? NAN : spline_at(place, axes_[across].knots.scores());
  }
  const std::size_t knots = axes_[along].knots.size();
  Axis axis{{}, axes_[across].variable, across, along, fitted_spline(along_places, knots, values)};
  for (std::size_t e = 0; e < weights.size(); ++e) {
    values[e] = std::abs(values[e] - spline_at(along_places[e], axis.means));
  }
  axis.widths = fitted_spline(along_places, knots, values);
  for (double& width : axis.widths) width = std::max(width, 0.02);
  for (std::size_t e = 0; e < weights.size(); ++e)
    values[e] = across_band(axis, &places[e * plain_]);
  axis.knots = Knots(values, weights, 0.02);
  if (axis.knots.size() > 1) axes_.push_back(std::move(axis));
}

double Axes::across_band(const Axis& axis, const float* places) const {
  const float across = places[axis.across], along = places[axis.along];
  if (std::isnan(across + along)) return NAN;
  return (spline_at(across, axes_[axis.across].knots.scores()) - spline_at(along, axis.means)) /
         spline_at(along, axis.widths);
}

void Axes::place(const Table& values, std::size_t event, float* places) const {
  for (std::size_t i = 0; i < axes_.size(); ++i) {
    const Axis& axis = axes_[i];
    places[i] =
        axis.knots.place(i < plain_ ? values[axis.variable][event] : across_band(axis, places));
  }
}

}  // namespace unsmear
