#include "unsmear/tag/decorrelation.hpp"

#include <ATen/TensorOperators.h>
#include <ATen/core/grad_mode.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/rsub.h>
#include <ATen/ops/softplus.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "unsmear/base/random.hpp"
#include "unsmear/gpu/gpu.hpp"
#include "unsmear/kernels/distance_correlation.hpp"
#include "unsmear/train/cuda_graph.hpp"
#include "unsmear/train/tensor_networks.hpp"
#include "unsmear/train/trainer.hpp"

namespace unsmear {
namespace {

using at::Tensor;

/// The classifier's pass over a batch, for a penalty to build on.
class Classifier {
 public:
  Classifier(const MlpLayout& layout, const DecorrelationSet& set, double efficiency,
             at::Device device)
      : layout_(layout),
        efficiency_(efficiency),
        x_(table(set.inputs, set.labels.size(), layout.front().inputs, device)),
        y_(view_of(set.labels).to(device)) {}

  struct Pass {
    Tensor cross_entropy, scores;
    Tensor shares;  ///< Each event's share of the background, so that all batches have one shape.
  };

  Pass operator()(const Tensor& parameters, const Tensor& rows) const {
    const auto logits = run_mlp(layout_, parameters, x_.index_select(0, rows)).squeeze(1);
    const auto labels = y_.index_select(0, rows), is_background = at::rsub(labels, 1);
    return {(at::softplus(logits) - logits * labels).mean(),
            (logits - cut(logits.detach(), labels)).sigmoid(),
            is_background / is_background.sum().clamp_min(1)};
  }

 private:
  /// Returns the logit above which the signal has the efficiency, or 0 without signal.
  [[nodiscard]] Tensor cut(const Tensor& logits, const Tensor& labels) const {
    // Beyond this, hardly any background of a batch would count.
    constexpr float largest = 3;
    const auto falling = std::get<0>(logits.masked_fill(labels == 0, -largest).sort(0, true));
    const auto place = (labels.sum() * efficiency_).to(at::kLong).clamp_max(labels.size(0) - 1);
    return falling.gather(0, place.unsqueeze(0)).clamp(-largest, largest) * labels.amax();
  }

  const MlpLayout& layout_;
  double efficiency_;
  Tensor x_, y_;
};

/// Returns the penalty's weight after this `share` of the steps. It rises geometrically to
/// `lambda`.
///
/// At full weight, the plain classifier's dCor² would dwarf its cross entropy. The quickest way
/// down is then to drown the score in inputs that tell nothing, and the classifier never recovers.
Tensor eased_lambda(double lambda, const Tensor& share) {
  constexpr double highest_first = 1.5, rising_share = 0.6;
  const double growth = std::log(std::max(lambda / highest_first, 1.0));
  return ((share / rising_share - 1).clamp_max(0) * growth).exp() * lambda;
}

class Adversary {
 public:
  Adversary(AdversaryKind kind, const DecorrelationSet& set, std::size_t offset, at::Device device)
      : kind_(kind),
        width_(set.targets.size() / set.labels.size()),
        targets_(table(set.targets, set.labels.size(), width_, device)) {
    const auto bins = static_cast<std::size_t>(std::max(std::ranges::max(set.targets), 0.0F)) + 1;
    const std::size_t outputs = kind == AdversaryKind::binned    ? bins
                                : kind == AdversaryKind::mixture ? components * (1 + 2 * width_)
                                                                 : width_;
    layers_ = lay_out_mlp(1, std::array{units, outputs}, Activation::sigmoid, offset);
  }

  [[nodiscard]] const MlpLayout& layers() const { return layers_; }

  /// Appends its parameters. Its units start as steps that are spread over the scores, and its
  /// prediction as the same for every score.
  void start(std::vector<float>& parameters, Random random) const {
    parameters.resize(layers_.back().end());
    const auto &first = layers_.front(), &last = layers_.back();
    for (std::size_t unit = 0; unit < first.outputs; ++unit) {
      const double place = (static_cast<double>(unit) + 0.5) / static_cast<double>(first.outputs);
      const double slope = unit % 2 == 0 ? 4 : -4;
      parameters[first.offset + unit] = static_cast<float>(slope / pace);
      parameters[first.bias_offset() + unit] = static_cast<float>(-slope * (5 * place - 1) / pace);
    }
    // The components of a mixture must differ.
    for (std::size_t i = last.bias_offset(); i < last.end(); ++i) {
      parameters[i] = static_cast<float>(0.5 * random.normal() / pace);
    }
  }

