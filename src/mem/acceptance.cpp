#include "unsmear/mem/acceptance.hpp"

#include <cmath>

#include "unsmear/learn/defaults.hpp"
#include "unsmear/mem/origins.hpp"

namespace unsmear {
namespace {

std::vector<float> inputs_of(const Topology& topology, std::span<const Hard> events) {
  std::vector<float> inputs;
  for (const auto& event : events) add_hard_inputs(topology, event, inputs);
  return inputs;
}

}  // namespace

std::vector<double> Acceptance::of(const Topology& topology, std::span<const Hard> events) const {
  auto inputs = inputs_of(topology, events);
  scaler.apply(inputs);
  std::vector<double> result;
  result.reserve(events.size());
  for (const double logit : network.evaluate(inputs)) result.push_back(1 / (1 + std::exp(-logit)));
  return result;
}

Acceptance train_acceptance(const Topology& topology, std::span<const Hard> events,
                            std::span<const float> selected, std::span<const double> weights,
                            Stages& stages) {
  auto inputs = inputs_of(topology, events);
  const auto scaler = Scaler::fit(inputs, inputs.size() / events.size());
  scaler.apply(inputs);
  return {scaler, stages.classifier({"acceptance", effective_events(weights), 12}, inputs, selected,
                                    weights)};
}

}  // namespace unsmear
