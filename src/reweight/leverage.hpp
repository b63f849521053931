#pragma once

#include <algorithm>
#include <array>
#include <span>
#include <vector>

#include "unsmear/kernels/simd_batch.hpp"
#include "unsmear/stats/matrix.hpp"

namespace unsmear {

/// Returns the sum over the rows of a × b, for each lane of two SIMD batches.
std::array<float, lanes> lane_products(const float* a, const float* b, std::size_t rows);

/// Returns 1 / (1 − h), which turns C⁻¹ s into what it would be if the event were left out of C. An
/// event that carries a sum nearly alone has no others to be judged by, so the factor is bounded.
inline double left_out_factor(double leverage) { return 1 / (1 - std::min(leverage, 0.95)); }

/// An event's leverage h = sᵀ A⁻¹ s, where s is its part in the sums and A is about their
/// covariance. It lies between 0 and 1, and is near 1 where the event carries a sum alone.
class Leverage {
 public:
  explicit Leverage(const Cholesky& covariance);

  /// Returns the leverage in each lane of a SIMD batch of s.
  std::array<float, lanes> operator()(const float* batch) const;
  /// Writes a row of `leverages` for each of the rising `ends`, as if there were no later sums.
  void up_to(std::span<const std::size_t> ends, const float* batch, float* leverages) const;

 private:
  std::size_t size_;
  std::vector<float> whitening_;
};

}  // namespace unsmear
