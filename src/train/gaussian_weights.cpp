#include "unsmear/train/gaussian_weights.hpp"

#include <ATen/TensorOperators.h>
#include <ATen/ops/linalg_eigh.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "unsmear/base/format.hpp"
#include "unsmear/base/parallel.hpp"
#include "unsmear/train/tensor_networks.hpp"

namespace unsmear {
namespace {

constexpr std::int64_t fisher_basis_period = 50;
/// The first steps are taken at the means, since the widths are not known yet.
constexpr std::int64_t quiet_steps = 40;
/// The prior's variance of a layer's output, for inputs of size 1. A narrower prior makes the mean
/// network underfit.
constexpr float prior_variance = 5;

}  // namespace

GaussianWeights::GaussianWeights(const ParameterBlocks& blocks, double events,
                                 const TrainingSpec& training, at::Device device, bool batched)
    : events_(events),
      // A batch that repeats events tells no more than the events do.
      batch_size_(std::min(static_cast<double>(training.batch_size.value()), events)),
      random_(Random(training.seed).keyed(~1ULL)) {
  std::vector<MatrixStack::Member> members;
  std::vector<std::int64_t> own_indices;
  std::vector<float> precisions;
  std::ranges::copy_if(blocks, std::back_inserter(weights_), &ParameterBlock::is_weight);
  for (const auto& weight : weights_) {
    const auto rows = static_cast<std::int64_t>(weight.shape[0]),
               inputs = static_cast<std::int64_t>(weight.shape[1]),
               first = static_cast<std::int64_t>(weight.offset);
    members.push_back({members.size(), std::ssize(own_indices), {rows, inputs + 1}});
    for (std::int64_t i = 0; i < rows; ++i) {
      for (std::int64_t j = 0; j < inputs; ++j) own_indices.push_back(first + i * inputs + j);
      own_indices.push_back(first + rows * inputs + i);
    }
    precisions.resize(own_indices.size(), static_cast<float>(inputs + 1) / prior_variance);
  }
  for (const auto& matrices : MatrixStack::of(members, batched, device)) {
    const auto side = [&](int which) {
      return Side{matrices.identities(which).zero_(), matrices.identities(which),
                  matrices.identities(which)};
    };
    stacks_.push_back({matrices, {side(0), side(1)}});
  }
  indices_ = indices(own_indices, device).clone();
  prior_precision_ = view_of(precisions).to(device).clone();
  last_gradient_ = prior_precision_ * 0;
  fisher_ = last_gradient_.clone();
  kept_widths_ = last_gradient_.clone();
}

bool GaussianWeights::draws(std::int64_t step) { return step > quiet_steps; }

bool GaussianWeights::renews_bases(std::int64_t step) {
  return step < fisher_basis_period ? std::has_single_bit(static_cast<std::uint64_t>(step))
                                    : step % fisher_basis_period == 0;
}

at::Tensor GaussianWeights::Stack::turn(int side) const {
  // A GPU takes milliseconds for each eigendecomposition, however small, so the CPU makes them.
  const auto covariances = sides[side].covariance.to(at::kCPU, at::kDouble);
  const auto vectors = sides[side].basis.to(at::kCPU, at::kFloat, false, true);
  parallel_for(matrices.members().size(), [&](std::size_t i) {
    matrices.square_of(vectors, i, side)
        .copy_(std::get<1>(at::linalg_eigh(matrices.square_of(covariances, i, side))));
  });
  const auto before = sides[side].basis.clone();
  return sides[side].basis.copy_(vectors).mT().matmul(before).square_();
}

at::Tensor GaussianWeights::widths() const {
  return prior_precision_.add(fisher_, events_).rsqrt_();
}

at::Tensor GaussianWeights::draw(const at::Tensor& means, const at::Tensor& step) const {
  const auto noise = widths().mul_(keyed_normals(random_, step, fisher_.numel()));
  for (const auto& [matrices, sides] : stacks_) {
    const auto own = matrices.take(noise);
    multiply(own, sides[0].basis.matmul(own), sides[1].basis.mT());
    matrices.put(noise, own);
  }
  return means.index_add(0, indices_, noise);
}

void GaussianWeights::update(const at::Tensor& gradient, const at::Tensor& means,
                             const at::Tensor& step, bool renew) {
  // The gradient of B events scatters with the covariance F / B about a mean, which is far from 0
  // while the learning rate is high. The mean changes slowly, and cancels between two steps.
  const auto own_gradient = gradient.index_select(0, indices_);
  const auto scatter = (own_gradient - last_gradient_).mul_(std::sqrt(batch_size_ / 2));
  last_gradient_.copy_(own_gradient);

  // The running means span the last third of the steps so far, and at most 200.
  const auto rate = (3 / step.to(at::kFloat)).clamp_(0.005, 1.0);
  for (const auto& stack : stacks_) {
    const auto& [left, right] = stack.sides;
    const auto g = stack.matrices.take(scatter), fisher = stack.matrices.take(fisher_);
    left.covariance.lerp_(g.matmul(g.mT()), rate);
    right.covariance.lerp_(g.mT().matmul(g), rate);
    fisher.lerp_(left.basis.mT().matmul(g).matmul(right.basis).square_(), rate);
    if (renew) multiply(fisher, stack.turn(0).matmul(fisher), stack.turn(1).mT());
    stack.matrices.put(fisher_, fisher);
  }
  gradient.index_add_(0, indices_, means.index_select(0, indices_).mul_(prior_precision_),
                      1 / events_);
}

void GaussianWeights::keep() {
  kept_widths_.copy_(widths());
  for (const auto& stack : stacks_) {
    for (const auto& side : stack.sides) side.kept_basis.copy_(side.basis);
  }
}

WeightSpread GaussianWeights::kept() const {
  WeightSpread spread;
  spread.layers.resize(weights_.size());
  for (const auto& [matrices, sides] : stacks_) {
    for (std::size_t i = 0; i < matrices.members().size(); ++i) {
      const auto& [number, offset, sizes] = matrices.members()[i];
      spread.layers[number] = {weights_[number],
                               to_vector(matrices.square_of(sides[0].kept_basis, i, 0)),
                               to_vector(matrices.square_of(sides[1].kept_basis, i, 1)),
                               to_vector(kept_widths_.narrow(0, offset, sizes[0] * sizes[1]))};
    }
  }
  return spread;
}

std::map<std::string, at::Tensor> GaussianWeights::state() const {
  std::map<std::string, at::Tensor> state{{"gaussian.last_gradient", last_gradient_},
                                          {"gaussian.fisher", fisher_},
                                          {"gaussian.kept_widths", kept_widths_}};
  for (const auto& [matrices, sides] : stacks_) {
    for (std::size_t i = 0; i < matrices.members().size(); ++i) {
      for (const int side : {0, 1}) {
        const auto name =
            formatted("gaussian.{}.{}", matrices.members()[i].number, side == 0 ? "left" : "right");
        state[name + ".covariance"] = matrices.square_of(sides[side].covariance, i, side);
        state[name + ".basis"] = matrices.square_of(sides[side].basis, i, side);
        state[name + ".kept_basis"] = matrices.square_of(sides[side].kept_basis, i, side);
      }
    }
  }
  return state;
}

}  // namespace unsmear
