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

Leverage::Leverage(const Cholesky& covariance) : size_(covariance.factor().rows) {
  const auto whitening = covariance.whitening();
  whitening_.assign(whitening.values.begin(), whitening.values.end());
}

std::array<float, lanes> Leverage::operator()(const float* batch) const {
  std::array<float, lanes> leverages{};
  up_to({&size_, 1}, batch, leverages.data());
  return leverages;
}

void Leverage::up_to(std::span<const std::size_t> ends, const float* batch,
                     float* leverages) const {
  constexpr std::size_t band = 24;
  thread_local Floats buffer;
  float* const white = at_least(buffer, size_ * lanes);
  for (std::size_t first = 0; first < size_; first += band) {
    const std::size_t end = std::min(first + band, size_);
    multiply_simd_batch({&whitening_[first * size_], end - first, end, size_}, batch, {},
                        white + first * lanes);
  }
  std::array<float, lanes> sums{};
  for (std::size_t first = 0; const std::size_t end : ends) {
    const auto more = lane_products(white + first * lanes, white + first * lanes, end - first);
    for (std::size_t lane = 0; lane < lanes; ++lane)
      *leverages++ = std::min(sums[lane] += more[lane], 1.0F);
    first = end;
  }
}

}  // namespace unsmear
