#pragma once

#include <cstddef>
#include <vector>

#include "unsmear/kernels/packed_mlp.hpp"

namespace unsmear {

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
