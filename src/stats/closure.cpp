#include "unsmear/stats/closure.hpp"

#include <algorithm>
#include <cmath>
#include "unsmear/stats/covariance.hpp"

namespace unsmear {

Closure closure(const RankedSamples& posterior, WeightedRows rows, std::span<const double> cuts) {
  const std::size_t size = cuts.size() + 2;
  Closure result{.cuts = {cuts.begin(), cuts.end()},
                 .truth = std::vector<double>(size),
                 .unfolded = std::vector<double>(size)};
  std::vector<double> d(size), difference(size);
  DenseMatrix covariance(size, size);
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
      for (std::size_t j = 0; j < size; ++j) covariance(i, j) += factor * d[j];
    }
  }

  const double half_a_bin = sum_of_weights(rows) / static_cast<double>(2 * (cuts.size() + 1));
  double negligible = 0;
  for (std::size_t i = 0; i < size; ++i) {
    negligible = std::max(negligible, 1e-9 * covariance(i, i));
    const double scale = std::max(result.truth[i], half_a_bin);
    result.deviations.push_back({difference[i] / scale, std::sqrt(covariance(i, i)) / scale});
    if (std::abs(result.deviations[i].value) >
        std::abs(result.deviations[result.worst_bin].value)) {
      result.worst_bin = i;
    }
  }

  // C is always singular, since each event's differences sum to zero.
  const Eigensystem modes(covariance);
  const auto components = product(transposed(modes.vectors), difference);
  for (std::size_t k = 0; k < size; ++k) {
    if (modes.values[k] <= negligible) continue;
    result.chi2 += components[k] * components[k] / modes.values[k];
    ++result.degrees_of_freedom;
  }
  result.p_value = chi2_p_value(result.chi2, result.degrees_of_freedom);
  return result;
}

}  // namespace unsmear
