#include "unsmear/train/tensor_flow.hpp"

#include <ATen/TensorOperators.h>
#include <ATen/core/grad_mode.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/constant_pad_nd.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "unsmear/train/trainer.hpp"

namespace unsmear {
namespace {

using at::Tensor;
using Blocks = std::span<const CouplingBlock>;

/// Returns the first blocks, as far as they are alike and none needs what an earlier one has moved.
Blocks first_pass(Blocks blocks) {
  const auto can_follow = [](const CouplingBlock& earlier, const CouplingBlock& block) {
    const auto needs = [&](std::size_t feature) {
      return std::ranges::count(block.kept, feature) + std::ranges::count(block.moved, feature) > 0;
    };
    const auto shape = [](const DenseLayer& layer) {
      return std::pair(layer.outputs, layer.activation);
    };
    return !earlier.mixes() && !block.mixes() && std::ranges::none_of(earlier.moved, needs) &&
           earlier.transform == block.transform &&
           std::ranges::equal(earlier.subnet, block.subnet, {}, shape, shape);
  };
  std::size_t count = 1;
  while (count < blocks.size() &&
         std::ranges::all_of(
             blocks.first(count),
             [&](const auto& earlier) { return can_follow(earlier, blocks[count]); })) {
    ++count;
  }
  return blocks.first(count);
}

/// Lists the parameters in the order of the tensors that `run_layers` takes.
struct TensorList {
  std::vector<std::int64_t> order, sizes;
  std::size_t closed = 0;

  void add(std::size_t first, std::size_t end) {
    for (std::size_t i = first; i < end; ++i) order.push_back(static_cast<std::int64_t>(i));
  }
  void close() {
    sizes.push_back(static_cast<std::int64_t>(order.size() - std::exchange(closed, order.size())));
  }

  void add_layer(const DenseLayer& layer) {
    add(layer.offset, layer.bias_offset());
    close();
    add(layer.bias_offset(), layer.end());
    close();
  }

