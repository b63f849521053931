#pragma once

#include "unsmear/learn/fit.hpp"
#include "unsmear/learn/objective.hpp"

namespace unsmear {

/// Which parameters a training returns.
enum class Keep {
  best,  ///< Those with the lowest validation loss. It stops early where that no longer falls.
  last,  ///< For a game between networks, or a loss that few events cannot estimate.
};

/// The one trainer: minimises any objective over the parameters of `layers`, from `start`.
///
/// The learning rate rises briefly and then falls, by default linearly to zero. What is validated
/// and returned is a running average of the parameters, which stays near the minimum while the rate
/// is still high; so a training that stops early needs no annealing.
///
/// With `options.bayesian` the layers `uncertain` get Gaussian weights, and the objective must be a
/// mean negative log-likelihood.
Fit train(const Objective& objective, const MlpLayout& layers, const MlpLayout& uncertain,
          std::span<const float> start, std::span<const double> weights, const FitOptions& options,
          Keep keep = Keep::best);

}  // namespace unsmear
