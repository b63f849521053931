#pragma once

#include <cmath>
#include <vector>

#include "unsmear/base/random.hpp"
#include "unsmear/nn/flow_layout.hpp"
#include "unsmear/nn/weight_spread.hpp"

namespace unsmear::test {

inline std::vector<float> normals(std::size_t count, std::uint64_t seed, double scale = 1) {
  Random random(seed);
  std::vector<float> values(count);
  for (float& value : values) value = static_cast<float>(scale * random.normal());
  return values;
}

/// Sizes that leave remainders in every loop of the kernels.
inline FlowLayout odd_flow(Coupling coupling, std::size_t features, std::size_t conditions,
                           Activation activation = Activation::silu,
                           std::vector<std::size_t> conditioning = {19, 7}) {
  return lay_out_flow(
      {3, coupling, 5, std::vector<std::size_t>{41, 14}, std::move(conditioning), activation},
      features, conditions);
}

inline FlowLayout mixing_flow(Split split, Permutation permutation) {
  return lay_out_flow({.blocks = 3,
                       .coupling = Coupling::affine,
                       .hidden = std::vector<std::size_t>{21},
                       .conditioning = std::vector<std::size_t>{},
                       .split = split,
                       .permutation = permutation,
                       .clamp = 0.8},
                      5, 2);
}

inline FlowLayout with_cubic_splines(FlowLayout layout) {
  for (auto& block : layout.blocks) block.transform.spline = SplineKind::cubic;
  return layout;
}

/// Two passes, and two blocks of a third.
inline FlowLayout chain_flow(Activation activation = Activation::silu, std::size_t features = 3) {
  return lay_out_flow(
      {2 * features + 2, Coupling::affine_spline, 5, std::vector<std::size_t>{21, 14},
       std::vector<std::size_t>{19, 7}, activation, Split::chain},
      features, 2);
}

inline std::vector<FlowLayout> every_kind_of_flow() {
  return {odd_flow(Coupling::affine_spline, 5, 3),
          odd_flow(Coupling::spline, 12, 16, Activation::relu, {}),
          odd_flow(Coupling::affine, 4, 37, Activation::relu),
          odd_flow(Coupling::affine_spline, 1, 1),
          mixing_flow(Split::all_in_one, Permutation::hard),
          mixing_flow(Split::all_in_one, Permutation::soft),
          mixing_flow(Split::real_nvp, Permutation::hard),
          mixing_flow(Split::real_nvp, Permutation::soft),
          odd_flow(Coupling::affine_spline, 3, 2, Activation::leaky_relu),
          odd_flow(Coupling::affine_spline, 3, 2, Activation::prelu),
          odd_flow(Coupling::affine_spline, 3, 2, Activation::sigmoid),
          odd_flow(Coupling::affine_spline, 3, 2, Activation::softplus),
          with_cubic_splines(odd_flow(Coupling::affine_spline, 5, 3)),
          with_cubic_splines(odd_flow(Coupling::spline, 12, 16, Activation::relu, {})),
          chain_flow(),
          chain_flow(Activation::prelu),
          with_cubic_splines(chain_flow())};
}

/// Far enough from the identity that every term counts.
inline std::vector<float> random_parameters(const FlowLayout& layout, std::uint64_t seed) {
  auto parameters = normals(layout.parameters(), seed);
  for (const auto& layer : layout.layers()) {
    for (std::size_t i = layer.offset; i < layer.end(); ++i) {
      parameters[i] *= 0.9F / std::sqrt(static_cast<float>(layer.inputs + 1));
    }
  }
  return parameters;
}

/// For the last layer. Its bases are not orthogonal, which a draw does not need.
inline WeightSpread random_spread(const FlowLayout& layout) {
  const DenseLayer last = layout.blocks.back().subnet.back();
  const std::size_t rows = last.outputs, columns = last.inputs + 1;
  return {{{blocks_of(MlpLayout{last}).front(), normals(rows * rows, 1, 0.1),
            normals(columns * columns, 2, 0.1), std::vector(rows * columns, 0.1F)}}};
}

}  // namespace unsmear::test
