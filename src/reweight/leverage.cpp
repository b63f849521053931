#include "unsmear/reweight/leverage.hpp"

#include <algorithm>

#include "unsmear/kernels/dense.hpp"

namespace unsmear {

std::array<float, lanes> lane_products(const float* a, const float* b, std::size_t rows) {
  std::array<float, lanes> sums{};
  for (std::size_t i = 0; i < rows * lanes; i += lanes) {
#pragma omp simd
    for (std::size_t lane = 0; lane < lanes; ++lane) sums[lane] += a[i + lane] * b[i + lane];
  }
  return sums;
}

Leverage::Leverage(const DenseMatrix& matrix)
    : size_(matrix.rows), triangle_(matrix.values.size()) {
  for (std::size_t i = 0; i < size_; ++i) {
    for (std::size_t j = 0; j <= i; ++j)
      triangle_[i * size_ + j] = static_cast<float>((i == j ? 1 : 2) * matrix(i, j));
  }
}

std::array<float, lanes> Leverage::operator()(const float* panel) const {
  constexpr std::size_t band = 24;
  thread_local Floats buffer;
  float* const weighed = at_least(buffer, size_ * lanes);
  for (std::size_t first = 0; first < size_; first += band) {
    const std::size_t end = std::min(first + band, size_);
    multiply_panel({&triangle_[first * size_], end - first, end, size_}, panel, {},
                   weighed + first * lanes);
  }
  auto leverages = lane_products(panel, weighed, size_);
  for (float& leverage : leverages) leverage = std::clamp(leverage, 0.0F, 1.0F);
  return leverages;
}

}  // namespace unsmear
