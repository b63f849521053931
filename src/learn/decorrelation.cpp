#include "unsmear/learn/decorrelation.hpp"

#include <ATen/TensorOperators.h>
#include <ATen/core/grad_mode.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/softplus.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "unsmear/base/random.hpp"
#include "unsmear/kernels/distance_correlation.hpp"
#include "unsmear/learn/tensor_networks.hpp"
#include "unsmear/learn/trainer.hpp"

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
        labels_(set.labels),
        x_(table(set.inputs, labels_.size(), layout.front().inputs, device)),
        y_(view_of(labels_).to(device)) {}

  struct Pass {
    Tensor cross_entropy;
    Tensor scores;                   ///< Of the background.
    std::vector<std::int64_t> rows;  ///< Of the same events.
  };

  Pass operator()(const Tensor& parameters, std::span<const std::int64_t> batch) const {
    std::vector rows(batch.begin(), batch.end());
    const auto signal =
        std::ranges::stable_partition(rows, [&](auto r) { return labels_[r] == 0; });
    const auto background = std::ssize(rows) - std::ssize(signal);
    const auto chosen = indices(rows, x_.device()).clone();
    const auto logits = run_mlp(layout_, parameters, x_.index_select(0, chosen)).squeeze(1);
    rows.resize(background);
    return {
        (at::softplus(logits) - logits * y_.index_select(0, chosen)).mean(),
        (logits.narrow(0, 0, background) - cut(to_vector(logits.slice(0, background)))).sigmoid(),
        std::move(rows)};
  }

 private:
  [[nodiscard]] float cut(std::vector<float> signal) const {
    // Beyond this, hardly any background of a batch would count.
    constexpr float largest = 3;
    std::erase_if(signal, [](float logit) { return std::isnan(logit); });
    if (signal.empty()) return 0;
    const auto nth = signal.begin() + static_cast<std::ptrdiff_t>(efficiency_ * std::ssize(signal));
    std::ranges::nth_element(signal, nth, std::greater());
    return std::clamp(*nth, -largest, largest);
  }

  const MlpLayout& layout_;
  double efficiency_;
  std::span<const float> labels_;
  Tensor x_, y_;
};

/// The kernel runs on the CPU. Its gradient reaches autograd through a term whose value is 0.
Tensor distance_correlation_loss(const Tensor& scores, std::span<const double> targets) {
  const auto values = to_vector(scores);
  std::vector<double> slopes(values.size());
  const double value = squared_distance_correlation(
      std::vector<double>(values.begin(), values.end()), targets, {}, slopes);
  const auto gradient = at::from_blob(slopes.data(), {std::ssize(slopes)}, at::kDouble)
                            .to(scores.device(), at::kFloat);
  return (scores - scores.detach()).dot(gradient) + value;
}

/// The penalty's weight once this `share` of the steps is taken. It rises geometrically to
/// `lambda`.
///
/// At full weight, the plain classifier's dCor² would dwarf its cross entropy. The quickest way
/// down is then to drown the score in inputs that tell nothing, and the classifier never recovers.
double eased_lambda(double lambda, double share) {
  constexpr double first = 1.5, rising_share = 0.6;
  if (lambda <= first || share >= rising_share) return lambda;
  return first * std::pow(lambda / first, share / rising_share);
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

  /// −log p(targets | scores) up to a constant, as a mean over the events.
  [[nodiscard]] Tensor loss(const Tensor& parameters, const Tensor& scores,
                            std::span<const std::int64_t> rows) const {
    const auto targets = targets_.index_select(0, indices(rows, targets_.device()));
    // With standardised scores, the classifier gains nothing by making their differences small.
    const auto centred = scores - scores.mean();
    const auto inputs = centred * (centred.square().mean() + 1e-12).rsqrt();
    const auto outputs = run_mlp(layers_, parameters * pace, inputs.unsqueeze(1));
    if (kind_ == AdversaryKind::regression) return (outputs - targets).square().sum(1).mean() / 2;
    if (kind_ == AdversaryKind::binned) {
      return -outputs.log_softmax(1).gather(1, targets.to(at::kLong)).mean();
    }
    const auto width = static_cast<std::int64_t>(width_);
    const auto parts =
        outputs.view({std::ssize(rows), 1 + 2 * width, -1}).split_with_sizes({1, width, width}, 1);
    // The floor keeps a component from collapsing onto a discrete value.
    const auto sigma = at::softplus(parts[2]) + 0.1;
    const auto terms = ((targets.unsqueeze(2) - parts[1]) / sigma).square() / 2 + sigma.log();
    return -(parts[0].squeeze(1).log_softmax(1) - terms.sum(1)).logsumexp(1).mean();
  }

 private:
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
  const Classifier classifier(layout, set, penalty.efficiency, at::Device(options.device));
  const std::size_t width = set.targets.size() / set.labels.size();
  double lambda = 0;
  const auto loss_of = [&](const Tensor& parameters, const Rows& batch) {
    const auto [cross_entropy, scores, rows] = classifier(parameters, batch.numbers);
    if (rows.empty()) return cross_entropy;
    std::vector<double> targets;
    for (const auto row : rows) {
      std::ranges::copy(set.targets.subspan(row * width, width), std::back_inserter(targets));
    }
    return cross_entropy + lambda * distance_correlation_loss(scores, targets);
  };
  return train({loss_of}, layout, {}, options.start, set.weights, options, Keep::last,
               [&](double share) { lambda = eased_lambda(penalty.lambda, share); });
}

Fit fit_against_adversary(const MlpLayout& layout, const DecorrelationSet& set, AdversaryKind kind,
                          Penalty penalty, const FitOptions& options) {
  const at::Device device(options.device);
  const auto own = static_cast<std::int64_t>(layout.back().end());
  const Classifier classifier(layout, set, penalty.efficiency, device);
  const Adversary adversary(kind, set, own, device);
  const auto loss_of = [&](const Tensor& parameters, const Rows& batch) {
    const auto [cross_entropy, scores, rows] =
        classifier(parameters.slice(0, 0, own), batch.numbers);
    if (rows.size() < 2 || !at::GradMode::is_enabled()) return cross_entropy;
    // The same scores, but the gradient that flows back through them is multiplied by −λ. So one
    // descent trains the adversary, and the classifier against it.

    const auto reversed = scores.detach() - penalty.lambda * (scores - scores.detach());
    const auto loss = adversary.loss(parameters.slice(0, own), reversed, rows);
    return cross_entropy + (loss - loss.detach());
  };
  auto layers = layout;
  layers.insert(layers.end(), adversary.layers().begin(), adversary.layers().end());
  auto start = options.start;
  adversary.start(start, Random(options.training.seed).keyed(~1ULL));
  auto fit = train({loss_of}, layers, {}, start, set.weights, options, Keep::last);
  fit.parameters.resize(own);
  return fit;
}

Fit fit_smooth_flow(const FlowLayout& layout, std::span<const float> points,
                    std::span<const float> conditions, std::span<const double> weights,
                    const FitOptions& options) {
  auto start = starting_parameters(layout.layers(), options);
  start_as_identity(layout, options, start);
  return train(flow_objective(layout, points, conditions, options), layout.layers(), {}, start,
               weights, options, Keep::last);
}

}  // namespace unsmear
