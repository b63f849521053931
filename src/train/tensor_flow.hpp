#pragma once

#include <ATen/core/Tensor.h>

#include <vector>

#include "unsmear/nn/flow_layout.hpp"
#include "unsmear/train/tensor_networks.hpp"

namespace unsmear {

struct Transformed {
  at::Tensor values;
  at::Tensor log_dets;  ///< log |d latent / d data| of each value.
};

/// Applies a `Transform` in plain tensor operations. Values are (events, moved) and parameters
/// (events, parameter, moved).
Transformed run_transform(const Transform& t, const at::Tensor& parameters, bool inverse,
                          at::Tensor values);

struct Mapped {
  at::Tensor points;
  at::Tensor log_density;  ///< It is that of the data-space point, whichever way the map went.
};

/// A flow in plain tensor operations, in any precision and on any device. It trains what the fused
/// kernels lack, and is what they are tested against.
///
/// On the way to the latent space, the blocks of one pass of a chain all read coordinates that this
/// pass has not moved yet. They are taken together, with one product for each layer and one spline.
class TensorFlow {
 public:
  /// The layout must outlive this.
  TensorFlow(const FlowLayout& layout, Direction direction, at::Device device);

  /// Maps the points, and reads nothing from the host's memory.
  Mapped operator()(const at::Tensor& parameters, const at::Tensor& points,
                    const at::Tensor& conditions, const Dropout& dropout = {}) const;

 private:
  struct Pass {
    std::span<const CouplingBlock> blocks;
    std::size_t first_tensor = 0;
    at::Tensor seen, moved;  ///< Coordinates of all its blocks.
    at::Tensor rotation;
  };

  at::Tensor couple(const Pass& pass, const at::Tensor* tensors, const at::Tensor& context,
                    const at::Tensor& points, const Dropout& dropout, at::Tensor& log_det) const;

  const FlowLayout& layout_;
  bool inverse_;
  std::vector<Pass> passes_;         ///< In the order in which they are taken.
  std::vector<std::int64_t> sizes_;  ///< The sizes of the tensors that `run_layers` takes.
  /// Where any pass has several blocks: the parameter for each element of those tensors. The index
  /// after the last stands for the weight 0 of a coordinate that a block does not see.
  at::Tensor order_;
};

}  // namespace unsmear
