#pragma once

#include <cstddef>
#include <vector>

namespace unsmear {

/// The linear map z = W (x − mean), which gives a sample unit covariance.
struct Whitening {
  std::vector<double> mean;     ///< Empty for no map.
  std::vector<double> matrix;   ///< W, row after row.
  std::vector<double> inverse;  ///< W⁻¹.
  double log_determinant = 0;   ///< log |det W|.

  [[nodiscard]] std::size_t size() const { return mean.size(); }

  void whiten(const double* x, float* z) const {
    for (std::size_t i = 0; i < size(); ++i) {
      double sum = 0;
      for (std::size_t j = 0; j < size(); ++j) sum += matrix[i * size() + j] * (x[j] - mean[j]);
      z[i] = static_cast<float>(sum);
    }
  }

  void colour(const float* z, double* x) const {
    for (std::size_t i = 0; i < size(); ++i) {
      x[i] = mean[i];
      for (std::size_t j = 0; j < size(); ++j) x[i] += inverse[i * size() + j] * z[j];
    }
  }
};

}  // namespace unsmear
