#include "unsmear/stats/covariance.hpp"

#include <cmath>
#include <unsupported/Eigen/SpecialFunctions>

namespace unsmear {

DenseMatrix mean_square_of(std::span<const std::vector<double>> shifts) {
  DenseMatrix rows(shifts.size(), shifts[0].size());
  for (std::size_t r = 0; r < rows.rows; ++r) {
    for (std::size_t i = 0; i < rows.columns; ++i) {
      rows(r, i) = shifts[r][i] / std::sqrt(static_cast<double>(rows.rows));
    }
  }
  return gram(rows);
}

DenseMatrix covariance_of(std::span<const std::vector<double>> replicas) {
  const auto count = static_cast<double>(replicas.size());
  std::vector shifts(replicas.begin(), replicas.end());
  for (std::size_t i = 0; i < replicas[0].size(); ++i) {
    double mean = 0;
    for (const auto& replica : replicas) mean += replica[i] / count;
    for (auto& shift : shifts) shift[i] = (shift[i] - mean) * std::sqrt(count / (count - 1));
  }
  return mean_square_of(shifts);
}

std::vector<double> errors_of(const DenseMatrix& covariance) {
  std::vector<double> errors(covariance.rows);
  for (std::size_t i = 0; i < errors.size(); ++i) errors[i] = std::sqrt(covariance(i, i));
  return errors;
}

DenseMatrix correlation_of(DenseMatrix covariance) {
  const auto errors = errors_of(covariance);
  for (std::size_t i = 0; i < errors.size(); ++i) {
    for (std::size_t j = 0; j < errors.size(); ++j) {
      const double scale = errors[i] * errors[j];
      covariance(i, j) = scale > 0 ? covariance(i, j) / scale : 0;
    }
  }
  return covariance;
}

double chi2_p_value(double chi2, int degrees_of_freedom) {
  if (degrees_of_freedom < 1 || chi2 <= 0) return 1;
  return Eigen::numext::igammac(degrees_of_freedom / 2.0, chi2 / 2);
}

CovarianceTest test_difference(std::span<const double> difference, DenseMatrix covariance,
                               std::size_t replicas) {
  // A direction without any variance makes χ² huge, unless the difference vanishes there too.
  for (std::size_t i = 0; i < covariance.rows; ++i)
    covariance(i, i) += 1e-9 * covariance(i, i) + 1e-200;
  const auto pulls =
      Cholesky(std::move(covariance)).whiten(std::vector(difference.begin(), difference.end()));
  const double chi2 = dot(pulls, pulls);
  const auto bins = static_cast<double>(pulls.size()), freedom = static_cast<double>(replicas - 1);
  return {chi2, pulls.size(),
          Eigen::numext::betainc((freedom - bins + 1) / 2, bins / 2, freedom / (freedom + chi2))};
}

}  // namespace unsmear
