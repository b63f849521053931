// The trainings of perceptrons, in plain tensor operations.

#include <ATen/TensorOperators.h>
#include <ATen/core/grad_mode.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/softplus.h>

#include "unsmear/train/tensor_networks.hpp"
#include "unsmear/train/trainer.hpp"

namespace unsmear {
namespace {

using at::Tensor;

/// The logit of an option that a set does not have, which counts for nothing.
constexpr double no_option = -1e4;

/// The cross entropy of `fit_choice`, for which each set has a row of a matrix of logits.
class ChoiceLoss {
 public:
  ChoiceLoss(const MlpLayout& layout, const Candidates& candidates, at::Device device)
      : layout_(layout),
        offsets_(candidates.offsets),
        inputs_(table(candidates.inputs, candidates.shares.size(), layout.front().inputs, device)),
        shares_(view_of(candidates.shares).to(device)),
        device_offsets_(
            indices(std::vector<std::int64_t>(offsets_.begin(), offsets_.end()), device).clone()),
        widest_(device_offsets_.diff().max().item<std::int64_t>()) {}

  /// Evaluates only the options that the sets have.
  [[nodiscard]] Tensor ragged(const Tensor& parameters, std::span<const std::int64_t> sets) const {
    std::size_t widest = 0;
    for (const auto set : sets) widest = std::max(widest, offsets_[set + 1] - offsets_[set]);
    std::vector<std::int64_t> options, positions;
    for (std::size_t i = 0; i < sets.size(); ++i) {
      for (std::size_t option = offsets_[sets[i]]; option < offsets_[sets[i] + 1]; ++option) {
        options.push_back(static_cast<std::int64_t>(option));
        positions.push_back(static_cast<std::int64_t>(i * widest + option - offsets_[sets[i]]));
      }
    }
    const auto chosen = indices(options, inputs_.device()).clone();
    const auto logits = logits_of(parameters, chosen);
    const auto matrix =
        logits.new_full({static_cast<std::int64_t>(sets.size() * widest)}, no_option)
            .index_copy(0, indices(positions, inputs_.device()).clone(), logits);
    return loss(matrix.view({std::ssize(sets), -1}), logits, chosen);
  }

  /// Evaluates as many options for each set as the largest has, so that all batches are alike.
  [[nodiscard]] Tensor padded(const Tensor& parameters, const Tensor& sets) const {
    const auto options =
        device_offsets_.take(sets).unsqueeze(1) + at::arange(widest_, sets.options());
    const auto is_absent = (options >= device_offsets_.take(sets + 1).unsqueeze(1)).flatten();
    const auto chosen = options.flatten().masked_fill(is_absent, 0);
    const auto logits = logits_of(parameters, chosen);
    return loss(logits.masked_fill(is_absent, no_option).view_as(options),
                logits.masked_fill(is_absent, 0), chosen);
  }

 private:
  [[nodiscard]] Tensor logits_of(const Tensor& parameters, const Tensor& options) const {
    return run_mlp(layout_, parameters, inputs_.index_select(0, options)).squeeze(1);
  }
  [[nodiscard]] Tensor loss(const Tensor& matrix, const Tensor& logits,
                            const Tensor& options) const {
    return (matrix.logsumexp(1).sum() - logits.dot(shares_.index_select(0, options))) /
           matrix.size(0);
  }

  const MlpLayout& layout_;
  std::span<const std::size_t> offsets_;
  Tensor inputs_, shares_, device_offsets_;
  std::int64_t widest_;
};

Fit fit_mlp(const Objective& objective, const MlpLayout& layout, std::span<const double> weights,
            const FitOptions& options) {
  const auto blocks = blocks_of(layout);
  return train(objective, blocks, blocks_of(gaussian_layers(layout)),
               starting_parameters(blocks, options), weights, options);
}

/// Minimises the mean of `loss(outputs, targets)`, with a row of `targets` for each of the inputs.
Fit fit_targets(Tensor (*loss)(const Tensor&, const Tensor&), const MlpLayout& layout,
                std::span<const float> inputs, std::span<const float> targets,
                std::span<const double> weights, const FitOptions& options) {
  const at::Device device(options.device);
  const std::size_t width = layout.front().inputs, events = inputs.size() / width;
  const auto x = table(inputs, events, width, device),
             y = table(targets, events, layout.back().outputs, device);
  const auto mean = [&](const Tensor& parameters, const Rows& rows) {
    const auto outputs = run_mlp(layout, parameters, x.index_select(0, rows.indices));
    return loss(outputs, y.index_select(0, rows.indices)).mean();
  };
  return fit_mlp({mean, Replay::possible}, layout, weights, options);
}

}  // namespace

Fit fit_regression(const MlpLayout& layout, std::span<const float> inputs,
                   std::span<const float> targets, std::span<const double> weights,
                   const FitOptions& options) {
  const auto loss = [](const Tensor& outputs, const Tensor& y) { return (outputs - y).square(); };
  return fit_targets(loss, layout, inputs, targets, weights, options);
}

Fit fit_classifier(const MlpLayout& layout, std::span<const float> inputs,
                   std::span<const float> labels, std::span<const double> weights,
                   const FitOptions& options) {
  const auto loss = [](const Tensor& logits, const Tensor& y) {
    return at::softplus(logits) - logits * y;
  };
  return fit_targets(loss, layout, inputs, labels, weights, options);
}

Fit fit_choice(const MlpLayout& layout, const Candidates& candidates,
               std::span<const double> weights, const FitOptions& options) {
  const ChoiceLoss loss(layout, candidates, at::Device(options.device));
  const bool pads = options.is_batched();
  const auto mean = [&](const Tensor& parameters, const Rows& sets) {
    return pads && at::GradMode::is_enabled() ? loss.padded(parameters, sets.indices)
                                              : loss.ragged(parameters, sets.numbers);
  };
  return fit_mlp({mean, pads ? Replay::possible : Replay::never}, layout, weights, options);
}

}  // namespace unsmear
