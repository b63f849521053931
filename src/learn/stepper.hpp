#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "unsmear/spec/layout.hpp"

namespace unsmear {

/// Steps one flat parameter buffer, mostly by LibTorch's fused AdamW. Weight decay is decoupled
/// from the gradient for every optimiser.
///
/// SOAP (Vyas et al. 2024) is that same step, taken in the eigenbases of ⟨G Gᵀ⟩ and ⟨Gᵀ G⟩ for the
/// gradient G of each weight matrix. Correlated directions then get their own step sizes.
class Stepper {
 public:
  /// `parameters` must not require a gradient, and is changed in place.
  Stepper(const TrainingSpec& training, const MlpLayout& layers, at::Tensor parameters);

  /// `step` counts from 1. The gradient is overwritten.
  void step(const at::Tensor& gradient, double learning_rate, std::int64_t step);

  /// The tensors that a checkpoint must hold.
  [[nodiscard]] std::map<std::string, at::Tensor> state() const;

 private:
  struct Rotation {
    DenseLayer layer;
    at::Tensor left, right;  ///< Eigenvectors, as columns.
    at::Tensor left_covariance, right_covariance;
    at::Tensor work;

    [[nodiscard]] at::Tensor part(const at::Tensor& flat) const;
    void into_basis(at::Tensor matrix);
    void out_of_basis(at::Tensor matrix);
    void refresh(const at::Tensor& mean, const at::Tensor& square);
  };

  void adam(const at::Tensor& target, const at::Tensor& gradient, double learning_rate,
            double weight_decay, std::int64_t step);
  /// The step of SGD, momentum, Nesterov or RMSProp, for a learning rate of 1.
  at::Tensor descent(const at::Tensor& gradient);
  template <class Work>
  void for_each_rotation(const Work& work);

  Optimiser optimiser_;
  double weight_decay_, momentum_;
  at::Tensor parameters_, mean_, square_, count_, update_;
  std::vector<Rotation> rotations_;  ///< Only SOAP has any.
};

}  // namespace unsmear
