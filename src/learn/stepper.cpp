#include "unsmear/learn/stepper.hpp"

#include <ATen/Parallel.h>
#include <ATen/TensorOperators.h>
#include <ATen/ops/_fused_adamw.h>
#include <ATen/ops/eye.h>
#include <ATen/ops/linalg_qr.h>
#include <ATen/ops/mm.h>

#include <bit>

#include "unsmear/base/format.hpp"

namespace unsmear {
namespace {

// The bases change slowly, so they and their covariances are not renewed at every step.
constexpr std::int64_t covariance_period = 2;
constexpr std::int64_t basis_period = 40;
constexpr double covariance_memory = 0.97;

}  // namespace

Stepper::Stepper(const TrainingSpec& training, const MlpLayout& layers, at::Tensor parameters)
    : optimiser_(training.optimiser),
      weight_decay_(training.weight_decay.value()),
      momentum_(training.momentum.value_or(optimiser_ == Optimiser::soap ? 0.95 : 0.9)),
      parameters_(std::move(parameters)),
      mean_(parameters_.new_zeros(parameters_.sizes())),
      square_(mean_.clone()),
      count_(parameters_.new_zeros({})) {
  if (training.optimiser != Optimiser::soap) return;
  update_ = mean_.clone();
  for (const auto& layer : layers) {
    if (layer.inputs == 0) continue;
    const auto rows = static_cast<std::int64_t>(layer.outputs);
    const auto columns = static_cast<std::int64_t>(layer.inputs);
    rotations_.push_back({layer, at::eye(rows, mean_.options()), at::eye(columns, mean_.options()),
                          mean_.new_zeros({rows, rows}), mean_.new_zeros({columns, columns}),
                          mean_.new_zeros({rows, columns})});
  }
}

at::Tensor Stepper::Rotation::part(const at::Tensor& flat) const {
  return flat.narrow(0, static_cast<std::int64_t>(layer.offset), work.numel()).view(work.sizes());
}

void Stepper::Rotation::into_basis(at::Tensor matrix) {
  at::mm_out(work, left.t(), matrix);
  at::mm_out(matrix, work, right);
}

void Stepper::Rotation::out_of_basis(at::Tensor matrix) {
  at::mm_out(work, left, matrix);
  at::mm_out(matrix, work, right.t());
}

// One step of power iteration for each basis. Adam's second moments stay with their eigenvectors.
void Stepper::Rotation::refresh(const at::Tensor& mean, const at::Tensor& square) {
  out_of_basis(mean);
  for (const int side : {0, 1}) {
    const auto& basis = side == 0 ? left : right;
    const auto& covariance = side == 0 ? left_covariance : right_covariance;
    // The added identity holds directions without any gradient in place.
    const auto product = (covariance / (covariance.trace() + 1e-30)).mm(basis) + 1e-7 * basis;
    const auto order = (product * basis).sum(0).argsort(true, 0, true);
    square.copy_(square.index_select(side, order));
    basis.copy_(std::get<0>(at::linalg_qr(product.index_select(1, order))));
  }
  into_basis(mean);
}

template <class Work>
void Stepper::for_each_rotation(const Work& work) {
  // The matrices are too small to be worth sharing out, so each CPU thread takes whole ones.
  const std::int64_t shares = parameters_.is_cpu() ? at::get_num_threads() : 1;
  at::parallel_for(0, shares, 1, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t i = 0; i < std::ssize(rotations_); ++i) {
      if (i % shares >= begin && i % shares < end) work(rotations_[i]);
    }
  });
}

void Stepper::adam(const at::Tensor& target, const at::Tensor& gradient, double learning_rate,
                   double weight_decay, std::int64_t step) {
  const bool plain = rotations_.empty();
  count_.fill_(step);
  at::_fused_adamw_({target}, {gradient}, {mean_}, {square_}, {}, {count_}, learning_rate,
                    momentum_, plain ? 0.999 : 0.99, weight_decay, 1e-8, false, false);
}

at::Tensor Stepper::descent(const at::Tensor& gradient) {
  constexpr double memory = 0.99;
  if (optimiser_ == Optimiser::sgd) return gradient;
  if (optimiser_ == Optimiser::rmsprop) {
    square_.mul_(memory).addcmul_(gradient, gradient, 1 - memory);
    return gradient / (square_.sqrt() + 1e-8);
  }
  mean_.mul_(momentum_).add_(gradient);
  // Nesterov's parameters are kept at the look-ahead point, where the gradient is taken.
  return optimiser_ == Optimiser::nesterov ? gradient.add(mean_, momentum_) : mean_;
}

void Stepper::step(const at::Tensor& gradient, double learning_rate, std::int64_t step) {
  if (optimiser_ != Optimiser::adam && optimiser_ != Optimiser::soap) {
    parameters_.mul_(1 - learning_rate * weight_decay_).sub_(descent(gradient), learning_rate);
    return;
  }
  if (optimiser_ == Optimiser::adam) {
    adam(parameters_, gradient, learning_rate, weight_decay_, step);
    return;
  }
  const bool early = step < basis_period;
  const bool renew =
      early ? std::has_single_bit(static_cast<std::uint64_t>(step)) : step % basis_period == 0;
  for_each_rotation([&](Rotation& rotation) {
    const auto g = rotation.part(gradient);
    if (early || step % covariance_period == 0) {
      rotation.left_covariance.addmm_(g, g.t(), covariance_memory);
      rotation.right_covariance.addmm_(g.t(), g, covariance_memory);
    }
    if (renew) rotation.refresh(rotation.part(mean_), rotation.part(square_));
    rotation.into_basis(g);
  });
  adam(update_.zero_(), gradient, learning_rate, 0, step);
  for_each_rotation([&](Rotation& rotation) { rotation.out_of_basis(rotation.part(update_)); });
  parameters_.mul_(1 - learning_rate * weight_decay_).add_(update_);
}

std::map<std::string, at::Tensor> Stepper::state() const {
  std::map<std::string, at::Tensor> state{{"adam.mean", mean_}, {"adam.square", square_}};
  for (std::size_t i = 0; i < rotations_.size(); ++i) {
    state[formatted("soap.{}.left", i)] = rotations_[i].left;
    state[formatted("soap.{}.right", i)] = rotations_[i].right;
    state[formatted("soap.{}.left_covariance", i)] = rotations_[i].left_covariance;
    state[formatted("soap.{}.right_covariance", i)] = rotations_[i].right_covariance;
  }
  return state;
}

}  // namespace unsmear
