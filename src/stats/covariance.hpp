#pragma once

#include <span>
#include <vector>

#include "unsmear/stats/matrix.hpp"

namespace unsmear {

/// The unbiased estimate from at least two replicas of a vector.
DenseMatrix covariance_of(std::span<const std::vector<double>> replicas);

/// The mean of s sᵀ over at least one shift s.
DenseMatrix mean_square_of(std::span<const std::vector<double>> shifts);

/// The roots of the diagonal.
std::vector<double> errors_of(const DenseMatrix& covariance);

/// 0 where a variance is.
DenseMatrix correlation_of(DenseMatrix covariance);

struct CovarianceTest {
  double chi2 = 0;
  std::size_t bins = 0;
  double p_value = 1;
};

/// χ² = dᵀ C⁻¹ d. Where C comes from n replicas, its inverse is too large, and χ² follows
/// Hotelling's T² with n − 1 degrees of freedom. Needs more replicas than bins.
CovarianceTest test_difference(std::span<const double> difference, DenseMatrix covariance,
                               std::size_t replicas);

}  // namespace unsmear
