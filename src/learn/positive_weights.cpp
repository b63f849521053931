#include "unsmear/learn/positive_weights.hpp"

#include <cmath>

#include "unsmear/learn/defaults.hpp"
#include "unsmear/runtime/networks.hpp"

namespace unsmear {

std::vector<double> positive_weights(std::span<const float> inputs, std::span<const double> weights,
                                     FitOptions options) {
  std::vector<double> sizes;
  std::vector<float> labels;
  for (const double weight : weights) {
    sizes.push_back(std::abs(weight));
    labels.push_back(weight > 0 ? 1 : 0);
  }
  options.stage = "learning the negative weights";
  options.training = classifier_training(effective_events(sizes), options.training.seed);
  const auto layout = classifier_network(inputs.size() / weights.size());
  const auto logits =
      Mlp(layout,
          fit_classifier(layout, inputs, labels, sizes, without_checkpoints(options)).parameters)
          .evaluate(inputs);

  double positive = 0, negative = 0;
  std::size_t zeroed = 0;
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    sizes[i] *= std::tanh(logits[i] / 2);
    (sizes[i] < 0 ? negative : positive) += std::abs(sizes[i]);
    if (sizes[i] < 0) {
      sizes[i] = 0;
      ++zeroed;
    }
  }
  const double share = 100 * negative / (positive + negative);
  if (!(share <= 1)) {
    throw InputError(
        "the weights add up to a negative density around {} events ({:.1f}% of the net weight), "
        "which no probability can describe; cut that region away, or add events",
        zeroed, share);
  }
  if (zeroed > 0) {
    options.monitor.warn(
        formatted("the weights add up to less than zero around {} events ({:.2g}% of the net "
                  "weight), which are left out",
                  zeroed, share));
  }
  return sizes;
}

}  // namespace unsmear
