#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "unsmear/kernels/packed_mlp.hpp"
#include "unsmear/nn/flow_layout.hpp"

namespace unsmear {

/// A flow's mean negative log-likelihood and its gradient, by the fused kernels.
///
/// Each thread takes its share of the rows, tile by tile, through all blocks and straight back,
/// while the activations are still in cache. The threads' sums are added in a fixed order. Nothing
/// is allocated after the first call.
class FlowGradient {
 public:
  FlowGradient(const FlowLayout& layout, std::span<const float> points,
               std::span<const float> conditions);
  ~FlowGradient();
  FlowGradient(const FlowGradient&) = delete;
  FlowGradient& operator=(const FlowGradient&) = delete;

  /// Conditions that an encoder has made for one batch, with a row for each of its events.
  struct Context {
    const float* values;  ///< Null for the rows' own conditions.
    float* gradient;      ///< Receives the loss's gradient with respect to them, unless it is null.
  };

  /// With a null `gradient`, only the loss is computed.
  double operator()(const float* parameters, std::span<const std::int64_t> rows, float* gradient,
                    Context context = {});

 private:
  class Worker;

  const FlowLayout& layout_;
  std::span<const float> points_;
  std::span<const float> conditions_;
  std::vector<PackedMlp> networks_;  ///< The blocks' subnets, then the conditioner if there is one.
  std::vector<std::unique_ptr<Worker>> workers_;
};

}  // namespace unsmear
