#pragma once

#include <ATen/core/Tensor.h>

#include <span>
#include <vector>

#include "unsmear/base/random.hpp"
#include "unsmear/nn/encoders/encoder.hpp"
#include "unsmear/nn/flow_layout.hpp"

// Arrays as tensors, and perceptrons in plain tensor operations, in any precision and on any
// device.

namespace unsmear {

/// Returns a CPU tensor that looks at `values` without owning them. Do not write to it.
at::Tensor view_of(std::span<const float> values);

std::vector<float> to_vector(const at::Tensor& tensor);

/// Returns an array as a matrix on the device. On the CPU these are views too.
at::Tensor table(std::span<const float> values, std::size_t rows, std::size_t width,
                 at::Device device);
at::Tensor indices(std::span<const std::int64_t> rows, at::Device device);

/// Returns the standard normal numbers of `random.keyed(key)`, made on the device of `key`, which
/// holds one integer. They are the same on every device.
at::Tensor keyed_normals(Random random, const at::Tensor& key, std::int64_t count);

/// Zeroes a share of the hidden units, and scales the others up so that their mean stays.
struct Dropout {
  double rate = 0;
  Random random{0};
  at::Tensor key;  ///< A key as `keyed_normals` takes it.
};

/// `tensors` holds for each layer its weights, and then its bias with any slopes. For values of
/// (networks, events, inputs) each tensor holds those of several networks with the same outputs,
/// one after the other.
at::Tensor run_layers(const MlpLayout& layers, const at::Tensor* tensors, at::Tensor values,
                      const Dropout& dropout = {});

at::Tensor run_mlp(const MlpLayout& layers, const at::Tensor& parameters, const at::Tensor& inputs);

/// Does what `encode_conditions` does. The encoders' parameters are the last of `parameters`.
at::Tensor run_encoders(const Encoders& encoders, const at::Tensor& parameters,
                        const at::Tensor& conditions);

}  // namespace unsmear
