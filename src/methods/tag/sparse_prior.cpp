#include "unsmear/tag/sparse_prior.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "unsmear/stats/arrays.hpp"

namespace unsmear {
namespace {

std::vector<double> entries_at(std::span<const double> values,
                               std::span<const std::size_t> indices) {
  std::vector<double> chosen(indices.size());
  std::ranges::transform(indices, chosen.begin(), [&](std::size_t i) { return values[i]; });
  return chosen;
}

/// With the precision's eigenvalues λ, and the linear term q along their vectors, the variance v
/// raises the log evidence by ½ Σ [q² v / (1 + λ v) − log(1 + λ v)]. That can have several maxima,
/// so a grid from 10⁻⁸ to 10 is searched. Both results are 0 where no variance gains anything.
std::pair<double, double> best_variance_and_gain(const DenseMatrix& precision,
                                                 std::span<const double> linear) {
  const Eigensystem system(precision);
  const auto along = product(transposed(system.vectors), linear);
  double best = 0, best_gain = 0;
  for (int step = -32; step <= 4; ++step) {
    const double variance = std::pow(10, step / 4.0);
    double gain = 0;
    for (std::size_t k = 0; k < along.size(); ++k) {
      const double factor = 1 + std::max(system.values[k], 0.0) * variance;
      gain += (along[k] * along[k] * variance / factor - std::log(factor)) / 2;
    }
    if (gain > best_gain) {
      best = variance;
      best_gain = gain;
    }
  }
  return {best, best_gain};
}

}  // namespace

/// The posterior of the coefficients that are not held at 0.
struct SparsePrior::Posterior {
  std::vector<std::size_t> indices;
  Cholesky precision;
  std::vector<double> linear;
};

SparsePrior::SparsePrior(std::span<const std::vector<std::size_t>> groups)
    : groups_(groups), variances_(groups.size()) {
  variances_.front() = 1;
}

SparsePrior::Posterior SparsePrior::posterior(const DenseMatrix& precision,
                                              std::span<const double> linear) const {
  std::vector<std::size_t> indices;
  std::vector<double> variances;
  for (std::size_t g = 0; g < groups_.size(); ++g) {
    if (variances_[g] == 0) continue;
    indices.insert(indices.end(), groups_[g].begin(), groups_[g].end());
    variances.resize(indices.size(), variances_[g]);
  }
  auto own = precision.part(indices);
  for (std::size_t i = 0; i < own.rows; ++i) own(i, i) += 1 / variances[i];
  return {indices, Cholesky(std::move(own)), entries_at(linear, indices)};
}

std::vector<double> SparsePrior::adapt(const DenseMatrix& precision, std::span<const double> linear,
                                       std::span<const double> thresholds) {
  std::vector<double> gains(groups_.size());
  auto others = posterior(precision, linear);
  for (std::size_t g = 1; g < groups_.size(); ++g) {
    const auto& group = groups_[g];
    if (std::exchange(variances_[g], 0) > 0) others = posterior(precision, linear);
    // What the data say of this group once the others are integrated out: a Schur complement.
    DenseMatrix cross(others.indices.size(), group.size());
    for (std::size_t i = 0; i < cross.rows; ++i) {
      for (std::size_t j = 0; j < cross.columns; ++j) {
        cross(i, j) = precision(others.indices[i], group[j]);
      }
    }
    cross = others.precision.whiten(std::move(cross));
    auto own = precision.part(group);
    own.values = minus(own.values, gram(cross).values);
    const auto explained = product(transposed(cross), others.precision.whiten(others.linear));
    const auto [variance, gain] =
        best_variance_and_gain(own, minus(entries_at(linear, group), explained));
    gains[g] = gain;
    if (gain > thresholds[g]) {
      variances_[g] = variance;
      others = posterior(precision, linear);
    }
  }
  return gains;
}

std::vector<double> SparsePrior::posterior_mean(const DenseMatrix& precision,
                                                std::span<const double> linear) const {
  const auto active = posterior(precision, linear);
  const auto solved = active.precision.solve(active.linear);
  std::vector<double> mean(linear.size());
  for (std::size_t i = 0; i < solved.size(); ++i) mean[active.indices[i]] = solved[i];
  return mean;
}

void SparsePrior::zero_dropped(std::span<double> coefficients) const {
  for (std::size_t g = 0; g < groups_.size(); ++g) {
    if (variances_[g] > 0) continue;
    for (const auto i : groups_[g]) coefficients[i] = 0;
  }
}

double SparsePrior::log_density(std::span<const double> coefficients) const {
  double sum = 0;
  for (std::size_t g = 0; g < groups_.size(); ++g) {
    if (variances_[g] == 0) continue;
    for (const auto i : groups_[g]) sum -= coefficients[i] * coefficients[i] / (2 * variances_[g]);
  }
  return sum;
}

}  // namespace unsmear