  /// Returns −log p(targets | scores) up to a constant, averaged with the events' `shares`.
  [[nodiscard]] Tensor loss(const Tensor& parameters, const Tensor& scores, const Tensor& shares,
                            const Tensor& rows) const {
    // With standardised scores, the classifier gains nothing by making their differences small.
    const auto centred = (scores - scores.dot(shares)) * (shares > 0);
    const auto inputs = centred * (centred.square().dot(shares) + 1e-12).rsqrt();
    const auto outputs = run_mlp(layers_, parameters * pace, inputs.unsqueeze(1));
    return negative_log_likelihoods(outputs, targets_.index_select(0, rows)).dot(shares);
  }

 private:
  [[nodiscard]] Tensor negative_log_likelihoods(const Tensor& outputs,
                                                const Tensor& targets) const {
    if (kind_ == AdversaryKind::regression) return (outputs - targets).square().sum(1) / 2;
    if (kind_ == AdversaryKind::binned) {
      return -outputs.log_softmax(1).gather(1, targets.to(at::kLong)).squeeze(1);
    }
    const auto width = static_cast<std::int64_t>(width_);
    const auto parts = outputs.view({outputs.size(0), 1 + 2 * width, components})
                           .split_with_sizes({1, width, width}, 1);
    // The floor keeps a component from collapsing onto a discrete value.
    const auto sigma = at::softplus(parts[2]) + 0.1;
    const auto terms = ((targets.unsqueeze(2) - parts[1]) / sigma).square() / 2 + sigma.log();
    return -(parts[0].squeeze(1).log_softmax(1) - terms.sum(1)).logsumexp(1);
  }

  static constexpr std::size_t units = 16, components = 5;
  /// The adversary must keep up with the classifier. Its weights are its parameters times this, so
  /// that the one optimiser moves them that much faster.
  static constexpr double pace = 30;

  AdversaryKind kind_;
  std::size_t width_;
  Tensor targets_;
  MlpLayout layers_;
};

}  // namespace

Fit fit_disco(const MlpLayout& layout, const DecorrelationSet& set, Penalty penalty,
              const FitOptions& options) {
  const at::Device device(options.device);
  const Classifier classifier(layout, set, penalty.efficiency, device);
  const auto targets =
      table(set.targets, set.labels.size(), set.targets.size() / set.labels.size(), device);
  const auto steps = static_cast<double>(options.training.steps.value());
  const auto loss_of = [&](const Tensor& parameters, const Rows& rows) {
    const auto [cross_entropy, scores, shares] = classifier(parameters, rows.indices);
    const auto own = targets.index_select(0, rows.indices);
    const auto correlation =
        (scores.is_cpu() ? correlation_on_cpu : correlation_on_gpu)(scores, own, shares);
    if (!at::GradMode::is_enabled()) return cross_entropy + penalty.lambda * correlation;
    return cross_entropy + eased_lambda(penalty.lambda, (rows.step - 1) / steps) * correlation;
  };
  return train({loss_of, Replay::possible}, blocks_of(layout), {}, options.start, set.weights,
               options, Keep::last);
}

Fit fit_against_adversary(const MlpLayout& layout, const DecorrelationSet& set, AdversaryKind kind,
                          Penalty penalty, const FitOptions& options) {
  const at::Device device(options.device);
  const auto own = static_cast<std::int64_t>(layout.back().end());
  const Classifier classifier(layout, set, penalty.efficiency, device);
  const Adversary adversary(kind, set, own, device);
  const auto loss_of = [&](const Tensor& parameters, const Rows& rows) {
    const auto [cross_entropy, scores, shares] =
        classifier(parameters.slice(0, 0, own), rows.indices);
    if (!at::GradMode::is_enabled()) return cross_entropy;
    // The same scores, but the gradient that flows back through them is multiplied by −λ. So one
    // descent trains the adversary, and the classifier against it.
    const auto reversed = scores.detach() - penalty.lambda * (scores - scores.detach());
    // The CPU saves the work on the signal, which counts for nothing.
    const auto counted = [&](const Tensor& all) {
      return options.is_batched() ? all : all.index_select(0, shares.nonzero().squeeze(1));
    };
    const auto loss = adversary.loss(parameters.slice(0, own), counted(reversed), counted(shares),
                                     counted(rows.indices));
    return cross_entropy + (loss - loss.detach());
  };
  auto layers = layout;
  layers.insert(layers.end(), adversary.layers().begin(), adversary.layers().end());
  auto start = options.start;
  adversary.start(start, Random(options.training.seed).keyed(~1ULL));
  auto fit = train({loss_of, Replay::possible}, blocks_of(layers), {}, start, set.weights, options,
                   Keep::last);
  fit.parameters.resize(own);
  return fit;
}

Fit fit_smooth_flow(const FlowLayout& layout, std::span<const float> points,
                    std::span<const float> conditions, std::span<const double> weights,
                    const FitOptions& options) {
  const auto blocks = blocks_of(layout);
  auto start = starting_parameters(blocks, options);
  start_as_identity(layout, options, start);
  return train(flow_objective(layout, points, conditions, options), blocks, {}, start, weights,
               options, Keep::last);
}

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
