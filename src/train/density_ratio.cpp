#include "unsmear/train/density_ratio.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "unsmear/base/random.hpp"
#include "unsmear/nn/networks.hpp"
#include "unsmear/train/defaults.hpp"

namespace unsmear {
namespace {

constexpr std::size_t max_steps = 1500;

double total(std::span<const double> weights) {
  return std::reduce(weights.begin(), weights.end());
}

/// With a last layer of zeros the ratio starts flat, and has no random structure to unlearn.
std::vector<float> flat_start(const MlpLayout& layout, std::uint64_t seed) {
  Random random = Random(seed).keyed(~4ULL);
  std::vector<float> parameters(layout.back().end());
  for (const auto& layer : std::span(layout).first(layout.size() - 1)) {
    const double width = 1 / std::sqrt(static_cast<double>(layer.inputs));
    std::generate_n(&parameters[layer.offset], layer.inputs * layer.outputs,
                    [&] { return static_cast<float>(width * random.normal()); });
  }
  return parameters;
}

Mlp classifier(WeightedInputs numerator, WeightedInputs denominator, FitOptions options) {
  std::vector<float> inputs, labels;
  std::vector<double> weights;
  for (const auto* sample : {&denominator, &numerator}) {
    const auto own = std::ranges::min(sample->weights) < 0
                         ? positive_weights(sample->inputs, sample->weights, options)
                         : std::vector(sample->weights.begin(), sample->weights.end());
    std::ranges::transform(own, std::back_inserter(weights),
                           [sum = total(own)](double weight) { return weight / sum; });
    inputs.insert(inputs.end(), sample->inputs.begin(), sample->inputs.end());
    labels.resize(weights.size(), sample == &numerator ? 1.0F : 0.0F);
  }
  const auto layout = classifier_network(inputs.size() / weights.size());
  options.training = classifier_training(effective_events(weights), options.training.seed);
  options.training.steps = std::min(*options.training.steps, max_steps);
  options.start = flat_start(layout, options.training.seed);
  return {layout,
          fit_classifier(layout, inputs, labels, weights, without_checkpoints(std::move(options)))
              .parameters};
}

Mlp stored_classifier(const std::vector<float>& parameters) {
  const std::size_t least = classifier_network(1).back().end();
  const std::size_t more = classifier_network(2).back().end() - least;
  if (parameters.size() < least || (parameters.size() - least) % more != 0 ||
      !std::ranges::all_of(parameters, [](float value) { return std::isfinite(value); })) {
    throw InputError("it holds a damaged classifier");
  }
  return {classifier_network(1 + (parameters.size() - least) / more), parameters};
}

/// Returns the logit of p for each event, learned from the events that `sizes` gives a weight.
std::vector<float> sign_logits(std::span<const float> inputs, std::span<const double> weights,
                               std::span<const double> sizes, FitOptions options) {
  std::vector<float> labels(weights.size());
  std::ranges::transform(weights, labels.begin(), [](double weight) { return weight > 0; });
  options.stage = "learning the negative weights";
  options.training = classifier_training(effective_events(sizes), options.training.seed);
  const auto layout = classifier_network(inputs.size() / weights.size());
  const auto fit = fit_classifier(layout, inputs, labels, sizes, without_checkpoints(options));
  return Mlp(layout, fit.parameters).evaluate(inputs);
}

/// The events with a logit up to `edge`, whose weights add up to `sum`.
struct Deficit {
  float edge = -INFINITY;
  double sum = 0;
  std::size_t events = 0;
};

/// Returns the edge that makes the sum most negative.
Deficit deepest_deficit(std::span<const float> logits, std::span<const double> weights) {
  std::vector<std::size_t> order(logits.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t i) { return logits[i]; });
  Deficit deepest, running;
  for (const auto i : order) {
    if (logits[i] > running.edge && running.sum < deepest.sum) deepest = running;
    running = {logits[i], running.sum + weights[i], running.events + 1};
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
    const auto logits = sign_logits(inputs, weights, sizes, options);
    const float edge = deepest_deficit(logits, own).edge;
    for (std::size_t i = 0; i < own.size(); ++i) {
      if (own[i] != 0 || logits[i] > edge) continue;
      sum += weights[i];
      variance += weights[i] * weights[i];
    }
  }
  return variance > 0 ? sum / std::sqrt(variance) : 0;
}

double share_above(double share, double level) {
  return std::max(share - level, 0.0) / (1 - level);
}

/// Where the weights cancel, the net share r = 2 p − 1 scatters around 0. To drop only its negative
/// values would add density there. So r becomes max(r − t, 0) / (1 − t), with the level t that
/// keeps the total Σ |w| r. That is 0 if no r is negative.
double level_of_noise(std::span<const double> shares, std::span<const double> sizes) {
  const double total = std::inner_product(shares.begin(), shares.end(), sizes.begin(), 0.0);
  double low = 0, high = std::ranges::max(shares);
  for (int halving = 0; halving < 20; ++halving) {
    const double level = (low + high) / 2;
    double sum = 0;
    for (std::size_t i = 0; i < shares.size(); ++i) sum += sizes[i] * share_above(shares[i], level);
    (sum > total ? low : high) = level;
  }
  return std::max(low, 0.0);
}

}  // namespace

