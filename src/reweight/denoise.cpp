#include "unsmear/reweight/denoise.hpp"

#include <algorithm>
#include <cmath>

#include "unsmear/base/normal.hpp"
#include "unsmear/stats/arrays.hpp"

namespace unsmear {
namespace {

/// Returns the signal's share of the `energy` in a number of `sums`, where noise alone gives
/// `noise`. It starts to rise 1.5σ above that.
double signal_share(double energy, double noise, double sums) {
  const double signal = energy - noise * (1 + 1.5 * std::sqrt(2 / std::max(sums, 1.0)));
  return signal > 0 ? signal / (signal + noise) : 0;
}

/// Takes each term φ to a + g (φ − a), where a is the multiple of the rate that is most like it,
/// and g rises from 0 to 1 as the rest stands from 2.5σ to 4.5σ above its noise in any group of
/// sums or in all. The singular directions alone would not find such a term, since what it seems to
/// do is also done by terms that the detector sees. The matrix has a row for each term.
DenseMatrix seen_terms(const DenseMatrix& by_term, const DenseMatrix& noise,
                       std::span<const std::size_t> ends, std::span<const double> filled,
                       double degrees) {
  const auto rate = by_term.row(0);
  DenseMatrix mixture(by_term.rows, by_term.rows);
  mixture(0, 0) = 1;
  for (std::size_t k = 1; k < by_term.rows; ++k) {
    const double mean = dot(by_term.row(k), rate) / dot(rate, rate);
    const double each =
        (noise(k, k) - 2 * mean * noise(0, k) + mean * mean * noise(0, 0)) / degrees;
    const auto significance = [&](std::size_t first, std::size_t end) {
      double energy = 0;
      for (std::size_t i = first; i < end; ++i)
        energy += std::pow(by_term(k, i) - mean * rate[i], 2);
      const double sums = std::max(sum_of(filled.subspan(first, end - first)), 1.0);
      return chi2_significance(energy / each, sums);
    };
    double highest = INFINITY;
    if (each > 0) {
      highest = significance(0, rate.size());
      for (std::size_t first = 0; const std::size_t end : ends)
        highest = std::max(highest, significance(std::exchange(first, end), end));
    }
    mixture(k, k) = std::clamp((highest - 2.5) / 2, 0.0, 1.0);
    mixture(k, 0) = (1 - mixture(k, k)) * mean;
  }
  return mixture;
}

}  // namespace

FilteredDerivatives::FilteredDerivatives(const Linearisation& here, const DenseMatrix& whitening,
                                         std::span<const double> filled, double degrees,
                                         std::span<const double> variances) {
  degrees = std::max(degrees, 1.0);
  const auto raw = transposed(product(whitening, here.derivatives));
  const auto mixture = seen_terms(raw, here.noise, here.ends, filled, degrees);
  const auto by_term = product(mixture, raw);
  // Row g is 0 beyond the group g.
  auto shifts = product(here.shifts, transposed(whitening));
  for (std::size_t g = 0; g < shifts.rows; ++g) {
    for (std::size_t i = here.ends[g]; i < shifts.columns; ++i) shifts(g, i) = 0;
  }
  const std::size_t size = by_term.rows;
  std::vector<double> units(size);
  for (std::size_t i = 0; i < size; ++i) units[i] = std::sqrt(std::min(variances[i], 1.0));
  auto information = gram(transposed(by_term));
  for (std::size_t i = 0; i < size; ++i) {
    for (std::size_t j = 0; j < size; ++j) information(i, j) *= units[i] * units[j];
  }
  // The rows of `into` take terms to directions, and the columns of `back` directions to terms.
  auto back = Eigensystem(information).vectors, into = transposed(back);
  for (std::size_t i = 0; i < size; ++i) {
    for (std::size_t k = 0; k < size; ++k) into(k, i) *= units[i], back(i, k) /= units[i];
  }

  filtered = halfway = product(into, by_term);
  into = product(into, mixture);
  auto own_parts = product(into, transposed(here.own_gradients));
  own_parts += product(filtered, transposed(shifts));
  correction.resize(size);
  const auto noisy = product(into, here.noise);
  for (std::size_t k = 0; k < size; ++k) {
    const double noise = std::max(dot(noisy.row(k), into.row(k)), 0.0) / degrees;
    for (std::size_t g = 0, first = 0; g < here.ends.size(); first = here.ends[g++]) {
      const auto own = filtered.row(k).subspan(first, here.ends[g] - first);
      const double sums = sum_of(filled.subspan(first, own.size()));
      const double share = signal_share(dot(own, own), noise * sums, sums);
      for (std::size_t i = first; i < here.ends[g]; ++i) {
        filtered(k, i) *= share;
        halfway(k, i) *= std::sqrt(share);
      }
      correction[k] += share * (own_parts(k, g) - (g > 0 ? own_parts(k, g - 1) : 0));
    }
  }
  filtered = product(back, filtered);
  halfway = product(back, halfway);
  correction = product(back, correction);
}

void FilteredDerivatives::append(std::span<const double> row, double own_correction) {
  for (auto* matrix : {&halfway, &filtered}) {
    matrix->values.insert(matrix->values.end(), row.begin(), row.end());
    ++matrix->rows;
  }
  correction.push_back(own_correction);
}

}  // namespace unsmear
