#pragma once

#include <ATen/core/Tensor.h>

#include <functional>

#include "unsmear/baselines/losses.hpp"
#include "unsmear/kernels/mmd.hpp"

namespace unsmear {

/// Returns `squared_mmd` between the rows of `samples` and `truths`, with a gradient for the
/// former. It is fused for float32 on the CPU.
at::Tensor mmd_loss(const SummedKernel& kernel, const at::Tensor& samples, const at::Tensor& truths,
                    const at::Tensor& pair_weights = {});

/// Returns the pair weights of the conditional MMD (Ren et al. 2016), where both samples have the
/// same C conditions: K̃⁻¹ K K̃⁻¹, with their Gaussian kernel K and K̃ = K + n C `ridge`. More
/// conditions leave an event fewer neighbours, and need the larger ridge. The weights are scaled to
/// a sum of 1, so that an error common to all events costs as much as in the plain MMD.
at::Tensor conditional_pair_weights(const at::Tensor& conditions, double ridge);

/// Returns the conditional MMD², from two independent samples for each event. Its weights are
/// positive definite only with their diagonal, on which the second sample keeps it unbiased.
at::Tensor conditional_mmd_loss(const SummedKernel& kernel, const at::Tensor& samples,
                                const at::Tensor& others, const at::Tensor& truths,
                                const at::Tensor& pair_weights);

/// The card's [mmd] for the points of one level.
class MassLoss {
 public:
  MassLoss(const MassMap& map, std::size_t features, MmdSpec spec, at::Device device);

  /// Returns a column for each mass [GeV].
  [[nodiscard]] at::Tensor masses(const at::Tensor& points) const;

  /// Returns λ times the sum of each mass's MMD², or 0 without masses. `draw` gives further samples
  /// for the same events, which the conditional MMD needs.
  at::Tensor operator()(const at::Tensor& samples, const std::function<at::Tensor()>& draw,
                        const at::Tensor& truths, const at::Tensor& conditions) const;

 private:
  MmdSpec spec_;
  at::Tensor factors_, constants_, sums_;
};

}  // namespace unsmear
