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

}  // namespace unsmear
