#pragma once

#include <vector>

#include "unsmear/base/random.hpp"
#include "unsmear/nn/parameter_blocks.hpp"

namespace unsmear {

/// The Gaussian of one dense layer about its means. With the bias as a last column of the weights,
///   [W b] = means + left (widths ∘ Z) rightᵀ,  Z standard normal.
/// The matrices are stored row after row.
struct LayerSpread {
  ParameterBlock weight;
  std::vector<float> left;    ///< Orthogonal, outputs × outputs.
  std::vector<float> right;   ///< Orthogonal, (inputs + 1) × (inputs + 1).
  std::vector<float> widths;  ///< Standard deviations, outputs × (inputs + 1).
};

/// What a Bayesian network's training leaves uncertain. The layers are independent of each other,
/// and those not listed are exact. A plain network lists none.
struct WeightSpread {
  std::vector<LayerSpread> layers;

  [[nodiscard]] bool empty() const { return layers.empty(); }

  /// Returns one draw of all the network's parameters.
  [[nodiscard]] std::vector<float> draw(std::vector<float> means, Random random) const;
};

}  // namespace unsmear
