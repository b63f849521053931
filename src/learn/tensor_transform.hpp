#pragma once

#include <ATen/core/Tensor.h>

#include "unsmear/spec/layout.hpp"

namespace unsmear {

/// A `Transform` in plain tensor operations. Values are (events, moved) and parameters (events,
/// parameter, moved). Returns the mapped values, and adds each event's log |d latent / d data| to
/// `log_slope`.
at::Tensor run_transform(const Transform& t, const at::Tensor& parameters, bool inverse,
                         at::Tensor values, at::Tensor& log_slope);

}  // namespace unsmear
