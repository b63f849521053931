#pragma once

#include <cstddef>

#include "unsmear/kernels/layers.hpp"

// The fused maps of `Transform`, on `count` values at once. Parameter j of value i is
// parameters[j × stride + i]. Whole vectors are read and written, so leave room up to the next
// multiple of `lanes`.

namespace unsmear {

enum class Direction { to_latent, to_data };

/// Returns the standard normal's log density, whose sum over the coordinates is the latent log
/// density.
constexpr float log_normal(float z) {
  constexpr float log_root_two_pi = 0.918938533F;
  return -0.5F * z * z - log_root_two_pi;
}

/// Maps `values` in place. Unless it is null, writes log |d latent / d data| to `log_dets`.
void transform_values(const Transform& transform, Direction direction, const float* parameters,
                      std::size_t stride, float* values, float* log_dets, std::size_t count);

/// Back-propagates through the map towards the latent space. `gradients` holds ∂L/∂output and
/// becomes ∂L/∂input, and the parameters are replaced by ∂L/∂parameter.
void transform_backward(const Transform& transform, float* parameters, std::size_t stride,
                        const float* inputs, float* gradients, const float* log_det_gradients,
                        std::size_t count);

}  // namespace unsmear
