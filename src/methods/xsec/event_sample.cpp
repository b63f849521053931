#include "unsmear/xsec/event_sample.hpp"

#include <algorithm>

namespace unsmear {

Dataset EventSample::paired() const {
  Dataset pairs = events->blank();
  for (std::size_t e = 0; e < weights.size(); ++e) {
    const std::size_t match = events->truth_of[e];
    if (match != Dataset::no_truth && weights[e] != 0)
      pairs.add(events->truth[match], events->reco[e], weights[e]);
  }
  return pairs;
}

void MeasuredSamples::replace(const EventSample& sample) {
  if (simulation.name == sample.name) simulation = sample;
  for (auto* group : {&data, &backgrounds}) {
    std::ranges::replace(*group, sample.name, sample, &EventSample::name);
  }
}

}  // namespace unsmear
