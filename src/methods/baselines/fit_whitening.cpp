#include <algorithm>
#include <cmath>

#include "unsmear/base/errors.hpp"
#include "unsmear/baselines/baselines.hpp"
#include "unsmear/stats/arrays.hpp"
#include "unsmear/stats/covariance.hpp"

namespace unsmear {
namespace {

/// The correlations decide, as the values may have any units. Rounding to float32 leaves 1e-14.
bool is_singular(const DenseMatrix& covariance) {
  return !std::isfinite(sum_of(covariance.values)) ||
         Eigensystem(correlation_of(covariance)).values.front() < 1e-11;
}

}  // namespace

Whitening fit_whitening(std::span<const double> rows, std::size_t size, WhiteningKind kind) {
  const std::size_t count = rows.size() / size;
  Whitening result{std::vector<double>(size), std::vector<double>(size * size),
                   std::vector<double>(size * size)};
  for (std::size_t i = 0; i < rows.size(); ++i) result.mean[i % size] += rows[i];
  for (double& mean : result.mean) mean /= static_cast<double>(count);
  DenseMatrix centred(count, size);
  for (std::size_t i = 0; i < rows.size(); ++i) centred.values[i] = rows[i] - result.mean[i % size];

  DenseMatrix covariance = gram(centred);
  for (double& value : covariance.values) value /= std::max(static_cast<double>(count) - 1, 1.0);

  if (is_singular(covariance)) {
    throw InputError(
        "the Cartesian coordinates cannot be whitened, as one of them is constant or follows from "
        "the others; leave it out of the card");
  }
  if (kind == WhiteningKind::none) {
    for (std::size_t i = 0; i < size * size; ++i) covariance.values[i] *= i / size == i % size;
  }

  // Direction k, of variance λ and eigenvector u, adds b uᵀ / √λ to W. PCA takes for b the axis of
  // its rank from the widest, and the others take u itself.
  const auto [variances, basis] = Eigensystem(covariance);
  for (std::size_t k = 0; k < size; ++k) {
    const double width = std::sqrt(variances[k]);
    result.log_determinant -= std::log(width);
    for (std::size_t i = 0; i < size; ++i) {
      const double back = kind == WhiteningKind::pca ? i + k + 1 == size : basis(i, k);
      for (std::size_t j = 0; j < size; ++j) {
        result.matrix[i * size + j] += back * basis(j, k) / width;
        result.inverse[j * size + i] += back * basis(j, k) * width;
      }
    }
  }
  return result;
}

}  // namespace unsmear
