#include "unsmear/train/optimiser.hpp"

#include <ATen/Parallel.h>
#include <ATen/TensorOperators.h>
#include <ATen/ops/_fused_adamw.h>
#include <ATen/ops/linalg_qr.h>
#include <ATen/ops/linalg_solve_triangular.h>
#include <ATen/ops/rsub.h>

#include <bit>

#include "unsmear/base/format.hpp"

namespace unsmear {
namespace {

// The bases change slowly, so they and their covariances are not renewed at every step.
constexpr std::int64_t covariance_period = 2;
constexpr std::int64_t basis_period = 40;
constexpr double covariance_memory = 0.97;

/// Returns the Q of each matrix's QR decomposition, up to the signs of its columns.
at::Tensor orthonormal_columns(const at::Tensor& matrices) {
  if (matrices.dim() == 2) return std::get<0>(at::linalg_qr(matrices));
  // On a GPU, LibTorch finds all matrices' Householder vectors V at once, but multiplies the
  // reflections of one matrix after the other. Their product is 1 − V T⁻¹ Vᵀ, where T is the upper
  // triangle of Vᵀ V with half its diagonal (Joffrain et al. 2006).
  const auto vectors = std::get<0>(matrices.geqrf()).tril(-1);
  vectors.diagonal(0, 1, 2).fill_(1);
  const auto overlaps = vectors.mT().bmm(vectors);
  overlaps.diagonal(0, 1, 2).mul_(0.5);
  auto product =
      vectors.bmm(at::linalg_solve_triangular(overlaps.triu(), vectors.mT(), true)).neg_();
  product.diagonal(0, 1, 2).add_(1);
  return product;
}

}  // namespace

Optimiser::Optimiser(const TrainingSpec& training, const ParameterBlocks& blocks,
                     at::Tensor parameters, bool batched)
    : kind_(training.optimiser),
      weight_decay_(training.weight_decay.value()),
      momentum_(training.momentum.value_or(kind_ == OptimiserKind::soap ? 0.95 : 0.9)),
      batched_(batched),
      parameters_(std::move(parameters)),
      mean_(parameters_.new_zeros(parameters_.sizes())),
      square_(mean_.clone()) {
  if (training.optimiser != OptimiserKind::soap) return;
  update_ = mean_.clone();
  std::vector<MatrixStack::Member> matrices;
  for (const auto& block : blocks) {
    if (!block.is_weight) continue;
    matrices.push_back(
        {matrices.size(),
         static_cast<std::int64_t>(block.offset),
         {static_cast<std::int64_t>(block.shape[0]), static_cast<std::int64_t>(block.shape[1])}});
  }
  for (const auto& stack : MatrixStack::of(matrices, batched, parameters_.device())) {
    rotations_.push_back({stack,
                          {stack.identities(0), stack.identities(1)},
                          {stack.identities(0).zero_(), stack.identities(1).zero_()},
                          {stack.padding(0), stack.padding(1)},
                          stack.take(mean_).clone()});
  }
}

void Optimiser::Rotation::observe(const at::Tensor& gradients) const {
  const std::array factors{gradients, gradients.transpose(-2, -1)};
  for (const int side : {0, 1}) {
    if (gradients.dim() == 2) {
      covariances[side].addmm_(factors[side], factors[1 - side], covariance_memory);
    } else {
      covariances[side].baddbmm_(factors[side], factors[1 - side], covariance_memory);
    }
  }
}

void Optimiser::Rotation::into_basis(const at::Tensor& matrices) const {
  multiply(work, bases[0].transpose(-2, -1), matrices);
  multiply(matrices, work, bases[1]);
}

void Optimiser::Rotation::out_of_basis(const at::Tensor& matrices) const {
  multiply(work, bases[0], matrices);
  multiply(matrices, work, bases[1].transpose(-2, -1));
}

// One step of power iteration for each basis. Adam's second moments stay with their eigenvectors.
void Optimiser::Rotation::refresh(const at::Tensor& flat_mean,
                                  const at::Tensor& flat_square) const {
  const auto mean = stack.take(flat_mean), square = stack.take(flat_square);
  out_of_basis(mean);
  for (const int side : {0, 1}) {
    const auto &basis = bases[side], &covariance = covariances[side];
    const auto trace =
        covariance.diagonal(0, -2, -1).sum(-1, true, at::kDouble).to(at::kFloat).unsqueeze(-1);
    // The added identity holds directions without any gradient in place.
    const auto product = (covariance / (trace + 1e-30)).matmul(basis) + 1e-7 * basis;
    // The padding stays last, and so never mixes with a matrix's own directions.
    const auto order = ((product * basis).sum(-2) - paddings[side]).argsort(true, -1, true);
    square.copy_(square.gather(side - 2, order.unsqueeze(-1 - side).expand_as(square)));
    basis.copy_(orthonormal_columns(product.gather(-1, order.unsqueeze(-2).expand_as(product))));
  }
  into_basis(mean);
  stack.put(flat_mean, mean);
  stack.put(flat_square, square);
}

template <class Work>
void Optimiser::for_each_rotation(const Work& work) {
  // Single matrices are too small to be worth sharing out, so each thread takes whole ones.
  const std::int64_t shares = batched_ ? 1 : at::get_num_threads();
  at::parallel_for(0, shares, 1, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t i = 0; i < std::ssize(rotations_); ++i) {
      if (i % shares >= begin && i % shares < end) work(rotations_[i]);
    }
  });
}

