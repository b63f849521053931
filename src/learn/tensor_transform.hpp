#pragma once

#include <ATen/core/Tensor.h>

#include "unsmear/spec/layout.hpp"

namespace unsmear {

struct Transformed {
  at::Tensor values;
  at::Tensor log_slopes;  ///< log |d latent / d data| of each value.
};

/// A `Transform` in plain tensor operations. Values are (events, moved) and parameters (events,
/// parameter, moved).
Transformed run_transform(const Transform& t, const at::Tensor& parameters, bool inverse,
                          at::Tensor values);

}  // namespace unsmear
