#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "unsmear/base/json_fwd.hpp"

namespace unsmear {

class Setting;
struct TensorFile;

/// The linear map z = W (x − mean), which gives a sample unit covariance.
struct Whitening {
  std::vector<double> mean;     ///< Empty if nothing is whitened.
  std::vector<double> matrix;   ///< W, row after row.
  std::vector<double> inverse;  ///< W⁻¹.
  double log_determinant = 0;   ///< log |det W|.

  [[nodiscard]] std::size_t size() const { return mean.size(); }

  void whiten(const double* x, float* z) const;
  void colour(const float* z, double* x) const;

  Json store(const std::string& name, TensorFile& file) const;
  static Whitening restore(const Setting& json, const std::string& name, const TensorFile& file,
                           std::size_t size);
};

}  // namespace unsmear
