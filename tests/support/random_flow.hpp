#pragma once

#include <cmath>
#include <vector>

#include "unsmear/base/random.hpp"
#include "unsmear/spec/layout.hpp"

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

}  // namespace unsmear::test
