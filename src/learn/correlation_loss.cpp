#include "unsmear/learn/correlation_loss.hpp"

#include <ATen/TensorOperators.h>
#include <ATen/ops/from_blob.h>

#include "unsmear/kernels/distance_correlation.hpp"
#include "unsmear/learn/tensor_networks.hpp"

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
  const auto gradient =
      at::from_blob(slopes.data(), {counted.numel()}, at::kDouble).to(own.device(), at::kFloat);
  // The gradient reaches autograd through a term whose value is 0.
  return (own - own.detach()).dot(gradient) + value;
}

Tensor correlation_of_pairs(const Tensor& scores, const Tensor& targets, const Tensor& shares) {
  // Taking the means out first keeps the sums accurate in float32.
  const auto centred = [&](const Tensor& distances) {
    const auto means = distances.mv(shares);
    return distances - means - (means - means.dot(shares)).unsqueeze(1);
  };
  const auto a = centred((scores - scores.unsqueeze(1)).abs()),
             b = centred((targets - targets.unsqueeze(1)).norm(2, {2}));
  const auto mean = [&](const Tensor& pairs) { return pairs.mv(shares).dot(shares); };
  return mean(a * b) * (mean(a * a) * mean(b * b) + 1e-24).rsqrt();
}

}  // namespace unsmear
