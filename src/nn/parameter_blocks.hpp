#pragma once

#include <functional>
#include <numeric>
#include <string>
#include <vector>

#include "unsmear/nn/flow_layout.hpp"

namespace unsmear {

/// One named tensor among a network's parameters, which all lie in one flat array. Starting values,
/// the optimisers, Bayesian weights and the model file know a network only as a list of these.
struct ParameterBlock {
  std::string name;  ///< Within its network, such as "layers.0.weight".
  std::size_t offset = 0;
  std::vector<std::size_t> shape;
  /// It is the matrix of a linear map, outputs × inputs. That starts at random, gets its own bases
  /// in SOAP, and may be Gaussian, together with the bias that follows it.
  bool is_weight = false;
  float start = 0;  ///< The starting value of any other block.

  [[nodiscard]] std::size_t size() const {
    return std::accumulate(shape.begin(), shape.end(), std::size_t{1}, std::multiplies());
  }
  [[nodiscard]] std::size_t end() const { return offset + size(); }
};

/// A network's blocks, in the order of their offsets.
using ParameterBlocks = std::vector<ParameterBlock>;

/// Layer I has the blocks NAME.I.weight and NAME.I.bias, and a PReLU also NAME.I.slopes.
ParameterBlocks blocks_of(const MlpLayout& layers, const std::string& name = "layers");
ParameterBlocks blocks_of(const FlowLayout& flow);

/// Adds the blocks of another network, whose parameters follow.
void append_blocks(ParameterBlocks& blocks, ParameterBlocks more);

}  // namespace unsmear
