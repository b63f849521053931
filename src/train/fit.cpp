#include "unsmear/train/fit.hpp"

#include <ATen/Parallel.h>
#include <omp.h>

#include <algorithm>
#include <cmath>
#include <ranges>
#include <set>

#include "unsmear/base/random.hpp"
#include "unsmear/base/threads.hpp"
#include "unsmear/train/trainer.hpp"

namespace unsmear {
namespace {

/// A pass is as many blocks as it takes to move every coordinate. The last pass has two Gaussian
/// layers in each block, and the pass before it one.
MlpLayout gaussian_layers_of(const FlowLayout& flow) {
  MlpLayout layers;
  std::set<std::size_t> moved;
  std::ptrdiff_t count = 2;
  for (const auto& block : std::views::reverse(flow.blocks)) {
    const auto own = gaussian_layers(block.subnet, count);
    layers.insert(layers.begin(), own.begin(), own.end());
    moved.insert(block.moved.begin(), block.moved.end());
    if (moved.size() < flow.features) continue;
    moved.clear();
    if (--count == 0) break;
  }
  return layers;
}

ParameterBlocks all_blocks(const FlowLayout& flow, const Encoders& encoders) {
  auto blocks = blocks_of(flow);
  for (const auto& encoder : encoders) append_blocks(blocks, encoder->blocks());
  return blocks;
}

}  // namespace

std::vector<float> starting_parameters(const ParameterBlocks& blocks, const FitOptions& options) {
  Random random = Random(options.training.seed).keyed(~0ULL);
  std::vector<float> parameters(blocks.back().end());
  for (const auto& block : blocks) {
    for (float& value : std::span(parameters).subspan(block.offset, block.size())) {
      value =
          block.is_weight
              ? static_cast<float>(random.normal() / std::sqrt(static_cast<double>(block.shape[1])))
              : block.start;
    }
  }
  std::copy_n(options.start.begin(), std::min(options.start.size(), parameters.size()),
              parameters.begin());
  return parameters;
}

void start_as_identity(const FlowLayout& layout, const FitOptions& options,
                       std::span<float> parameters) {
  for (const auto& block : layout.blocks) {
    const auto& last = block.subnet.back();
    if (last.offset < options.start.size()) continue;
    std::fill_n(&parameters[last.offset], last.end() - last.offset, 0.0F);
  }
}

Objective flow_objective(const FlowLayout& layout, std::span<const float> points,
                         std::span<const float> conditions, const FitOptions& options,
                         const Encoders& encoders) {
  const bool fuses = can_fuse(layout) && options.training.dropout == 0;
  if (fuses && !options.is_batched())
    return fused_flow_objective(layout, points, conditions, encoders);
  if (const at::Device device(options.device); fuses && device.is_cuda()) {
    if (auto fused = gpu_flow_objective(layout, points, conditions, device, encoders))
      return *fused;
  }
  return tensor_flow_objective(layout, points, conditions, options, encoders);
}

FitOptions without_checkpoints(FitOptions options) {
  options.save_checkpoint = nullptr;
  options.resume.reset();
  return options;
}

Fit fit_flow(const FlowLayout& layout, std::span<const float> points,
             std::span<const float> conditions, std::span<const double> weights,
             const FitOptions& options, const Encoders& encoders) {
  const auto blocks = all_blocks(layout, encoders);
  auto start = starting_parameters(blocks, options);
  start_as_identity(layout, options, start);
  return train(flow_objective(layout, points, conditions, options, encoders), blocks,
               blocks_of(gaussian_layers_of(layout)), start, weights, options);
}

void cool_down_flow(Fit& fit, const FlowLayout& layout, std::span<const float> points,
                    std::span<const float> conditions, std::span<const double> weights,
                    FitOptions options, const Encoders& encoders) {
  auto& training = options.training;
  const auto best_step = static_cast<std::size_t>(fit.best_step);
  if (fit.stop != Fit::Stop::no_improvement || options.bayesian ||
      2 * best_step > training.steps.value()) {
    return;
  }
  options.stage = "cooling down";
  training.steps = std::clamp<std::size_t>(best_step / 2, 200, 1000);
  training.schedule = TrainingSpec().schedule;
  *training.learning_rate /= 3;

  auto cooled = train(flow_objective(layout, points, conditions, options, encoders),
                      all_blocks(layout, encoders), {}, fit.parameters, weights,
                      without_checkpoints(options), Keep::last);
  // The choice of the best step has gained about this much from the validation set's noise.
  const double luck =
      10 / (training.validation_fraction.value() * static_cast<double>(weights.size()));
  const auto best = std::ranges::min(fit.losses, {}, [](const auto& at) { return at.validation; });
  if (cooled.losses.back().validation < best.validation + luck) {
    fit.parameters = std::move(cooled.parameters);
  }
}

void use_threads(int threads) {
  // OpenMP remembers the cores of the process, where OMP_PROC_BIND has bound this thread to one.
  at::set_num_threads(threads > 0 ? threads : default_threads(omp_get_num_procs()));
}

}  // namespace unsmear
