#pragma once

#include <cstddef>

#include "unsmear/spec/network.hpp"

// Every `count` here is a multiple of `lanes`.

namespace unsmear {

/// Applies the activation in place. All but ReLU also write their derivative to `slopes`, if not
/// null. A PReLU has parameters, and is left to the caller.
void activate(Activation activation, float* values, std::size_t count, float* slopes = nullptr);

/// Replaces the outputs of `activate` in `values` by `delta` times the activation's derivative.
void activate_backward(Activation activation, const float* delta, const float* slopes,
                       float* values, std::size_t count);

/// Turns pairs of uniform numbers in (0, 1] into pairs of standard normal ones, in place.
void box_muller(float* first, float* second, std::size_t count);

/// The name of the SIMD target that the kernels run on, such as "AVX2".
const char* simd_target();

}  // namespace unsmear
