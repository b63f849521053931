#include "unsmear/reweight/surprises.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <numeric>

namespace unsmear {
namespace {

double tune(const char* name, double value) {
  const char* v = std::getenv(name);
  return v ? std::atof(v) : value;
}

/// Returns the variance that a direction gains, in units of its typical one. The data's log
/// likelihood of a shift x along it is score × x − precision × x² / 2.
double gained_variance(double precision, double score) {
  static const double first_odds = tune("ODDS", 0.1), power = tune("POWER", 2),
                      first = tune("FIRST", 2), last = tune("LAST", 64), floor = tune("FLOOR", 0);
  std::vector<double> widths, odds, gains;
  for (double width = first; width <= last; width *= 2) {
    const double variance = width * width;
    widths.push_back(variance);
    odds.push_back(first_odds * std::pow(first / width, power));
    gains.push_back(
        (variance * score * score / (1 + variance * precision) - std::log1p(variance * precision)) /
        2);
  }
  const double highest = std::max(std::ranges::max(gains), 0.0);
  double before = 0, all_before = 1, after = 0, all_after = std::exp(-highest);
  for (std::size_t k = 0; k < widths.size(); ++k) {
    const double chance = odds[k] * std::exp(gains[k] - highest);
    before += odds[k] * widths[k], all_before += odds[k];
    after += chance * widths[k], all_after += chance;
  }
  return std::max(after / all_after - (1 - floor) * before / all_before, 0.0);
}

}  // namespace

DenseMatrix surprise_covariance(const Basis& truth, const DenseMatrix& covariance,
                                std::span<const double> means, std::span<const double> variances) {
  DenseMatrix gained(covariance.rows, covariance.rows);
  const auto& groups = truth.groups();
  for (std::size_t g = 1, axis = 0; g < groups.size() && axis < truth.axes().plain(); ++g) {
    // A variable's curve follows its slope.
    const auto &slope = groups[g - 1], &curve = groups[g];
    if (curve.kind != Basis::Group::Kind::curve) continue;
    ++axis;
    const std::size_t first = slope.first, size = 1 + curve.size;
    std::vector<double> units(size, curve.scale), scores(size);
    units[0] = slope.scale;
    DenseMatrix precision(size, size);
    for (std::size_t i = 0; i < size; ++i) {
      const double factor = units[i] / variances[first + i];
      scores[i] = factor * means[first + i];
      for (std::size_t j = 0; j < size; ++j)
        precision(i, j) =
            -factor * covariance(first + i, first + j) * units[j] / variances[first + j];
      precision(i, i) += factor * units[i];
    }
    const Eigensystem directions(precision);
    scores = product(transposed(directions.vectors), scores);
    for (std::size_t k = 0; k < size; ++k) {
      const double more = gained_variance(std::max(directions.values[k], 0.0), scores[k]);
      if (tune("SHOW", 0) > 0 && directions.values[k] > 1e-3)
        fprintf(stderr, "  v%zu a %.3g z %.1f more %.2f%s", axis, directions.values[k],
                scores[k] / std::sqrt(directions.values[k]), more, k + 1 == size ? "\n" : ";");
      for (std::size_t i = 0; i < size; ++i) {
        for (std::size_t j = 0; j < size; ++j) {
          gained(first + i, first + j) +=
              more * units[i] * directions.vectors(i, k) * units[j] * directions.vectors(j, k);
        }
      }
    }
  }
  return gained;
}

}  // namespace unsmear
