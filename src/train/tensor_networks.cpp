#include "unsmear/train/tensor_networks.hpp"

#include <ATen/TensorOperators.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/linear.h>
#include <ATen/ops/silu.h>
#include <ATen/ops/softplus.h>

#include "unsmear/base/normal.hpp"
#include "unsmear/gpu/gpu.hpp"
#include "unsmear/nn/networks.hpp"
#include "unsmear/train/cuda_graph.hpp"

namespace unsmear {

using at::Tensor;

Tensor view_of(std::span<const float> values) {
  return at::from_blob(const_cast<float*>(values.data()), {std::ssize(values)}, at::kFloat);
}

std::vector<float> to_vector(const Tensor& tensor) {
  const auto flat = tensor.detach().to(at::kCPU, at::kFloat).contiguous();
  return {flat.const_data_ptr<float>(), flat.const_data_ptr<float>() + flat.numel()};
}

Tensor table(std::span<const float> values, std::size_t rows, std::size_t width,
             at::Device device) {
  return view_of(values)
      .view({static_cast<std::int64_t>(rows), static_cast<std::int64_t>(width)})
      .to(device);
}

Tensor indices(std::span<const std::int64_t> rows, at::Device device) {
  return at::from_blob(const_cast<std::int64_t*>(rows.data()), {std::ssize(rows)}, at::kLong)
      .to(device);
}

Tensor keyed_normals(Random random, const Tensor& key, std::int64_t count) {
  auto normals = key.new_empty({count}, at::kFloat);
  if (key.is_cpu()) {
    Random stream = random.keyed(key.item<std::int64_t>());
    draw_normal({&stream, 1}, {normals.data_ptr<float>(), static_cast<std::size_t>(count)});
  } else {
    gpu::draw_normal(random, key.const_data_ptr<std::int64_t>(), normals.data_ptr<float>(), count,
                     current_stream(key.device()));
  }
  return normals;
}

Tensor run_layers(const MlpLayout& layers, const Tensor* tensors, Tensor values,
                  const Dropout& dropout) {
  const bool is_one = values.dim() == 2;
  for (const auto& layer : layers) {
    const auto outputs = static_cast<std::int64_t>(layer.outputs);
    const bool has_slopes = layer.activation == Activation::prelu;
    const auto rest = is_one ? tensors[1] : tensors[1].view({values.size(0), 1, -1});
    const auto bias = has_slopes ? rest.narrow(-1, 0, outputs) : rest;
    values = is_one ? at::linear(values, tensors[0].view({outputs, values.size(1)}), bias)
                    : bias.baddbmm(values,
                                   tensors[0].view({values.size(0), outputs, -1}).transpose(1, 2));
    if (has_slopes) values = values.where(values > 0, values * rest.narrow(-1, outputs, outputs));
    if (layer.activation == Activation::relu) values = values.relu();
    if (layer.activation == Activation::silu) values = at::silu(values);
    if (layer.activation == Activation::leaky_relu)
      values = values.where(values > 0, values * leak);
    if (layer.activation == Activation::sigmoid) values = values.sigmoid();
    if (layer.activation == Activation::softplus) values = at::softplus(values);
    if (dropout.rate > 0 && &layer != &layers.back()) {
      const auto normals =
          keyed_normals(dropout.random.keyed(layer.offset), dropout.key, values.numel());
      values = values * (normals.view(values.sizes()) >= normal_quantile(dropout.rate)) /
               (1 - dropout.rate);
    }
    tensors += 2;
  }
  return values;
}

Tensor run_mlp(const MlpLayout& layers, const Tensor& parameters, const Tensor& inputs) {
  // One split costs one copy in the backward pass, where a slice for each tensor would cost a whole
  // array of zeros each.
  std::vector<std::int64_t> sizes;
  for (const auto& layer : layers) {
    sizes.push_back(static_cast<std::int64_t>(layer.inputs * layer.outputs));
    sizes.push_back(static_cast<std::int64_t>(layer.end() - layer.bias_offset()));
  }
  return run_layers(layers, parameters.split_with_sizes(sizes).data(), inputs);
}

}  // namespace unsmear
