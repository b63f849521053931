#pragma once

#include <ATen/core/Tensor.h>

#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>

#include "unsmear/train/fit.hpp"

namespace unsmear {

/// Some rows of a data set.
struct Rows {
  std::span<const std::int64_t> numbers;
  at::Tensor indices;  ///< `numbers`, on the device.
  at::Tensor step;     ///< In a step of a training, its number on the device.

  [[nodiscard]] Rows part(std::size_t first, std::size_t most) const {
    const auto own = numbers.subspan(first, std::min(most, numbers.size() - first));
    return {own, indices.narrow(0, static_cast<std::int64_t>(first), std::ssize(own)), step};
  }
};

/// Whether a step can be recorded once, and replayed for other rows. For that its loss must be the
/// same operations for every batch, read only the rows' tensors, and never wait for the device.
enum class Replay { never, possible };

struct Objective {
  /// The mean loss of the rows, as a function of the flat parameters.
  std::function<at::Tensor(const at::Tensor& parameters, const Rows& rows)> loss;
  Replay replay = Replay::never;
};

/// Returns `options.start`, and where that ends, weights with the variance 1 / inputs and zero
/// biases.
std::vector<float> starting_parameters(const ParameterBlocks& blocks, const FitOptions& options);

/// Makes the blocks that `options.start` lacks the identity, which already has the right marginals.
void start_as_identity(const FlowLayout& layout, const FitOptions& options,
                       std::span<float> parameters);

/// Returns whether the fused kernels have the gradient of all that the flow is made of.
bool can_fuse(const FlowLayout& layout);

// The layouts and arrays must outlive the objectives.

/// Returns −log p(points | conditions) on the CPU, as one autograd function over the fused kernels.
/// That also has the gradient of the flow's context, through which any encoder is trained.
Objective fused_flow_objective(const FlowLayout& layout, std::span<const float> points,
                               std::span<const float> conditions, const Encoders& encoders = {});

/// Returns that objective on a GPU, unless the layers are too wide for its kernels.
std::optional<Objective> gpu_flow_objective(const FlowLayout& layout, std::span<const float> points,
                                            std::span<const float> conditions, at::Device device,
                                            const Encoders& encoders = {});

/// Returns that objective in plain tensor operations, on any device. Dropout applies where a
/// gradient is taken.
Objective tensor_flow_objective(const FlowLayout& layout, std::span<const float> points,
                                std::span<const float> conditions, const FitOptions& options,
                                const Encoders& encoders = {});

/// Returns a fused objective if its kernels have all that the flow needs.
Objective flow_objective(const FlowLayout& layout, std::span<const float> points,
                         std::span<const float> conditions, const FitOptions& options,
                         const Encoders& encoders = {});

/// Returns the objective of a kernel on the CPU. That gives the rows' mean loss, and writes its
/// gradient unless `gradient` is null.
Objective kernel_objective(
    std::function<double(std::span<const float> parameters, std::span<const std::int64_t> rows,
                         float* gradient)>
        kernel);

/// Returns the mean of a `RowsLoss`, of which each thread has its own.
Objective summed_objective(const std::function<RowsLoss()>& make_loss);

/// Returns the last layers, which get Gaussian weights. Different layers can make the same change
/// to a network's result, and independent Gaussians count it once for each. On all layers they also
/// drown the gradient, so that the means underfit. On output layers alone they miss the uncertainty
/// of the learned features.
inline MlpLayout gaussian_layers(const MlpLayout& layers, std::ptrdiff_t count = 2) {
  return {layers.end() - std::min(count, std::ssize(layers)), layers.end()};
}

/// Which parameters a training returns.
enum class Keep {
  best,  ///< Those with the lowest validation loss. It stops early where that no longer falls.
  last,  ///< For a game between networks, or a loss that few events cannot estimate.
};

/// The one trainer: minimises any objective over the parameters of `blocks`, from `start`.
///
/// The learning rate rises briefly and then falls, by default linearly to zero. What is validated
/// and returned is a running average of the parameters, which stays near the minimum while the rate
/// is still high; so a training that stops early needs no annealing.
///
/// With `options.bayesian` the weights among `uncertain` are Gaussian, and the objective must be a
/// mean negative log-likelihood.
Fit train(const Objective& objective, const ParameterBlocks& blocks,
          const ParameterBlocks& uncertain, std::span<const float> start,
          std::span<const double> weights, const FitOptions& options, Keep keep = Keep::best);

}  // namespace unsmear
