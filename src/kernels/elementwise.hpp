#pragma once

#include <cstddef>
#include <cstdint>

#include "unsmear/spec/network.hpp"

// Every `count` here is a multiple of `lanes`.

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

/// Returns the name of the SIMD target that the kernels run on, such as "AVX2".
const char* simd_target();

}  // namespace unsmear
