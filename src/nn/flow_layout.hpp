#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "unsmear/kernels/layers.hpp"

namespace unsmear {

/// The subnet takes the context followed by the kept coordinates. Its output j × moved + d is
/// parameter j of the d-th moved coordinate.
struct CouplingBlock {
  Transform transform;
  std::vector<std::size_t> kept;
  std::vector<std::size_t> moved;
  MlpLayout subnet;
  /// After the coupling, every coordinate goes to exp(a) y + b. This layer has no inputs, and its
  /// bias is all a and then all b.
  std::optional<DenseLayer> global;
  /// After that, z = Q y with this orthogonal matrix, row after row, unless it is empty.
  std::vector<float> rotation;

  [[nodiscard]] bool mixes() const { return global || !rotation.empty(); }
  [[nodiscard]] std::size_t end() const { return global.value_or(subnet.back()).end(); }
};

/// A conditional flow whose latent space is a standard normal.
struct FlowLayout {
  std::size_t features = 0;
  std::size_t conditions = 0;
  /// The context is the conditions followed by this network's outputs. It may have no layers.
  MlpLayout conditioner;
  std::vector<CouplingBlock> blocks;

  [[nodiscard]] std::size_t learned_context() const {
    return conditioner.empty() ? 0 : conditioner.back().outputs;
  }
  [[nodiscard]] std::size_t context() const { return conditions + learned_context(); }
  [[nodiscard]] std::size_t parameters() const { return blocks.back().end(); }
  /// Returns the conditioner's layers, then those of each block.
  [[nodiscard]] MlpLayout layers() const;
};

/// Returns layers with the given outputs, whose parameters start at `offset`. The last has no
/// activation.
MlpLayout lay_out_mlp(std::size_t inputs, std::span<const std::size_t> widths,
                      Activation activation, std::size_t offset = 0);

/// Lays out a flow. `network` must have all its settings.
FlowLayout lay_out_flow(const NetworkSpec& network, std::size_t features, std::size_t conditions);

}  // namespace unsmear
