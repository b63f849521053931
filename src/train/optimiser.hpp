#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "unsmear/nn/parameter_blocks.hpp"
#include "unsmear/train/matrix_stack.hpp"

namespace unsmear {

/// Steps one flat parameter buffer, mostly by LibTorch's fused AdamW. Weight decay is decoupled
/// from the gradient for every optimiser.
///
/// SOAP (Vyas et al. 2024) is that same step, taken in the eigenbases of ⟨G Gᵀ⟩ and ⟨Gᵀ G⟩ for the
/// gradient G of each weight matrix. Correlated directions then get their own step sizes.
class Optimiser {
 public:
  /// `parameters` must not require a gradient, and is changed in place. `batched` is as for a
  /// `MatrixStack`, and makes no difference to the `state`.
  Optimiser(const TrainingSpec& training, const ParameterBlocks& blocks, at::Tensor parameters,
            bool batched = false);

  /// What SOAP does in a step besides moving the parameters. Steps with the same chores are the
  /// same operations.
  enum class Chores { none, covariances, covariances_and_bases };
  /// `step` counts from 1.
  [[nodiscard]] Chores chores(std::int64_t step) const;

  /// The rate and the step's number are tensors of one value on the parameters' device. The
  /// gradient is overwritten.
  void step(const at::Tensor& gradient, const at::Tensor& learning_rate, const at::Tensor& number,
            Chores chores);

  /// Returns the tensors that a checkpoint must hold.
  [[nodiscard]] std::map<std::string, at::Tensor> state() const;

 private:
  struct Rotation {
    MatrixStack stack;
    std::array<at::Tensor, 2> bases;  ///< Eigenvectors, as columns, for each side.
    std::array<at::Tensor, 2> covariances, paddings;
    at::Tensor work;

    void observe(const at::Tensor& gradients) const;
    void into_basis(const at::Tensor& matrices) const;
    void out_of_basis(const at::Tensor& matrices) const;
    void refresh(const at::Tensor& flat_mean, const at::Tensor& flat_square) const;
  };

  void adam(const at::Tensor& target, const at::Tensor& gradient, const at::Tensor& learning_rate,
            double weight_decay, const at::Tensor& number);
  /// Returns the step of SGD, momentum, Nesterov or RMSProp, for a learning rate of 1.
  at::Tensor descent(const at::Tensor& gradient);
  template <class Work>
  void for_each_rotation(const Work& work);

  OptimiserKind kind_;
  double weight_decay_, momentum_;
  bool batched_;
  at::Tensor parameters_, mean_, square_, update_;
  std::vector<Rotation> rotations_;  ///< Only SOAP has any.
};

}  // namespace unsmear
