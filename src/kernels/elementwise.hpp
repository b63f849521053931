#pragma once

#include <cstddef>
#include <cstdint>

#include "unsmear/kernels/layers.hpp"

// Activations, normal numbers and the maps of `Transform`, on `count` values at once. Whole vectors
// are read and written, so leave room up to the next multiple of `lanes`.

namespace unsmear {

/// Applies the activation in place. All but ReLU also write their derivative to `slopes`, if not
/// null. A PReLU has parameters, and is left to the caller.
void activate(Activation activation, float* values, std::size_t count, float* slopes = nullptr);

/// Replaces the outputs of `activate` in `values` by `delta` times the activation's derivative.
void activate_backward(Activation activation, const float* delta, const float* slopes,
                       float* values, std::size_t count);

/// Parts random bits into the two numbers that `box_muller` takes. 40 bits for the radius
/// reach 7.5σ.
constexpr void to_uniforms(std::uint64_t bits, float& first, float& second) {
  first = static_cast<float>(static_cast<std::int64_t>(bits >> 24) + 1) * 0x1p-40F;
  second = static_cast<float>(static_cast<std::int32_t>(bits & 0xffffff)) * 0x1p-24F;
}

/// Turns pairs of uniform numbers in (0, 1] into pairs of standard normal ones, in place.
void box_muller(float* first, float* second, std::size_t count);

/// Maps `values` in place, where parameter j of value i is parameters[j × stride + i]. Unless it is
/// null, writes log |d latent / d data| to `log_dets`.
void transform_values(const Transform& transform, Direction direction, const float* parameters,
                      std::size_t stride, float* values, float* log_dets, std::size_t count);

/// Back-propagates through the map towards the latent space. `gradients` holds ∂L/∂output and
/// becomes ∂L/∂input, and the parameters are replaced by ∂L/∂parameter.
void transform_backward(const Transform& transform, float* parameters, std::size_t stride,
                        const float* inputs, float* gradients, const float* log_det_gradients,
                        std::size_t count);

/// Returns the name of the SIMD target that the kernels run on, such as "AVX2".
const char* simd_target();

}  // namespace unsmear
