#pragma once

#include <memory>
#include <span>
#include <vector>

#include "unsmear/kernels/attention.hpp"
#include "unsmear/kernels/packed_mlp.hpp"
#include "unsmear/nn/parameter_blocks.hpp"

namespace unsmear {

/// Describes each object of an event in view of all the others, whatever their order. A perceptron
/// embeds each object. In each layer the objects then attend to each other, with a bias that
/// another perceptron makes of each pair's features (Qu, Li and Qian 2022), and a third adds to
/// each object's state what it makes of that state and of the attention's result.
struct AttentionShape {
  std::size_t features = 0;
  std::size_t pair_features = 0;
  std::size_t width = 0;  ///< That of an object's state. It is a multiple of `heads`.
  std::size_t heads = 0;
  std::size_t layers = 0;

  /// Returns the perceptrons, whose parameters follow each other from 0: the embedding, that of the
  /// pairs, and then each layer's projection and update.
  [[nodiscard]] std::vector<MlpLayout> networks() const;
  [[nodiscard]] ParameterBlocks blocks() const;
};

/// One event's objects, as attention takes them.
struct ObjectFeatures {
  std::size_t count = 0;
  std::vector<float> objects;  ///< A row for each.
  std::vector<float> pairs;    ///< A row for each pair, in the order of `pairs_among`.
};

/// The perceptrons of an `AttentionShape`, as the kernels need them.
class PackedAttention {
 public:
  explicit PackedAttention(const AttentionShape& shape);

  /// Call whenever the parameters have changed. They must outlive their use here.
  void pack(const float* parameters);

  [[nodiscard]] const AttentionShape& shape() const { return shape_; }
  [[nodiscard]] const std::vector<PackedMlp>& networks() const { return networks_; }

 private:
  AttentionShape shape_;
  std::vector<PackedMlp> networks_;
};

/// One thread's pass through the attention and back, for up to `lanes` events. It costs as much as
/// if all had as many objects as the fullest. An event's result does not depend on the others.
class AttentionTape {
 public:
  /// The network must outlive the tape.
  explicit AttentionTape(const PackedAttention& network) : network_(network) {}

  /// Sets each of `states` to a row for each object of its event.
  void forward(std::span<const ObjectFeatures* const> events, std::span<std::vector<float>> states);

  /// Takes ∂L/∂states for the events of the last `forward`, and adds to the flat `gradient`.
  void backward(std::span<const std::vector<float>> state_gradients, float* gradient);

 private:
  void make_room();
  [[nodiscard]] AttentionBatch layer(std::size_t index);
  [[nodiscard]] float* state(std::size_t object);

  const PackedAttention& network_;
  std::size_t room_ = 0, objects_ = 0;
  std::vector<MlpTape> tapes_;  ///< One for each of the networks.
  std::vector<Floats> weights_;
  Floats counts_ = Floats(lanes), states_, projection_gradients_, bias_gradients_, scratch_;
};

}  // namespace unsmear