  /// Every first layer gets a column for each of the coordinates `seen`.
  void add_pass(const FlowLayout& flow, Blocks blocks, std::span<const std::int64_t> seen) {
    for (std::size_t depth = 0; depth < blocks[0].subnet.size(); ++depth) {
      for (const auto& block : blocks) {
        const auto& layer = block.subnet[depth];
        for (std::size_t row = 0; row < layer.outputs; ++row) {
          const std::size_t first = layer.offset + row * layer.inputs;
          add(first, first + (depth == 0 ? flow.context() : layer.inputs));
          for (const std::size_t feature : seen.first(depth == 0 ? seen.size() : 0)) {
            const std::size_t kept = std::ranges::find(block.kept, feature) - block.kept.begin();
            const std::size_t own =
                kept < block.kept.size() ? first + flow.context() + kept : flow.parameters();
            add(own, own + 1);
          }
        }
      }
      close();
      for (const auto& block : blocks)
        add(block.subnet[depth].bias_offset(), block.subnet[depth].end());
      close();
    }
    if (blocks[0].global) add_layer(*blocks[0].global);
  }
};

/// Applies a block's global affine map, whose parameters are `global`, and its rotation.
Tensor run_mixing(const Tensor& global, const Tensor& rotation, bool inverse, Tensor values,
                  Tensor& log_det) {
  if (rotation.defined() && inverse) values = values.mm(rotation.type_as(values));
  if (global.defined()) {
    const auto parts = global.split(values.size(1));
    log_det = log_det + parts[0].sum();
    values = inverse ? (values - parts[1]) * (-parts[0]).exp() : values * parts[0].exp() + parts[1];
  }
  return rotation.defined() && !inverse ? values.mm(rotation.type_as(values).t()) : values;
}

}  // namespace

TensorFlow::TensorFlow(const FlowLayout& layout, Direction direction, at::Device device)
    : layout_(layout), inverse_(direction == Direction::to_data) {
  TensorList tensors;
  for (const auto& layer : layout.conditioner) tensors.add_layer(layer);
  for (Blocks left = layout.blocks; !left.empty();
       left = left.subspan(passes_.back().blocks.size())) {
    const Blocks blocks = inverse_ ? left.first(1) : first_pass(left);
    std::vector<std::int64_t> seen, moved;
    for (const auto& block : blocks) {
      moved.insert(moved.end(), block.moved.begin(), block.moved.end());
      for (const auto feature : block.kept) {
        if (std::ranges::count(seen, feature) == 0)
          seen.push_back(static_cast<std::int64_t>(feature));
      }
    }
    passes_.push_back({blocks, tensors.sizes.size(), indices(seen, device).clone(),
                       indices(moved, device).clone()});
    if (!blocks[0].rotation.empty()) {
      passes_.back().rotation = table(blocks[0].rotation, layout.features, layout.features, device);
    }
    tensors.add_pass(layout, blocks, seen);
  }
  if (inverse_) std::ranges::reverse(passes_);
  sizes_ = std::move(tensors.sizes);
  if (passes_.size() < layout.blocks.size()) order_ = indices(tensors.order, device).clone();
}

Tensor TensorFlow::couple(const Pass& pass, const Tensor* tensors, const Tensor& context,
                          const Tensor& points, const Dropout& dropout, Tensor& log_det) const {
  const auto& block = pass.blocks[0];
  const std::int64_t count = std::ssize(pass.blocks), events = points.size(0),
                     moved = std::ssize(block.moved);
  const auto inputs =
      pass.seen.numel() == 0 ? context : at::cat({context, points.index_select(1, pass.seen)}, 1);
  const auto outputs = run_layers(block.subnet, tensors,
                                  count == 1 ? inputs : inputs.expand({count, -1, -1}), dropout);
  // The transform sees the events of one block after those of the other.
  const auto values =
      points.index_select(1, pass.moved).view({events, count, moved}).transpose(0, 1);
  const auto [mapped, log_dets] =
      run_transform(block.transform, outputs.view({count * events, -1, moved}), inverse_,
                    values.reshape({-1, moved}));
  log_det = log_det + log_dets.view(values.sizes()).sum(at::IntArrayRef{0, 2});
  return points.index_copy(1, pass.moved, mapped.view(values.sizes()).transpose(0, 1).flatten(1));
}

Mapped TensorFlow::operator()(const Tensor& parameters, const Tensor& points,
                              const Tensor& conditions, const Dropout& dropout) const {
  const auto tensors =
      (order_.defined() ? at::constant_pad_nd(parameters, {0, 1}).index_select(0, order_)
                        : parameters)
          .split_with_sizes(sizes_);
  const auto context =
      layout_.conditioner.empty()
          ? conditions
          : at::cat(
                {conditions, run_layers(layout_.conditioner, tensors.data(), conditions, dropout)},
                1);
  auto mapped = points;
  auto log_det = points.new_zeros({points.size(0)});
  for (const auto& pass : passes_) {
    const auto& block = pass.blocks[0];
    const Tensor* own = &tensors[pass.first_tensor];
    const auto global = block.global ? own[2 * block.subnet.size() + 1] : Tensor();
    if (inverse_) mapped = run_mixing(global, pass.rotation, true, mapped, log_det);
    mapped = couple(pass, own, context, mapped, dropout, log_det);
    if (!inverse_) mapped = run_mixing(global, pass.rotation, false, mapped, log_det);
  }
  const auto& latent = inverse_ ? points : mapped;
  return {mapped, log_det - (latent * latent + std::log(2 * std::numbers::pi)).sum(1) / 2};
}

Objective tensor_flow_objective(const FlowLayout& layout, std::span<const float> points,
                                std::span<const float> conditions, const FitOptions& options,
                                const Encoders& encoders) {
  const at::Device device(options.device);
  const std::size_t events = points.size() / layout.features;
  return {
      [&layout, encoders, training = options.training,
       flow = TensorFlow(layout, Direction::to_latent, device),
       x = table(points, events, layout.features, device),
       c = table(conditions, events, conditions.size() / events, device)](const Tensor& parameters,
                                                                          const Rows& rows) {
        const Dropout dropout{at::GradMode::is_enabled() ? training.dropout : 0,
                              Random(training.seed).keyed(~20ULL), rows.step};
        return -flow(parameters.slice(0, 0, layout.parameters()), x.index_select(0, rows.indices),
                     run_encoders(encoders, parameters, c.index_select(0, rows.indices)), dropout)
                    .log_density.mean();
      },
      Replay::possible};
}

}  // namespace unsmear
