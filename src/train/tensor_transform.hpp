#pragma once

#include <ATen/core/Tensor.h>

#include "unsmear/nn/flow_layout.hpp"

namespace unsmear {

struct Transformed {
  at::Tensor values;
  at::Tensor log_dets;  ///< log |d latent / d data| of each value.
};

/// Applies a `Transform` in plain tensor operations. Values are (events, moved) and parameters
/// (events, parameter, moved).
Transformed run_transform(const Transform& t, const at::Tensor& parameters, bool inverse,
                          at::Tensor values);

}  // namespace unsmear
