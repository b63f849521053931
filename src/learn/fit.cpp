#include "unsmear/learn/fit.hpp"

#include <ATen/Parallel.h>
#include <ATen/ops/zeros.h>
#include <omp.h>

#include <algorithm>
#include <cmath>
#include <ranges>
#include <set>

#include "unsmear/base/random.hpp"
#include "unsmear/learn/trainer.hpp"

namespace unsmear {
namespace {

/// Unless they are given, weights with the variance 1 / inputs, and zero biases.
std::vector<float> starting_parameters(const MlpLayout& layers, const FitOptions& options) {
  if (!options.start.empty()) return options.start;
  Random random = Random(options.training.seed).keyed(~0ULL);
  std::vector<float> parameters(layers.back().end());
  for (const auto& layer : layers) {
    for (std::size_t i = layer.offset; i < layer.bias_offset(); ++i) {
      parameters[i] =
          static_cast<float>(random.normal() / std::sqrt(static_cast<double>(layer.inputs)));
    }
  }
  return parameters;
}

/// The output layers of the last blocks, as many as it takes to move every coordinate. Other layers
/// can make the same changes to the density, and independent Gaussians would count those again.
MlpLayout uncertain_layers(const FlowLayout& flow) {
  MlpLayout layers;
  std::set<std::size_t> moved;
  for (const auto& block : std::views::reverse(flow.blocks)) {
    if (moved.size() == flow.features) break;
    moved.insert(block.moved.begin(), block.moved.end());
    layers.insert(layers.begin(), block.subnet.back());
  }
  return layers;
}

}  // namespace

Fit fit_flow(const FlowLayout& layout, std::span<const float> points,
             std::span<const float> conditions, std::span<const double> weights,
             const FitOptions& options) {
  const auto layers = layout.layers();
  auto start = starting_parameters(layers, options);
  // The flow starts as the identity, which already has the right marginals.
  for (const auto& block : layout.blocks) {
    const auto& last = block.subnet.back();
    if (options.start.empty()) std::fill_n(&start[last.offset], last.end() - last.offset, 0.0F);
  }
  const at::Device device(options.device);
  return train(device.is_cpu() ? fused_flow_objective(layout, points, conditions)
                               : tensor_flow_objective(layout, points, conditions, device),
               layers, uncertain_layers(layout), start, weights, options);
}

Fit fit_classifier(const MlpLayout& layout, std::span<const float> inputs,
                   std::span<const float> labels, std::span<const double> weights,
                   const FitOptions& options) {
  return train(classifier_objective(layout, inputs, labels, at::Device(options.device)), layout,
               {layout.back()}, starting_parameters(layout, options), weights, options);
}

Fit fit_choice(const MlpLayout& layout, const Choices& choices, std::span<const double> weights,
               const FitOptions& options) {
  return train(choice_objective(layout, choices, at::Device(options.device)), layout,
               {layout.back()}, starting_parameters(layout, options), weights, options);
}

void check_device(const std::string& device) {
  if (device == "cpu") return;
  if (device != "cuda" && !device.starts_with("cuda:")) {
    throw InputError("the device '{}' is unknown; choose cpu, cuda or cuda:N", device);
  }
  try {
    at::zeros({1}, at::Device(device));
  } catch (const c10::Error&) {
    throw InputError(
        "the device '{}' is absent: this machine has no such GPU, or this build's LibTorch has no "
        "CUDA (see docs/install.md); use --device cpu",
        device);
  }
}

void use_threads(int threads) {
  static const int all = omp_get_max_threads();
  at::set_num_threads(threads > 0 ? threads : all);
}

}  // namespace unsmear
