#include "unsmear/stats/closure.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace unsmear {
namespace {

struct QuadraticForm {
  double value = 0;
  int rank = 0;
};

/// vᵀ C⁺ v for v in the range of the positive semidefinite C, by Cholesky elimination with
/// pivoting. C is always singular here, since each event's differences sum to zero.
QuadraticForm inverse_form(std::vector<double> c, std::vector<double> v) {
  const std::size_t size = v.size();
  double negligible = 0;
  for (std::size_t i = 0; i < size; ++i) negligible = std::max(negligible, 1e-9 * c[i * size + i]);

  QuadraticForm form;
  for (std::size_t step = 0; step < size; ++step) {
    std::size_t pivot = 0;
    for (std::size_t i = 1; i < size; ++i) {
      if (c[i * size + i] > c[pivot * size + pivot]) pivot = i;
    }
    const std::vector<double> column(c.data() + pivot * size, c.data() + (pivot + 1) * size);
    if (column[pivot] <= negligible) break;
    const double component = v[pivot];
    form.value += component * component / column[pivot];
    ++form.rank;
    for (std::size_t i = 0; i < size; ++i) {
      const double factor = column[i] / column[pivot];
      v[i] -= factor * component;
      for (std::size_t j = 0; j < size; ++j) c[i * size + j] -= factor * column[j];
    }
  }
  return form;
}

}  // namespace

Closure closure(const RankedSamples& posterior, WeightedRows rows, std::span<const double> cuts) {
  const std::size_t size = cuts.size() + 2;
  Closure result{.cuts = {cuts.begin(), cuts.end()},
                 .truth = std::vector<double>(size),
                 .unfolded = std::vector<double>(size)};
  std::vector<double> d(size), difference(size), covariance(size * size);
  for (const auto& [row, weight] : rows) {
    posterior.bin_shares(row, cuts, d);
    const std::size_t true_bin = bin_of(posterior.truth()[row], cuts);
    result.truth[true_bin] += weight;
    for (std::size_t i = 0; i < size; ++i) result.unfolded[i] += weight * d[i];
    d[true_bin] -= 1;
    for (std::size_t i = 0; i < size; ++i) {
      if (d[i] == 0) continue;
      difference[i] += weight * d[i];
      const double factor = weight * weight * d[i];
      for (std::size_t j = 0; j < size; ++j) covariance[i * size + j] += factor * d[j];
    }
  }

  const double half_a_bin = sum_of_weights(rows) / static_cast<double>(2 * (cuts.size() + 1));
  for (std::size_t i = 0; i < size; ++i) {
    const double scale = std::max(result.truth[i], half_a_bin);
    result.deviations.push_back(
        {difference[i] / scale, std::sqrt(covariance[i * size + i]) / scale});
    if (std::abs(result.deviations[i].value) >
        std::abs(result.deviations[result.worst_bin].value)) {
      result.worst_bin = i;
    }
  }
  const auto [chi2, rank] = inverse_form(covariance, difference);
  result.chi2 = chi2;
  result.degrees_of_freedom = rank;
  result.p_value = chi2_p_value(chi2, rank);
  return result;
}

double chi2_p_value(double chi2, int degrees_of_freedom) {
  if (degrees_of_freedom < 1 || chi2 <= 0) return 1;
  // Q(a + 1, x) = Q(a, x) + xᵃe⁻ˣ / Γ(a + 1), from Q(1/2, x) = erfc √x or Q(0, x) = 0.
  const double x = chi2 / 2;
  const bool odd = degrees_of_freedom % 2 == 1;
  double p = odd ? std::erfc(std::sqrt(x)) : 0;
  // The terms are carried as logarithms, since e⁻ˣ alone underflows for many degrees of freedom.
  double log_term = -x + (odd ? std::log(2 * std::sqrt(x) * std::numbers::inv_sqrtpi) : 0);
  for (int twice_a = odd ? 1 : 0; twice_a < degrees_of_freedom; twice_a += 2) {
    p += std::exp(log_term);
    log_term += std::log(chi2 / (twice_a + 2));
  }
  return std::min(p, 1.0);
}

}  // namespace unsmear
