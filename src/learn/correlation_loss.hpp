#pragma once

#include <ATen/core/Tensor.h>

// `squared_distance_correlation` between `scores` and the rows of `targets`, with a gradient for
// the former. The events' `shares` sum to 1, or are all 0.

namespace unsmear {

/// By the kernel, which needs little memory but makes a GPU wait.
at::Tensor correlation_on_cpu(const at::Tensor& scores, const at::Tensor& targets,
                              const at::Tensor& shares);

/// From the matrices of all distances, on the tensors' device.
at::Tensor correlation_of_pairs(const at::Tensor& scores, const at::Tensor& targets,
                                const at::Tensor& shares);

}  // namespace unsmear
