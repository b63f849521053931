#pragma once

#include "unsmear/train/objective.hpp"

namespace unsmear {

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
