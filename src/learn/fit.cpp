#include "unsmear/learn/fit.hpp"

#include <ATen/Parallel.h>
#include <omp.h>

#include <algorithm>
#include <cmath>
#include <ranges>
#include <set>

#include "unsmear/base/random.hpp"
#include "unsmear/base/threads.hpp"
#include "unsmear/learn/cool_down.hpp"
#include "unsmear/learn/trainer.hpp"

namespace unsmear {
namespace {

// Different layers can make the same change to a network's result, and independent Gaussians count
// it once for each. On all layers they also drown the gradient, so that the means underfit. On
// output layers alone they miss the uncertainty of the learned features.

MlpLayout uncertain_layers(const MlpLayout& layers, std::ptrdiff_t count = 2) {
  return {layers.end() - std::min(count, std::ssize(layers)), layers.end()};
}

/// A pass is as many blocks as it takes to move every coordinate. The last pass has two Gaussian
/// layers in each block, and the pass before it one.
MlpLayout uncertain_layers(const FlowLayout& flow) {
  MlpLayout layers;
  std::set<std::size_t> moved;
  std::ptrdiff_t count = 2;
  for (const auto& block : std::views::reverse(flow.blocks)) {
    const auto own = uncertain_layers(block.subnet, count);
    layers.insert(layers.begin(), own.begin(), own.end());
    moved.insert(block.moved.begin(), block.moved.end());
    if (moved.size() < flow.features) continue;
    moved.clear();
    if (--count == 0) break;
  }
  return layers;
}

}  // namespace

std::vector<float> starting_parameters(const MlpLayout& layers, const FitOptions& options) {
  Random random = Random(options.training.seed).keyed(~0ULL);
  std::vector<float> parameters(layers.back().end());
  for (const auto& layer : layers) {
    for (std::size_t i = layer.offset; i < layer.bias_offset(); ++i) {
      parameters[i] =
          static_cast<float>(random.normal() / std::sqrt(static_cast<double>(layer.inputs)));
    }
    std::fill_n(parameters.data() + layer.slope_offset(), layer.end() - layer.slope_offset(), leak);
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
                         std::span<const SetLayout> sets) {
  const bool fuses = can_fuse(layout) && options.training.dropout == 0 && sets.empty();
  if (fuses && !options.is_batched()) return fused_flow_objective(layout, points, conditions);
  if (const at::Device device(options.device); fuses && device.is_cuda()) {
    if (auto fused = gpu_flow_objective(layout, points, conditions, device)) return *fused;
  }
  return tensor_flow_objective(layout, points, conditions, options, sets);
}

FitOptions without_checkpoints(FitOptions options) {
  options.save_checkpoint = nullptr;
  options.resume.reset();
  return options;
}

Fit fit_flow(const FlowLayout& layout, std::span<const float> points,
             std::span<const float> conditions, std::span<const double> weights,
             const FitOptions& options, std::span<const SetLayout> sets) {
  auto layers = layout.layers();
  for (const auto& set : sets) layers.insert(layers.end(), set.layers.begin(), set.layers.end());
  auto start = starting_parameters(layers, options);
  start_as_identity(layout, options, start);
  return train(flow_objective(layout, points, conditions, options, sets), layers,
               uncertain_layers(layout), start, weights, options);
}

void cool_down_flow(Fit& fit, const FlowLayout& layout, std::span<const float> points,
                    std::span<const float> conditions, std::span<const double> weights,
                    FitOptions options, std::span<const SetLayout> sets) {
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
  auto layers = layout.layers();
  for (const auto& set : sets) layers.insert(layers.end(), set.layers.begin(), set.layers.end());
  auto cooled = train(flow_objective(layout, points, conditions, options, sets), layers, {},
                      fit.parameters, weights, without_checkpoints(options), Keep::last);
  // The choice of the best step has gained about this much from the validation set's noise.
  const double luck =
      10 / (training.validation_fraction.value() * static_cast<double>(weights.size()));
  const auto best = std::ranges::min(fit.losses, {}, [](const auto& at) { return at.validation; });
  if (cooled.losses.back().validation < best.validation + luck) {
    fit.parameters = std::move(cooled.parameters);
  }
}

Fit fit_regression(const MlpLayout& layout, std::span<const float> inputs,
                   std::span<const float> targets, std::span<const double> weights,
                   const FitOptions& options) {
  return train(regression_objective(layout, inputs, targets, at::Device(options.device)), layout,
               {}, starting_parameters(layout, options), weights, options);
}

Fit fit_classifier(const MlpLayout& layout, std::span<const float> inputs,
                   std::span<const float> labels, std::span<const double> weights,
                   const FitOptions& options) {
  return train(classifier_objective(layout, inputs, labels, at::Device(options.device)), layout,
               uncertain_layers(layout), starting_parameters(layout, options), weights, options);
}

Fit fit_choice(const MlpLayout& layout, const Choices& choices, std::span<const double> weights,
               const FitOptions& options) {
  return train(choice_objective(layout, choices, options), layout, uncertain_layers(layout),
               starting_parameters(layout, options), weights, options);
}

void use_threads(int threads) {
  // OpenMP remembers the cores of the process, where OMP_PROC_BIND has bound this thread to one.
  at::set_num_threads(threads > 0 ? threads : default_threads(omp_get_num_procs()));
}

}  // namespace unsmear
