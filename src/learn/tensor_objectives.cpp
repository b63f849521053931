#include <ATen/TensorOperators.h>
#include <ATen/core/grad_mode.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/softplus.h>

#include "unsmear/learn/objective.hpp"
#include "unsmear/learn/tensor_flow.hpp"

namespace unsmear {
namespace {

using at::Tensor;

/// As `encode_sets` in the runtime.
Tensor run_sets(std::span<const SetLayout> sets, const Tensor& parameters,
                const Tensor& conditions) {
  if (sets.empty()) return conditions;
  std::vector<std::int64_t> widths{conditions.size(1)};
  for (const auto& set : sets) {
    widths.push_back(static_cast<std::int64_t>(set.members * set.layers.front().inputs));
    widths.front() -= widths.back();
  }
  auto parts = conditions.split_with_sizes(widths, 1);
  for (std::size_t i = 0; i < sets.size(); ++i) {
    const auto& [count, layers] = sets[i];
    const auto members =
        parts[i + 1].reshape({-1, static_cast<std::int64_t>(layers.front().inputs)});
    const auto own = parameters.slice(0, layers.front().offset, layers.back().end());
    parts[i + 1] = (run_mlp(layers, own, members) * (members != 0).any(1, true))
                       .view({conditions.size(0), static_cast<std::int64_t>(count), -1})
                       .sum(1);
  }
  return at::cat(parts, 1);
}

/// The logit of an option that a set does not have, which counts for nothing.
constexpr double no_option = -1e4;

/// The cross entropy of `fit_choice`, for which each set has a row of a matrix of logits.
class ChoiceLoss {
 public:
  ChoiceLoss(const MlpLayout& layout, const Choices& choices, at::Device device)
      : layout_(layout),
        offsets_(choices.offsets),
        inputs_(table(choices.inputs, choices.shares.size(), layout.front().inputs, device)),
        shares_(view_of(choices.shares).to(device)),
        device_offsets_(
            indices(std::vector<std::int64_t>(offsets_.begin(), offsets_.end()), device).clone()),
        widest_(device_offsets_.diff().max().item<std::int64_t>()) {}

  /// Evaluates only the options that the sets have.
  [[nodiscard]] Tensor ragged(const Tensor& parameters, std::span<const std::int64_t> sets) const {
    std::size_t widest = 0;
    for (const auto set : sets) widest = std::max(widest, offsets_[set + 1] - offsets_[set]);
    std::vector<std::int64_t> options, places;
    for (std::size_t i = 0; i < sets.size(); ++i) {
      for (std::size_t option = offsets_[sets[i]]; option < offsets_[sets[i] + 1]; ++option) {
        options.push_back(static_cast<std::int64_t>(option));
        places.push_back(static_cast<std::int64_t>(i * widest + option - offsets_[sets[i]]));
      }
    }
    const auto chosen = indices(options, inputs_.device()).clone();
    const auto logits = logits_of(parameters, chosen);
    const auto matrix =
        logits.new_full({static_cast<std::int64_t>(sets.size() * widest)}, no_option)
            .index_copy(0, indices(places, inputs_.device()).clone(), logits);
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

}  // namespace

Objective tensor_flow_objective(const FlowLayout& layout, std::span<const float> points,
                                std::span<const float> conditions, const FitOptions& options,
                                std::span<const SetLayout> sets) {
  const at::Device device(options.device);
  const std::size_t events = points.size() / layout.features;
  return {[&layout, sets, training = options.training,
           flow = TensorFlow(layout, Direction::to_latent, device),
           x = table(points, events, layout.features, device),
           c = table(conditions, events, conditions.size() / events, device)](
              const Tensor& parameters, const Rows& rows) {
            const Dropout dropout{at::GradMode::is_enabled() ? training.dropout : 0,
                                  Random(training.seed).keyed(~20ULL), rows.step};
            return -flow(parameters.slice(0, 0, layout.parameters()),
                         x.index_select(0, rows.indices),
                         run_sets(sets, parameters, c.index_select(0, rows.indices)), dropout)
                        .log_density.mean();
          },
          Replay::possible};
}

Objective regression_objective(const MlpLayout& layout, std::span<const float> inputs,
                               std::span<const float> targets, at::Device device) {
  const std::size_t width = layout.front().inputs, events = inputs.size() / width;
  return {[&layout, x = table(inputs, events, width, device),
           y = table(targets, events, layout.back().outputs, device)](const Tensor& parameters,
                                                                      const Rows& rows) {
            const auto outputs = run_mlp(layout, parameters, x.index_select(0, rows.indices));
            return (outputs - y.index_select(0, rows.indices)).square().mean();
          },
          Replay::possible};
}

Objective classifier_objective(const MlpLayout& layout, std::span<const float> inputs,
                               std::span<const float> labels, at::Device device) {
  return {
      [&layout, x = table(inputs, labels.size(), layout.front().inputs, device),
       y = table(labels, labels.size(), 1, device)](const Tensor& parameters, const Rows& rows) {
        const auto logits = run_mlp(layout, parameters, x.index_select(0, rows.indices));
        return (at::softplus(logits) - logits * y.index_select(0, rows.indices)).mean();
      },
      Replay::possible};
}

Objective choice_objective(const MlpLayout& layout, const Choices& choices,
                           const FitOptions& options) {
  return {[loss = ChoiceLoss(layout, choices, at::Device(options.device)),
           pads = options.is_batched()](const Tensor& parameters, const Rows& sets) {
            return pads && at::GradMode::is_enabled() ? loss.padded(parameters, sets.indices)
                                                      : loss.ragged(parameters, sets.numbers);
          },
          options.is_batched() ? Replay::possible : Replay::never};
}

}  // namespace unsmear
