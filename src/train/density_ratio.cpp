#include "unsmear/train/density_ratio.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "unsmear/train/defaults.hpp"
#include "unsmear/train/positive_weights.hpp"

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

}  // namespace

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
