#pragma once

#include <cstddef>
#include <vector>

#include "unsmear/kernels/dense.hpp"
#include "unsmear/kernels/layers.hpp"

namespace unsmear {

/// A multi-layer perceptron as the kernels need it: a view of its parameters, and a copy of each
/// weight matrix transposed, for single events and for back-propagation.
class PackedMlp {
 public:
  explicit PackedMlp(MlpLayout layers);

  /// Call whenever the parameters have changed. They must outlive their use here.
  void pack(const float* parameters);

  [[nodiscard]] const MlpLayout& layers() const { return layers_; }
  [[nodiscard]] Matrix weights(std::size_t layer) const;
  [[nodiscard]] Matrix transposed(std::size_t layer) const;
  [[nodiscard]] const float* bias(std::size_t layer) const {
    return parameters_ + layers_[layer].bias_offset();
  }
  /// Returns the floats of scratch that `run` and `finish` need.
  [[nodiscard]] std::size_t scratch_size() const { return 2 * widest_ * lanes; }

  /// Evaluates a SIMD batch. The result lies in `scratch`.
  const float* run(const float* in, float* scratch) const;

  /// These split `run` in two, where the first `shared` inputs are common to many SIMD batches.
  /// `begin` writes their share of the first layer to `partial`; `finish` takes the other inputs.
  void begin(const float* in, std::size_t shared, float* partial) const;
  const float* finish(const float* partial, std::size_t shared, const float* in,
                      float* scratch) const;

  /// Evaluates one event, with the same rounding as in a SIMD batch. The result lies in `scratch`.
  const float* run_event(const float* in, float* scratch) const;

 private:
  const float* later_layers(float* scratch) const;

  MlpLayout layers_;
  std::size_t widest_ = 0;
  const float* parameters_ = nullptr;
  std::vector<Floats> transposed_;
};

/// One thread's pass through a perceptron and back, for a tile of a few SIMD batches. It takes no
/// PReLU.
class MlpTape {
 public:
  /// The network must outlive the tape.
  MlpTape(const PackedMlp& network, std::size_t max_batches);

  [[nodiscard]] float* input(std::size_t batch) { return values(0, batch); }
  [[nodiscard]] float* output(std::size_t batch) { return values(values_.size() - 1, batch); }

  void forward(std::size_t batches);

  /// Expects ∂L/∂output in place of the outputs. Adds to the flat `gradient`, and leaves ∂L/∂input
  /// in place of the inputs from `first_needed` on.
  void backward(std::size_t batches, std::size_t first_needed, float* gradient, Floats& scratch);

 private:
  float* values(std::size_t level, std::size_t batch) {
    return values_[level].data() + batch * rows_[level] * lanes;
  }
  float* slopes(std::size_t level, std::size_t batch) {
    return slopes_[level].empty() ? nullptr : slopes_[level].data() + batch * rows_[level] * lanes;
  }

  const PackedMlp* network_;
  std::vector<std::size_t> rows_;  ///< Level 0 is the input, and level i the output of layer i − 1.
  std::vector<Floats> values_;
  std::vector<Floats> slopes_;
};

}  // namespace unsmear
