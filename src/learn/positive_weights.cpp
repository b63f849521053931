#include "unsmear/learn/positive_weights.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "unsmear/base/random.hpp"
#include "unsmear/learn/defaults.hpp"
#include "unsmear/runtime/networks.hpp"

namespace unsmear {
namespace {

/// The classifier's output f for each event. It learns from the events that `sizes` gives a weight.
std::vector<float> sign_outputs(std::span<const float> inputs, std::span<const double> weights,
                                std::span<const double> sizes, FitOptions options) {
  std::vector<float> labels(weights.size());
  std::ranges::transform(weights, labels.begin(), [](double weight) { return weight > 0; });
  options.stage = "learning the negative weights";
  options.training = classifier_training(effective_events(sizes), options.training.seed);
  const auto layout = classifier_network(inputs.size() / weights.size());
  const auto fit =
      fit_classifier(layout, inputs, labels, sizes, without_checkpoints(options), Logits::positive);
  return Mlp(layout, fit.parameters).evaluate(inputs);
}

/// The events with an output up to `edge`, whose weights add up to `sum`.
struct Deficit {
  float edge = -INFINITY;
  double sum = 0;
  std::size_t events = 0;
};

/// The edge that makes the sum most negative.
Deficit deepest_deficit(std::span<const float> outputs, std::span<const double> weights) {
  std::vector<std::size_t> order(outputs.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t i) { return outputs[i]; });
  Deficit deepest, running;
  for (const auto i : order) {
    if (outputs[i] > running.edge && running.sum < deepest.sum) deepest = running;
    running = {outputs[i], running.sum + weights[i], running.events + 1};
  }
  return running.sum < deepest.sum ? running : deepest;
}

/// A classifier finds some negative region in any noise. So each half of the events names its
/// deepest deficit, and the other half's weights there are summed. Returns that sum in units of its
/// standard deviation.
double deficit_significance(std::span<const float> inputs, std::span<const double> weights,
                            const FitOptions& options) {
  double sum = 0, variance = 0;
  for (const std::uint64_t half : {0, 1}) {
    std::vector<double> own(weights.size()), sizes(weights.size());
    Random random(options.training.seed);
    for (std::size_t i = 0; i < own.size(); ++i) {
      own[i] = random.below(2) == half ? weights[i] : 0;
      sizes[i] = std::abs(own[i]);
    }
    const auto outputs = sign_outputs(inputs, weights, sizes, options);
    const float edge = deepest_deficit(outputs, own).edge;
    for (std::size_t i = 0; i < own.size(); ++i) {
      if (own[i] != 0 || outputs[i] > edge) continue;
      sum += weights[i];
      variance += weights[i] * weights[i];
    }
  }
  return variance > 0 ? sum / std::sqrt(variance) : 0;
}

}  // namespace

std::vector<double> positive_weights(std::span<const float> inputs, std::span<const double> weights,
                                     FitOptions options) {
  std::vector<double> sizes(weights.size());
  std::ranges::transform(weights, sizes.begin(), [](double weight) { return std::abs(weight); });
  const auto outputs = sign_outputs(inputs, weights, sizes, options);

  const double total = std::reduce(weights.begin(), weights.end());
  if (!(total > 0)) throw InputError("the weights add up to {:.3g}, a negative density", total);
  const Deficit deficit = deepest_deficit(outputs, weights);
  if (const double percent = -100 * deficit.sum / total; percent > 1) {
    const auto found =
        formatted("around {} events ({:.1f}% of the net weight)", deficit.events, percent);
    if (deficit_significance(inputs, weights, options) < -4) {
      throw InputError(
          "the weights add up to a negative density {}, which no probability can describe; cut "
          "that "
          "region away, or mend the weights",
          found);
    }
    options.monitor.warn(formatted(
        "the weights add up to less than zero {}; their noise explains that, so the density there "
        "is taken as nearly zero",
        found));
  }
  // With the logit softplus(f), 2 p − 1 is 1 / (1 + 2 exp(−f)).
  for (std::size_t i = 0; i < sizes.size(); ++i) sizes[i] /= 1 + 2 * std::exp(-double{outputs[i]});
  return sizes;
}

}  // namespace unsmear
