#include "unsmear/baselines/mmd_loss.hpp"

#include <ATen/TensorOperators.h>
#include <ATen/core/grad_mode.h>
#include <ATen/ops/linalg_cholesky_ex.h>
#include <ATen/ops/linear.h>

#include "unsmear/mapping/phase_space.hpp"
#include "unsmear/train/tensor_networks.hpp"

namespace unsmear {
namespace {

using at::Tensor;

/// Returns the kernel between points that lie along the last dimension.
Tensor kernel_of(const SummedKernel& kernel, const Tensor& a, const Tensor& b) {
  const auto distances = (a - b).square().sum(-1);
  auto sum = distances.new_zeros({});
  for (const double width : kernel.widths) {
    const auto scaled = distances / (width * width);
    sum = sum +
          (kernel.shape == MmdKernel::gaussian ? (scaled / -2).exp() : (scaled + 1).reciprocal());
  }
  return sum;
}

Tensor kernel_matrix(const SummedKernel& kernel, const Tensor& a, const Tensor& b) {
  return kernel_of(kernel, a.unsqueeze(1), b.unsqueeze(0));
}

std::span<const float> values_of(const Tensor& dense) {
  if (!dense.defined()) return {};
  return {dense.const_data_ptr<float>(), static_cast<std::size_t>(dense.numel())};
}

}  // namespace

Tensor mmd_loss(const SummedKernel& kernel, const Tensor& samples, const Tensor& truths,
                const Tensor& pair_weights) {
  const std::int64_t n = samples.size(0);
  if (!samples.is_cpu() || samples.scalar_type() != at::kFloat) {
    auto weights = pair_weights.defined()
                       ? pair_weights.clone()
                       : samples.new_ones({n, n}) / std::max<std::int64_t>(n * (n - 1), 1);
    return (weights.fill_diagonal_(0) *
            (kernel_matrix(kernel, samples, samples) - 2 * kernel_matrix(kernel, samples, truths) +
             kernel_matrix(kernel, truths, truths)))
        .sum();
  }
  const auto x = samples.detach().contiguous(), y = truths.contiguous();
  const auto weights = pair_weights.defined() ? pair_weights.contiguous() : Tensor();
  const auto gradient = x.new_zeros(x.sizes());
  const std::size_t needed = samples.requires_grad() ? x.numel() : 0;
  const double value = squared_mmd(kernel, values_of(x), values_of(y), x.size(1),
                                   {gradient.data_ptr<float>(), needed}, values_of(weights));
  // This has the kernel's value and the kernel's gradient.
  return ((samples - x) * gradient).sum() + value;
}

Tensor conditional_pair_weights(const Tensor& conditions, double ridge) {
  // Standardised conditions of two events lie about 2 × their number apart in r².
  const auto c = conditions.to(at::kDouble), squares = c.square().sum(1);
  const auto kernel = ((2 * c.mm(c.t()) - squares - squares.unsqueeze(1)) / c.size(1)).exp();
  auto ridged = kernel.clone();
  ridged.diagonal().add_(ridge * static_cast<double>(c.numel()));
  // The ridge makes it positive definite, so nothing need wait for the device to say so.
  const auto factor = std::get<0>(at::linalg_cholesky_ex(ridged));
  const auto weights = kernel.cholesky_solve(factor).t().cholesky_solve(factor);
  return (weights / weights.sum()).to(conditions.scalar_type());
}

Tensor conditional_mmd_loss(const SummedKernel& kernel, const Tensor& samples, const Tensor& others,
                            const Tensor& truths, const Tensor& pair_weights) {
  const auto own = kernel_of(kernel, samples, others) - kernel_of(kernel, samples, truths) -
                   kernel_of(kernel, others, truths) + kernel_of(kernel, truths, truths);
  return mmd_loss(kernel, samples, truths, pair_weights) + pair_weights.diagonal().dot(own);
}

MassLoss::MassLoss(const MassMap& map, std::size_t features, MmdSpec spec, at::Device device)
    : spec_(std::move(spec)) {
  if (map.sums.empty()) return;
  const std::size_t rows = map.particles.size() / (features + 1), particles = rows / 4;
  const auto all = table(map.particles, rows, features + 1, device).clone();
  factors_ = all.slice(1, 0, -1);
  constants_ = all.select(1, -1);
  sums_ = table(map.sums, map.sums.size() / particles, particles, device).clone();
}

Tensor MassLoss::masses(const Tensor& points) const {
  const auto parts = at::linear(points, factors_, constants_)
                         .view({points.size(0), -1, 4})
                         .split_with_sizes({3, 1}, 2);
  const auto mass = parts[1].squeeze(2).clamp_max(10).exp() - mass_offset;
  const auto energy = (parts[0].square().sum(2) + mass.square() + 1e-6).sqrt();
  const auto squared = at::linear(energy, sums_).square() - sums_.matmul(parts[0]).square().sum(2);
  return squared.clamp_min(1e-2).sqrt();
}

Tensor MassLoss::operator()(const Tensor& samples, const std::function<Tensor()>& draw,
                            const Tensor& truths, const Tensor& conditions) const {
  auto loss = samples.new_zeros({});
  if (!sums_.defined()) return loss;
  const auto weights =
      spec_.conditional ? conditional_pair_weights(conditions, spec_.ridge) : Tensor();
  const auto made = masses(samples).split(1, 1), real = masses(truths).split(1, 1);
  const auto others = spec_.conditional ? masses(draw()).split(1, 1) : made;
  const SummedKernel kernel{spec_.kernel, spec_.widths};
  for (std::size_t i = 0; i < made.size(); ++i) {
    loss = loss + (spec_.conditional
                       ? conditional_mmd_loss(kernel, made[i], others[i], real[i], weights)
                       : mmd_loss(kernel, made[i], real[i]));
  }
  return spec_.weight * loss;
}

}  // namespace unsmear