void Optimiser::adam(const at::Tensor& target, const at::Tensor& gradient,
                     const at::Tensor& learning_rate, double weight_decay,
                     const at::Tensor& number) {
  // A GPU's kernel gives a tensor one processor for every 65,536 values, and takes 36 tensors at
  // once.
  const auto parts = [&](const at::Tensor& flat) {
    constexpr std::int64_t count = 32;
    return flat.is_cuda() ? flat.split((flat.numel() / (4 * count) + 1) * 4) : std::vector{flat};
  };
  const auto targets = parts(target);
  at::_fused_adamw_(targets, parts(gradient), parts(mean_), parts(square_), {},
                    std::vector(targets.size(), number.to(at::kFloat)), learning_rate, momentum_,
                    rotations_.empty() ? 0.999 : 0.99, weight_decay, 1e-8, false, false);
}

at::Tensor Optimiser::descent(const at::Tensor& gradient) {
  constexpr double memory = 0.99;
  if (kind_ == OptimiserKind::sgd) return gradient;
  if (kind_ == OptimiserKind::rmsprop) {
    square_.mul_(memory).addcmul_(gradient, gradient, 1 - memory);
    return gradient / (square_.sqrt() + 1e-8);
  }
  mean_.mul_(momentum_).add_(gradient);
  // Nesterov's parameters are kept at the look-ahead point, where the gradient is taken.
  return kind_ == OptimiserKind::nesterov ? gradient.add(mean_, momentum_) : mean_;
}

Optimiser::Chores Optimiser::chores(std::int64_t step) const {
  if (kind_ != OptimiserKind::soap) return Chores::none;
  const bool early = step < basis_period;
  if (early ? std::has_single_bit(static_cast<std::uint64_t>(step)) : step % basis_period == 0) {
    return Chores::covariances_and_bases;
  }
  return early || step % covariance_period == 0 ? Chores::covariances : Chores::none;
}

void Optimiser::step(const at::Tensor& gradient, const at::Tensor& learning_rate,
                     const at::Tensor& number, Chores chores) {
  if (kind_ == OptimiserKind::adam) {
    adam(parameters_, gradient, learning_rate, weight_decay_, number);
    return;
  }
  parameters_.mul_(at::rsub(learning_rate, 1, weight_decay_));
  if (kind_ != OptimiserKind::soap) {
    parameters_.addcmul_(descent(gradient), learning_rate, -1);
    return;
  }
  for_each_rotation([&](const Rotation& rotation) {
    const auto own = rotation.stack.take(gradient);
    if (chores != Chores::none) rotation.observe(own);
    if (chores == Chores::covariances_and_bases) rotation.refresh(mean_, square_);
    rotation.into_basis(own);
    rotation.stack.put(gradient, own);
  });
  adam(update_.zero_(), gradient, learning_rate, 0, number);
  for_each_rotation([&](const Rotation& rotation) {
    const auto own = rotation.stack.take(update_);
    rotation.out_of_basis(own);
    rotation.stack.put(update_, own);
  });
  parameters_.add_(update_);
}

std::map<std::string, at::Tensor> Optimiser::state() const {
  std::map<std::string, at::Tensor> state{{"adam.mean", mean_}, {"adam.square", square_}};
  for (const auto& rotation : rotations_) {
    for (std::size_t i = 0; i < rotation.stack.members().size(); ++i) {
      for (const int side : {0, 1}) {
        const auto name = formatted("soap.{}.{}", rotation.stack.members()[i].number,
                                    side == 0 ? "left" : "right");
        state[name] = rotation.stack.square_of(rotation.bases[side], i, side);
        state[name + "_covariance"] = rotation.stack.square_of(rotation.covariances[side], i, side);
      }
    }
  }
  return state;
}

}  // namespace unsmear
