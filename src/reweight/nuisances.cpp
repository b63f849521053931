#include "unsmear/reweight/nuisances.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "unsmear/reweight/prior.hpp"
#include "unsmear/stats/arrays.hpp"

namespace unsmear {
namespace {

/// Whitened sums over each of two halves of the events.
using Halves = std::array<std::vector<double>, 2>;

std::vector<double> both(const Halves& halves) { return plus(halves[0], halves[1]); }

Halves residual_halves(const FitPoint& point, const Comparison& own, const Cholesky& noise) {
  const auto rows =
      residuals(point.bases.reco, own, reweighted(point.bases.truth, own, point.coefficients), 2);
  const auto half = [&](std::size_t i) {
    return noise.whiten(std::vector(rows.row(i).begin(), rows.row(i).end()));
  };
  return {half(0), half(1)};
}

/// Returns the share of a vector's square on which its two halves agree, and 0 unless that exceeds
/// what `chance` gives.
double agreed_share(const Halves& halves, double chance) {
  const auto whole = both(halves);
  const double size = dot(whole, whole);
  if (!(size > 0)) return 0;
  return std::clamp((4 * dot(halves[0], halves[1]) / size - chance) / (1 - chance), 0.0, 1.0);
}

/// A change of the prediction has three parts: another rate, another shape that a truth can mimic,
/// and the rest.
struct ChangeParts {
  double rate;
  std::vector<double> mimic;  ///< The coefficients that a fit finds for the shape.
  std::vector<double> shape;
  Halves rest;
};

class ChangeSplitter {
 public:
  /// `by_term` are the whitened derivatives, and `less_rate` is the prediction with a minus sign.
  ChangeSplitter(DenseMatrix by_term, std::span<const double> variances, Halves less_rate)
      : by_term_(std::move(by_term)),
        columns_(transposed(by_term_)),
        mimicked_(Evidence{gram(columns_)}.posterior_covariance(variances)),
        less_rate_(std::move(less_rate)) {}

  [[nodiscard]] ChangeParts operator()(const Halves& change) const {
    const auto whole_rate = both(less_rate_);
    ChangeParts parts{.rate = -dot(both(change), whole_rate) / dot(whole_rate, whole_rate),
                      .mimic = std::vector<double>(by_term_.rows),
                      .shape = std::vector<double>(columns_.rows),
                      .rest = change};
    for (std::size_t half = 0; half < 2; ++half) {
      auto& rest = parts.rest[half];
      for (std::size_t i = 0; i < rest.size(); ++i) rest[i] += parts.rate * less_rate_[half][i];
      // The prior holds each fit back a little, and the next one takes up most of what it left.
      for (int round = 0; round < 3; ++round) {
        const auto step = product(mimicked_, product(by_term_, rest));
        const auto taken = product(columns_, step);
        rest = minus(rest, taken);
        parts.shape = plus(parts.shape, taken);
        if (round == 0) parts.mimic = plus(parts.mimic, step);
      }
    }
    return parts;
  }

  /// Returns whether the rest is more than the error of taking the change as linear. If the shape
  /// changes the prediction by the share x, that error's square is about x² / 2 of the shape's, and
  /// far less where two sides cancel it.
  [[nodiscard]] bool has_rest(std::span<const double> shape, const Halves& rest,
                              bool has_two_sides) const {
    const auto whole_rate = both(less_rate_);
    const double square = dot(shape, shape), share = square / dot(whole_rate, whole_rate);
    return 4 * dot(rest[0], rest[1]) > square * (0.03 + (has_two_sides ? 0.05 : 2) * share);
  }

 private:
  DenseMatrix by_term_, columns_, mimicked_;
  Halves less_rate_;
};

}  // namespace

std::vector<double> NuisanceResponse::linear(std::span<const double> coefficients) const {
  return product(slopes, coefficients.last(slopes.columns));
}

std::vector<double> NuisanceResponse::whole(std::span<const double> coefficients) const {
  const auto pulls = coefficients.last(slopes.columns);
  return plus(linear(pulls), product(curvatures, times({pulls.begin(), pulls.end()}, pulls)));
}

std::vector<double> NuisanceResponse::actual(std::vector<double> coefficients) const {
  const std::size_t size = coefficients.size();
  return actual(DenseMatrix(size, 1, std::move(coefficients))).values;
}

DenseMatrix NuisanceResponse::actual(DenseMatrix columns) const {
  for (std::size_t i = 0; i < mimics.rows; ++i) {
    for (std::size_t k = 0; k < mimics.columns; ++k) {
      for (std::size_t j = 0; j < columns.columns; ++j)
        columns(i, j) -= mimics(i, k) * columns(mimics.rows + k, j);
    }
  }
  return columns;
}

// The rest would be constrained by its own noise, and is kept as far as two halves of the events
// agree on it.
void add_nuisances(std::span<const Nuisance> nuisances, const FitPoint& point,
                   const Linearisation& here, const Cholesky& noise,
                   std::span<const double> variances, FilteredDerivatives& derivatives,
                   NuisanceResponse& response) {
  const Comparison& nominal = point.comparison;
  const std::size_t sums = here.predicted.size();
  if (nuisances.empty()) return;
  const ChangeSplitter split(
      derivatives.filtered, variances,
      residual_halves(point, {.simulation = nominal.simulation, .truth = nominal.truth}, noise));
  const std::size_t all = here.ends.size() - 1;
  const auto shift = noise.whiten(
                 std::vector(here.shifts.row(all).begin(), here.shifts.row(all).end())),
             left = minus(point.signal.sums, here.predicted);
  for (std::size_t k = 0; k < nuisances.size(); ++k) {
    const auto& [up, down, scale] = nuisances[k];
    const Comparison& other = down ? *down : nominal;
    const double factor = down ? scale / 2 : scale;
    const auto high = residual_halves(point, up, noise), low = residual_halves(point, other, noise);
    const auto [rate, mimic, shape, rest] = split({minus(low[0], high[0]), minus(low[1], high[1])});
    const auto agreed = [&rest, sums](double deviations) {
      return agreed_share(rest, std::min(deviations / std::sqrt(static_cast<double>(sums)), 0.5));
    };
    if (k == response.is_told.size())
      response.is_told.push_back(agreed(3) > 0 && split.has_rest(shape, rest, down.has_value()));
    const double of_rest = response.is_told[k] ? agreed(2) : 0;
    std::vector<double> column(sums), whole(sums);
    for (std::size_t i = 0; i < sums; ++i) {
      column[i] =
          factor * (rate * derivatives.filtered(0, i) + of_rest * (rest[0][i] + rest[1][i]));
      whole[i] = column[i] + factor * shape[i];
    }
    for (std::size_t i = 0; i < mimic.size(); ++i) response.mimics(i, k) = factor * mimic[i];
    double correction = rate * derivatives.correction[0];
    if (of_rest > 0) {
      correction +=
          of_rest * (dot(both(rest), shift) + shared_leverage(point, here, up) -
                     shared_leverage(point, here, other) - rate * here.own_gradients(all, 0));
    }
    derivatives.append(column, factor * correction);

    const auto slope = product(noise.factor(), whole);
    const auto sides = product(noise.factor(), plus(both(high), both(low)));
    for (std::size_t i = 0; i < sums; ++i) {
      response.slopes(i, k) = slope[i];
      if (down) response.curvatures(i, k) = of_rest * scale * scale * (left[i] - sides[i] / 2);
    }
  }
}

}  // namespace unsmear
