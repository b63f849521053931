#include "unsmear/measure/acceptance.hpp"

#include <cmath>

#include "unsmear/measure/object_sources.hpp"

namespace unsmear {

std::vector<double> Acceptance::of(const Topology& topology,
                                   std::span<const PartonEvent> events) const {
  auto inputs = parton_inputs(topology, events);
  scaler.apply(inputs);
  std::vector<double> result;
  result.reserve(events.size());
  for (const double logit : network.evaluate(inputs)) result.push_back(1 / (1 + std::exp(-logit)));
  return result;
}

}  // namespace unsmear
