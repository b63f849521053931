#include "unsmear/gpu/device.cuh"
#include "unsmear/gpu/gpu.hpp"
#include "unsmear/gpu/one_lane.cuh"
#include "unsmear/kernels/elementwise.hpp"

namespace unsmear::gpu {
namespace {

__global__ void draw_pairs(Random random, const std::int64_t* key, float* normals,
                           std::size_t count) {
  const std::size_t pairs = (count + 1) / 2,
                    pair = std::size_t{threads} * block_index() + thread_index();
  if (pair >= pairs) return;
  Random own = random.keyed(*key);
  own.skip(pair);
  float first = 0, second = 0;
  to_uniforms(own.bits(), first, second);
  to_normals(&first, &second);
  normals[pair] = first;
  if (pairs + pair < count) normals[pairs + pair] = second;
}

}  // namespace

void draw_normal(Random random, const std::int64_t* key, float* normals, std::size_t count,
                 void* stream) {
  Launch{count / (2 * threads) + 1, stream}(draw_pairs, random, key, normals, count);
}

}  // namespace unsmear::gpu
