#include <omp.h>

#include <algorithm>

#include "unsmear/base/parallel.hpp"
#include "unsmear/kernels/simd_batch.hpp"
#include "unsmear/train/trainer.hpp"

namespace unsmear {

Objective summed_objective(const std::function<RowsLoss()>& make_loss) {
  struct Share {
    RowsLoss loss;
    Floats gradient;
    double sum = 0;
  };
  const auto shares = std::make_shared<std::vector<Share>>(omp_get_max_threads());
  for (auto& share : *shares) share.loss = make_loss();
  return kernel_objective([shares](std::span<const float> parameters,
                                   std::span<const std::int64_t> rows, float* gradient) {
    const std::size_t length = round_up(round_up(rows.size(), shares->size()) / shares->size());
    const std::span used(shares->data(), round_up(rows.size(), length) / length);
    parallel_ranges(rows.size(), length, [&](std::size_t first, std::size_t count) {
      Share& share = used[first / length];
      // The kernels add zeros beyond the last parameter.
      share.gradient.assign(gradient != nullptr ? parameters.size() + lanes : 0, 0);
      share.sum = share.loss(parameters.data(), rows.subspan(first, count),
                             gradient != nullptr ? share.gradient.data() : nullptr);
    });
    const float scale = 1.0F / static_cast<float>(rows.size());
    double sum = 0;
    if (gradient != nullptr) std::fill_n(gradient, parameters.size(), 0.0F);
    for (const auto& share : used) {
      sum += share.sum;
      for (std::size_t i = 0; gradient != nullptr && i < parameters.size(); ++i)
        gradient[i] += scale * share.gradient[i];
    }
    return sum / static_cast<double>(rows.size());
  });
}

Fit fit_on_kernels(const std::function<RowsLoss()>& make_loss, const ParameterBlocks& blocks,
                   const MlpLayout& head, std::span<const double> weights, FitOptions options) {
  options.device = "cpu";
  auto start = starting_parameters(blocks, options);
  // All outputs start equal.
  if (const auto& last = head.back(); options.start.empty())
    std::fill_n(&start[last.offset], last.end() - last.offset, 0.0F);
  return train(summed_objective(make_loss), blocks, blocks_of(gaussian_layers(head)), start,
               weights, options);
}

}  // namespace unsmear
