#pragma once

#include <ATen/core/Generator.h>
#include <ATen/core/Tensor.h>

#include <span>
#include <vector>

#include "unsmear/kernels/transform.hpp"

// The networks in plain tensor operations, in any precision and on any device. They are the path
// of the GPU, and what the fused kernels are tested against.

namespace unsmear {

/// A CPU tensor that looks at `values` without owning them. Do not write to it.
at::Tensor view_of(std::span<const float> values);

std::vector<float> to_vector(const at::Tensor& tensor);

/// An array as a matrix on the device. On the CPU these are views too.
at::Tensor table(std::span<const float> values, std::size_t rows, std::size_t width,
                 at::Device device);
at::Tensor indices(std::span<const std::int64_t> rows, at::Device device);

/// Random numbers on the CPU that depend on the batch alone, so that a resumed training repeats
/// them.
at::Generator generator_for(std::span<const std::int64_t> rows);

/// Zeroes a share of the hidden units, and scales the others up so that their mean stays.
struct Dropout {
  double rate = 0;
  at::Generator generator;
};

at::Tensor run_mlp(const MlpLayout& layers, const at::Tensor& parameters, const at::Tensor& inputs);

struct Mapped {
  at::Tensor points;
  at::Tensor log_density;  ///< Of the point in data space, whichever way the map went.
};

Mapped run_flow(const FlowLayout& flow, const at::Tensor& parameters, Direction direction,
                const at::Tensor& points, const at::Tensor& conditions,
                const Dropout& dropout = {});

}  // namespace unsmear
