#pragma once

#include <ATen/core/Tensor.h>

// Both return `squared_distance_correlation` between `scores` and the rows of `targets`, with a
// gradient for the scores. The events' `shares` sum to 1, or are all 0.

namespace unsmear {

at::Tensor correlation_on_cpu(const at::Tensor& scores, const at::Tensor& targets,
                              const at::Tensor& shares);

/// Sums over all pairs, without waiting for the device.
at::Tensor correlation_on_gpu(const at::Tensor& scores, const at::Tensor& targets,
                              const at::Tensor& shares);

}  // namespace unsmear
