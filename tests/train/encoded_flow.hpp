#pragma once

#include <ATen/TensorOperators.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <tuple>
#include "support/random_flow.hpp"
#include "unsmear/nn/encoders/set_encoder.hpp"
#include "unsmear/train/tensor_networks.hpp"
#include "unsmear/train/trainer.hpp"

namespace unsmear::test {

/// A flow whose conditions are two plain numbers and the codes of two sets, with random events.
struct EncodedFlow {
  static constexpr std::size_t events = 100, plain = 2;

  explicit EncodedFlow(bool has_conditioner)
      : layout(odd_flow(
            Coupling::affine_spline, 5, plain + 6 + 3, Activation::silu,
            has_conditioner ? std::vector<std::size_t>{19, 7} : std::vector<std::size_t>{})),
        parameters(random_parameters(layout, 1)) {
    add_set(4, 3, 6);
    add_set(2, 5, 3);
    conditions = normals(events * width, 3);
    // Every third event lacks the last object of the last set.
    for (std::size_t e = 1; e <= events; e += 3) std::fill_n(&conditions[e * width - 5], 5, 0.0F);
  }

  void add_set(std::size_t objects, std::size_t inputs, std::size_t outputs) {
    const auto layers = lay_out_mlp(inputs, std::vector<std::size_t>{9, outputs}, Activation::silu);
    const auto own = normals(layers.back().end(), 5 + encoders.size(), 0.3);
    encoders.push_back(std::make_shared<SetEncoder>(objects, Mlp(layers, own)));
    parameters.insert(parameters.end(), own.begin(), own.end());
    width += objects * inputs;
  }

  /// Compares the loss and each block's gradient with those of plain tensor operations, for a batch
  /// of `count` random rows.
  void expect_tensor_gradient(const Objective& fused, std::size_t count, at::Device device) const {
    SCOPED_TRACE(count);
    std::vector<std::int64_t> rows(count);
    Random random(4);
    for (auto& row : rows) row = static_cast<std::int64_t>(random.below(events));
    const auto run = [&](const Objective& objective, at::Device where, float factor) {
      const auto leaf = view_of(parameters).to(where).clone().requires_grad_();
      const Rows batch{rows, indices(rows, where)};
      const auto loss = objective.loss(leaf, batch);
      // Neither a later gradient nor a validation may disturb the first one.
      std::ignore = objective.loss(leaf, batch.part(0, 5));
      EXPECT_EQ(objective.loss(leaf.detach(), batch).item<float>(), loss.item<float>());
      (factor * loss).backward();
      return std::pair(loss.item<double>(), leaf.grad().cpu());
    };
    auto blocks = blocks_of(layout);
    for (const auto& encoder : encoders) append_blocks(blocks, encoder->blocks());
    const auto tensors = tensor_flow_objective(layout, points, conditions, {}, encoders);
    // The fused gradient is handed on as it is where the outer derivative is 1.
    for (const float factor : {1.0F, 3.0F}) {
      const auto [expected, expected_gradient] = run(tensors, at::kCPU, factor);
      const auto [loss, gradient] = run(fused, device, factor);
      EXPECT_NEAR(loss, expected, 1e-5 * expected);
      const auto error = gradient - expected_gradient;
      for (const auto& block : blocks) {
        const auto largest = [&](const at::Tensor& flat) {
          return flat.slice(0, block.offset, block.end()).abs().max().item<double>();
        };
        EXPECT_LT(largest(error), 2e-4 * largest(expected_gradient))
            << block.name << " at " << block.offset;
      }
    }
  }

  FlowLayout layout;
  Encoders encoders;
  std::size_t width = plain;  ///< The number of conditions before they are encoded.
  std::vector<float> parameters, conditions, points = normals(events * layout.features, 2, 2);
};

}  // namespace unsmear::test
