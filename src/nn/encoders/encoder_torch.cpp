// The encoders in tensor operations, for their training. The layer `train` compiles this file.

#include <ATen/ops/cat.h>

#include "unsmear/nn/encoders/set_encoder.hpp"
#include "unsmear/train/tensor_networks.hpp"

namespace unsmear {
namespace {

at::Tensor run_encoder(const Encoder& encoder, const at::Tensor& parameters,
                       const at::Tensor& inputs) {
  const auto& layout = dynamic_cast<const SetEncoder&>(encoder).layout();
  const auto members = inputs.reshape({-1, static_cast<std::int64_t>(layout.front().inputs)});
  return run_mlp(layout, parameters, members)
      .mul(members.ne(0).any(1, true))
      .view({inputs.size(0), -1, static_cast<std::int64_t>(encoder.outputs())})
      .sum(1);
}

}  // namespace

at::Tensor run_encoders(const Encoders& encoders, const at::Tensor& parameters,
                        const at::Tensor& conditions) {
  if (encoders.empty()) return conditions;
  std::vector<std::int64_t> widths{
      static_cast<std::int64_t>(plain_width(encoders, conditions.size(1)))},
      sizes{parameters.size(0)};
  for (const auto& encoder : encoders) {
    widths.push_back(static_cast<std::int64_t>(encoder->inputs()));
    sizes.push_back(std::ssize(encoder->parameters()));
    sizes.front() -= sizes.back();
  }
  auto parts = conditions.split_with_sizes(widths, 1);
  const auto own = parameters.split_with_sizes(sizes);
  for (std::size_t i = 1; i < parts.size(); ++i)
    parts[i] = run_encoder(*encoders[i - 1], own[i], parts[i]);
  return at::cat(parts, 1);
}

}  // namespace unsmear
