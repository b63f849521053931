#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <functional>
#include <span>

#include "unsmear/learn/fit.hpp"

namespace unsmear {

/// The mean loss of some rows of a data set, as a function of the flat parameters.
using Objective =
    std::function<at::Tensor(const at::Tensor& parameters, std::span<const std::int64_t> rows)>;

/// `options.start`, and where that ends, weights with the variance 1 / inputs and zero biases.
std::vector<float> starting_parameters(const MlpLayout& layers, const FitOptions& options);

/// Makes the blocks that `options.start` lacks the identity, which already has the right marginals.
void start_as_identity(const FlowLayout& layout, const FitOptions& options,
                       std::span<float> parameters);

// The layouts and arrays must outlive the objectives.

/// −log p(points | conditions) on the CPU, as one autograd function over the fused kernels.
Objective fused_flow_objective(const FlowLayout& layout, std::span<const float> points,
                               std::span<const float> conditions);

/// The same in plain tensor operations, on any device. `dropout` applies where a gradient is taken.
Objective tensor_flow_objective(const FlowLayout& layout, std::span<const float> points,
                                std::span<const float> conditions, at::Device device,
                                double dropout = 0, std::span<const SetLayout> sets = {});

/// The fused one where it has all that the flow needs.
Objective flow_objective(const FlowLayout& layout, std::span<const float> points,
                         std::span<const float> conditions, const FitOptions& options,
                         std::span<const SetLayout> sets = {});

Objective regression_objective(const MlpLayout& layout, std::span<const float> inputs,
                               std::span<const float> targets, at::Device device);

Objective classifier_objective(const MlpLayout& layout, std::span<const float> inputs,
                               std::span<const float> labels, at::Device device);

/// Its rows are the sets.
Objective choice_objective(const MlpLayout& layout, const Choices& choices, at::Device device);

}  // namespace unsmear