std::vector<double> positive_weights(std::span<const float> inputs, std::span<const double> weights,
                                     const FitOptions& options) {
  std::vector<double> sizes(weights.size());
  std::ranges::transform(weights, sizes.begin(), [](double weight) { return std::abs(weight); });
  const auto logits = sign_logits(inputs, weights, sizes, options);

  const double total = std::reduce(weights.begin(), weights.end());
  if (!(total > 0)) throw InputError("the weights add up to {:.3g}, a negative density", total);
  const Deficit deficit = deepest_deficit(logits, weights);
  if (const double percent = -100 * deficit.sum / total; percent > 1) {
    const auto found =
        formatted("around {} events ({:.1f}% of the net weight)", deficit.events, percent);
    if (deficit_significance(inputs, weights, options) < -4) {
      throw InputError(
          "the weights add up to a negative density {}, which no probability can describe; cut "
          "that region away, or mend the weights",
          found);
    }
    options.monitor.warn(formatted(
        "the weights add up to less than zero {}; their noise explains that, so the density there "
        "is taken as zero",
        found));
  }
  std::vector<double> shares(logits.size());
  std::ranges::transform(logits, shares.begin(), [](double logit) { return std::tanh(logit / 2); });
  const double level = level_of_noise(shares, sizes);
  for (std::size_t i = 0; i < sizes.size(); ++i) sizes[i] *= share_above(shares[i], level);
  return sizes;
}

DensityRatio::DensityRatio(WeightedInputs numerator, WeightedInputs denominator, FitOptions options)
    : network_(classifier(numerator, denominator, std::move(options))),
      totals_(total(numerator.weights) / total(denominator.weights)) {}

DensityRatio::DensityRatio(const TensorFile& file, const std::string& name)
    : network_(stored_classifier(file.get<float>(name))),
      totals_(total(file.get<double>(name + ".overall"))) {
  if (!(totals_ > 0 && std::isfinite(totals_))) throw InputError("it holds a damaged classifier");
}

void DensityRatio::store(TensorFile& file, const std::string& name) const {
  file.put(name, network_.parameters());
  file.put(name + ".overall", std::vector{totals_});
}

std::vector<double> DensityRatio::operator()(std::span<const float> inputs) const {
  const auto logits = network_.evaluate(inputs);
  std::vector<double> ratios(logits.size());
  std::ranges::transform(logits, ratios.begin(),
                         [&](double logit) { return totals_ * std::exp(logit); });
  return ratios;
}

}  // namespace unsmear
