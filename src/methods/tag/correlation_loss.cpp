#include "unsmear/tag/correlation_loss.hpp"

#include <ATen/TensorOperators.h>
#include <ATen/ops/from_blob.h>

#include "unsmear/gpu/gpu.hpp"
#include "unsmear/kernels/distance_correlation.hpp"
#include "unsmear/train/cuda_graph.hpp"
#include "unsmear/train/tensor_networks.hpp"

namespace unsmear {

using at::Tensor;

Tensor correlation_on_cpu(const Tensor& scores, const Tensor& targets, const Tensor& shares) {
  const auto counted = shares.nonzero().squeeze(1), own = scores.index_select(0, counted);
  const auto doubles = [&](const Tensor& all) {
    const auto values = to_vector(all.index_select(0, counted));
    return std::vector<double>(values.begin(), values.end());
  };
  std::vector<double> slopes(counted.numel());
  if (slopes.empty()) return scores.new_zeros({});
  const double value =
      squared_distance_correlation(doubles(scores), doubles(targets), doubles(shares), slopes);
  const auto gradient = at::from_blob(slopes.data(), {counted.numel()}, at::kDouble).to(at::kFloat);
  // The gradient reaches autograd through a term whose value is 0.
  return (own - own.detach()).dot(gradient) + value;
}

Tensor correlation_on_gpu(const Tensor& scores, const Tensor& targets, const Tensor& shares) {
  const auto x = scores.detach().contiguous(), y = targets.contiguous(), p = shares.contiguous();
  const auto sums = x.new_empty({x.size(0), gpu::PairSums::count});
  const auto offsets = x.new_zeros({x.size(0), 2});
  const gpu::PairSums pairs{static_cast<std::size_t>(y.size(0)),
                            static_cast<std::size_t>(y.size(1)),
                            x.const_data_ptr<float>(),
                            y.const_data_ptr<float>(),
                            p.const_data_ptr<float>(),
                            offsets.const_data_ptr<float>(),
                            sums.data_ptr<float>()};
  // The first pass finds the mean distances. With those taken out, dCov² is the mean of a b, and
  // its derivative by xᵢ is 2 pᵢ Σ pⱼ s b.
  pairs.enqueue(current_stream(x.device()));
  const auto distances = sums.narrow(1, 0, 2);
  offsets.copy_(distances - distances.t().mv(p) / 2);
  pairs.enqueue(current_stream(x.device()));
  const auto means = sums.t().mv(p);
  const auto scale = (means[3] * means[4] + 1e-24).rsqrt(), value = means[2] * scale;
  const auto gradient =
      2 * p * scale * (sums.select(1, 6) - sums.select(1, 5) * value * means[4] * scale);
  return (scores - x).dot(gradient) + value;
}

}  // namespace unsmear
