#include "unsmear/gpu/device.cuh"
#include "unsmear/gpu/gpu.hpp"

namespace unsmear::gpu {
namespace {

// A thread takes one event. All threads read the same other event at once, from the cache.
__global__ void sum_over_pairs(PairSums pairs) {
  const std::size_t i = std::size_t{threads} * block_index() + thread_index();
  if (i >= pairs.events) return;
  float sums[PairSums::count]{};
  for (std::size_t j = 0; j < pairs.events; ++j) {
    const float share = pairs.shares[j];
    if (share == 0) continue;
    const float gap = pairs.x[i] - pairs.x[j], sign = gap == 0 ? 0 : copysignf(1, gap);
    float square = 0;
    for (std::size_t k = 0; k < pairs.width; ++k) {
      const float part = pairs.y[i * pairs.width + k] - pairs.y[j * pairs.width + k];
      square += part * part;
    }
    const float a = fabsf(gap) - pairs.offsets[2 * i] - pairs.offsets[2 * j],
                b = sqrtf(square) - pairs.offsets[2 * i + 1] - pairs.offsets[2 * j + 1];
    const float terms[PairSums::count]{a, b, a * b, a * a, b * b, sign * a, sign * b};
    for (int k = 0; k < PairSums::count; ++k) sums[k] += share * terms[k];
  }
  for (int k = 0; k < PairSums::count; ++k) pairs.sums[i * PairSums::count + k] = sums[k];
}

}  // namespace

void PairSums::enqueue(void* stream) const {
  Launch{events / threads + 1, stream}(sum_over_pairs, *this);
}

}  // namespace unsmear::gpu
