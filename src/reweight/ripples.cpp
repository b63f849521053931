#include "unsmear/reweight/ripples.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

namespace unsmear {
namespace {

/// The modes are those of a random walk in log w of this size, which forgets itself within this
/// share of the spectrum's bins.
constexpr double ripple_size = 0.1, ripple_length = 1.0 / 8;
/// The odds for one mode to be twice as wide as that, and for all of them to be half as wide. Both
/// fall with the square of the width.
constexpr double odds_of_one = 0.02, odds_of_all = 0.3;
/// The size and the length of a broad, smooth change.
constexpr double broad_size = 0.3, broad_length = 0.4;

/// Returns the variance that some modes gain from the data: the mean of their squared width with
/// the data, less that without. The width is 0, or else `least` times a power of 2. The log
/// likelihood of a mode's shift x is score × x − precision × x² / 2.
double gained_variance(std::span<const double> precisions, std::span<const double> scores,
                       double least, double least_odds) {
  constexpr std::array<double, 7> steps{0, 1, 4, 16, 64, 256, 1024};
  std::array<double, steps.size()> gains{};
  for (std::size_t i = 0; i < steps.size(); ++i) {
    const double square = least * least * steps[i];
    for (std::size_t k = 0; k < scores.size(); ++k) {
      const double ratio = square * std::max(precisions[k], 0.0);
      gains[i] += (square * scores[k] * scores[k] / (1 + ratio) - std::log1p(ratio)) / 2;
    }
  }
  const auto mean_step = [&](bool with_data) {
    double sum = 0, total = 0;
    for (std::size_t i = 0; i < steps.size(); ++i) {
      const double chance = (i == 0 ? 1 : least_odds / steps[i]) *
                            (with_data ? std::exp(gains[i] - std::ranges::max(gains)) : 1);
      sum += chance * steps[i];
      total += chance;
    }
    return sum / total;
  };
  return least * least * std::max(mean_step(true) - mean_step(false), 0.0);
}

/// Returns a matrix whose elements depend on the distance of two bins, as a share of them all.
DenseMatrix by_distance(std::size_t bins, const auto& element) {
  DenseMatrix matrix(bins, bins);
  for (std::size_t i = 0; i < bins; ++i) {
    for (std::size_t j = 0; j <= i; ++j)
      matrix(i, j) = matrix(j, i) = element(static_cast<double>(i - j) / static_cast<double>(bins));
  }
  return matrix;
}

/// Returns the ripples of one spectrum. With the posterior mean m and covariance Σ under the
/// variances S, the data measure a shift of its bins with the precision S⁻¹ − S⁻¹ Σ S⁻¹ and the
/// score S⁻¹ m.
Ripples spectrum_ripples(std::span<const std::size_t> terms, const DenseMatrix& covariance,
                         std::span<const double> means, std::span<const double> variances) {
  const std::size_t bins = terms.size();
  auto precision = covariance.part(terms);
  std::vector<double> scores(bins);
  for (std::size_t i = 0; i < bins; ++i) {
    const double own = variances[terms[i]];
    scores[i] = means[terms[i]] / own;
    for (std::size_t j = 0; j < bins; ++j) precision(i, j) /= -own * variances[terms[j]];
    precision(i, i) += 1 / own;
  }
  const double length = std::max(ripple_length, 1 / static_cast<double>(bins));
  const Cholesky walk(by_distance(
      bins, [&](double gap) { return ripple_size * ripple_size * std::exp(-gap / length); }));
  const Eigensystem modes(product(transposed(walk.factor()), product(precision, walk.factor())));
  auto shown = transposed(product(walk.factor(), modes.vectors)), possible = shown;
  scores = product(shown, scores);
  const double shared = gained_variance(modes.values, scores, 0.5, odds_of_all);
  for (std::size_t k = 0; k < bins; ++k) {
    const double clear = gained_variance({&modes.values[k], 1}, {&scores[k], 1}, 2, odds_of_one);
    for (std::size_t i = 0; i < bins; ++i) {
      shown(k, i) *= std::sqrt(clear);
      possible(k, i) *= std::sqrt(shared);
    }
  }
  Ripples ripples{gram(shown), gram(possible)};
  ripples.possible += by_distance(bins, [](double gap) {
    return broad_size * broad_size * std::exp(-std::pow(gap / broad_length, 2) / 2);
  });
  return ripples;
}

}  // namespace

Ripples Ripples::of(const Basis& truth, const DenseMatrix& covariance,
                    std::span<const double> means, std::span<const double> variances) {
  std::map<std::size_t, std::vector<std::size_t>> spectra;
  for (const auto& group : truth.groups()) {
    if (group.kind == Basis::Group::Kind::bin) spectra[group.variable].push_back(group.first);
  }
  Ripples all{{means.size(), means.size()}, {means.size(), means.size()}};
  for (const auto& [spectrum, terms] : spectra) {
    if (terms.size() < 2) continue;
    const auto own = spectrum_ripples(terms, covariance, means, variances);
    for (std::size_t i = 0; i < terms.size(); ++i) {
      for (std::size_t j = 0; j < terms.size(); ++j) {
        all.shown(terms[i], terms[j]) = own.shown(i, j);
        all.possible(terms[i], terms[j]) = own.possible(i, j);
      }
    }
  }
  return all;
}

}  // namespace unsmear
