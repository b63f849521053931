#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "unsmear/spec/network.hpp"

namespace unsmear {

/// y = activation(W x + b). A network's parameters are one flat array, where W (outputs × inputs,
/// row after row) starts at `offset`, b follows it, and for a PReLU each unit's slope follows that.
struct DenseLayer {
  std::size_t inputs = 0;
  std::size_t outputs = 0;
  Activation activation = Activation::none;
  std::size_t offset = 0;

  [[nodiscard]] std::size_t bias_offset() const { return offset + inputs * outputs; }
  [[nodiscard]] std::size_t slope_offset() const { return bias_offset() + outputs; }
  [[nodiscard]] std::size_t end() const {
    return slope_offset() + (activation == Activation::prelu ? outputs : 0);
  }
};

using MlpLayout = std::vector<DenseLayer>;

/// The monotone map of one coordinate, from data towards the latent space. Its parameters are, in
/// order, those of the parts that it has:
///   affine: t and a, for y = (x − t) exp(s) with s = clamp tanh(a / clamp);
///   spline: `bins` widths, `bins` heights and `bins` − 1 inner slopes of a monotone
///           spline on ±`bound` (Durkan et al. 2019), which is the identity outside.
/// All zeros give the identity.
struct Transform {
  static constexpr std::size_t most_bins = 32;
  static constexpr float smallest_bin = 1e-3F;  ///< As a share of the interval.
  static constexpr float smallest_slope = 1e-3F;

  Coupling kind = Coupling::affine_spline;
  std::size_t bins = 8;
  float bound = 4;
  float clamp = 3;
  SplineKind spline = SplineKind::rational_quadratic;

  bool operator==(const Transform&) const = default;
  [[nodiscard]] constexpr bool has_affine() const { return kind != Coupling::spline; }
  [[nodiscard]] constexpr bool has_spline() const { return kind != Coupling::affine; }
  [[nodiscard]] constexpr std::size_t affine_parameters() const { return has_affine() ? 2 : 0; }
  [[nodiscard]] constexpr std::size_t parameters() const {
    return affine_parameters() + (has_spline() ? 3 * bins - 1 : 0);
  }
};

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
  /// After that, z = Q y with this orthogonal matrix, row after row. Empty for none.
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
  /// The conditioner's layers, then those of each block.
  [[nodiscard]] MlpLayout layers() const;
};

/// Layers with the given outputs, whose parameters start at `offset`. The last has no activation.
MlpLayout lay_out_mlp(std::size_t inputs, std::span<const std::size_t> widths,
                      Activation activation, std::size_t offset = 0);

/// `network` must have all its settings.
FlowLayout lay_out_flow(const NetworkSpec& network, std::size_t features, std::size_t conditions);

}  // namespace unsmear
