#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "unsmear/nn/weight_spread.hpp"
#include "unsmear/train/matrix_stack.hpp"

namespace unsmear {

/// Variational inference for some layers of a network: the Gaussian q(w) that maximises
///   ELBO = −N ⟨loss(w)⟩_q − KL(q ‖ prior),
/// where the loss is the mean negative log-likelihood of N events.
///
/// The trainer's optimiser moves the means, along the gradient at drawn weights plus that of the KL
/// term. The covariance is diagonal in the eigenbases of ⟨G Gᵀ⟩ and ⟨Gᵀ G⟩ for each layer's
/// gradient G. There the ELBO is stationary at 1 / σ² = N ⟨∂² loss⟩_q + 1 / σ²_prior, and a running
/// mean of the Fisher information in place of the curvature is a natural-gradient step towards that
/// point.
class GaussianWeights {
 public:
  /// The weights among `blocks` are the Gaussian ones, `events` is N, and `training` has all its
  /// settings. `batched` is as for a `MatrixStack`.
  GaussianWeights(const ParameterBlocks& blocks, double events, const TrainingSpec& training,
                  at::Device device, bool batched);

  // Steps count from 1. Two steps run the same operations if both these functions agree on them.
  static bool draws(std::int64_t step);
  static bool renews_bases(std::int64_t step);

  /// Returns the parameters at which a step that `draws` takes its gradient. `step` is a tensor of
  /// one integer on the device, here and below.
  [[nodiscard]] at::Tensor draw(const at::Tensor& means, const at::Tensor& step) const;

  /// Updates the covariance from the loss's unclipped gradient, and adds that of KL / N to it.
  void update(const at::Tensor& gradient, const at::Tensor& means, const at::Tensor& step,
              bool renew);

  /// Remembers the present covariance, for `kept`.
  void keep();
  [[nodiscard]] WeightSpread kept() const;

  /// Returns the tensors that a checkpoint must hold.
  [[nodiscard]] std::map<std::string, at::Tensor> state() const;

 private:
  /// Outputs are a layer's side 0, and inputs with the bias its side 1.
  struct Side {
    at::Tensor covariance;
    at::Tensor basis, kept_basis;  ///< Eigenvectors, as columns.
  };
  /// A stack of the matrices [W b] in the flat tensors below.
  struct Stack {
    MatrixStack matrices;
    std::array<Side, 2> sides;

    /// Renews a side's bases, and returns the share of each old eigenvector (columns) in each new
    /// one (rows).
    [[nodiscard]] at::Tensor turn(int side) const;
  };

  [[nodiscard]] at::Tensor widths() const;

  double events_;
  double batch_size_;
  Random random_;
  ParameterBlocks weights_;
  std::vector<Stack> stacks_;
  at::Tensor indices_;  ///< Where the Gaussian weights lie among all parameters.
  at::Tensor prior_precision_, last_gradient_;
  at::Tensor fisher_, kept_widths_;  ///< Both are given in the eigenbases.
};

}  // namespace unsmear
