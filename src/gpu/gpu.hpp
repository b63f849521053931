#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "unsmear/base/random.hpp"
#include "unsmear/nn/accelerator.hpp"

// The fused kernels for NVIDIA's GPUs. Neither CUDA's types nor LibTorch's appear here. A device is
// a GPU's number, and a stream is a cudaStream_t. A call makes its device the calling thread's.

namespace unsmear::gpu {

/// Throws InputError unless this build and this machine have the device.
std::unique_ptr<Accelerator> open(int device);

/// A flow's negative log-likelihoods and the gradient of their mean, in three kernels. The flow
/// has no PReLU, and its blocks do not mix.
class FlowGradient {
 public:
  /// All of these lie on the device.
  struct Arrays {
    const float* parameters;
    const float* points;
    const float* conditions;
    const std::int64_t* rows;  ///< The batch's rows in those two tables.
    std::size_t count;
    float* workspace;
    float* losses;    ///< One for each of the rows.
    float* gradient;  ///< Null if no gradient is wanted.
    /// Unless null, conditions that an encoder has made, with a row for each of `rows`, and room
    /// for their gradient.
    const float* context;
    float* context_gradient;
  };

  /// Returns null where the layers are too wide for the device's shared memory.
  static std::unique_ptr<FlowGradient> of(const FlowLayout& layout, int device);
  virtual ~FlowGradient() = default;

  [[nodiscard]] virtual std::size_t workspace_size(std::size_t count, bool differentiate) const = 0;
  /// Returns without waiting. The sums have a fixed order, so the result repeats exactly.
  virtual void enqueue(const Arrays& arrays, void* stream) const = 0;
};

/// For each event i, the sums over all j, with their `shares`, of a, b, a b, a², b², s a and s b.
/// Here a = |xᵢ − xⱼ| and b = |yᵢ − yⱼ|, each less both events' offsets, and s is the sign of xᵢ −
/// xⱼ. The arrays lie on the device, with a row for each event.
struct PairSums {
  static constexpr int count = 7;

  std::size_t events, width;  ///< The width is that of y.
  const float *x, *y, *shares;
  const float* offsets;  ///< One for a, and one for b.
  float* sums;

  void enqueue(void* stream) const;
};

/// Enqueues what the runtime's `draw_normal` does for the one stream `random.keyed(*key)`. `key`
/// and `normals` lie on the device.
void draw_normal(Random random, const std::int64_t* key, float* normals, std::size_t count,
                 void* stream);

}  // namespace unsmear::gpu
