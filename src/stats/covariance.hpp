#pragma once

#include <span>
#include <vector>

#include "unsmear/stats/matrix.hpp"

namespace unsmear {

/// Returns the unbiased estimate of the covariance from at least two replicas of a vector.
DenseMatrix covariance_of(std::span<const std::vector<double>> replicas);

/// Returns the mean of s sᵀ over at least one shift s.
DenseMatrix mean_square_of(std::span<const std::vector<double>> shifts);

/// Returns the roots of the diagonal.
std::vector<double> errors_of(const DenseMatrix& covariance);

/// Returns the correlation coefficients, which are 0 where a variance is 0.
DenseMatrix correlation_of(DenseMatrix covariance);

/// Returns the probability of a χ² at least this large.
double chi2_p_value(double chi2, int degrees_of_freedom);

struct CovarianceTest {
  double chi2 = 0;
  std::size_t bins = 0;
  double p_value = 1;
};

/// Tests χ² = dᵀ C⁻¹ d. Where C comes from n replicas, its inverse is too large, and χ² follows
/// Hotelling's T² with n − 1 degrees of freedom. Needs more replicas than bins.
CovarianceTest test_difference(std::span<const double> difference, DenseMatrix covariance,
                               std::size_t replicas);

}  // namespace unsmear
