#include "unsmear/xsec/event_sample.hpp"

#include <algorithm>
#include <cmath>

namespace unsmear {

std::vector<double> SampleEvents::matched_rows(std::size_t width) const {
  std::vector<double> rows(truth_of.size() * width, NAN);
  for (std::size_t e = 0; e < truth_of.size(); ++e) {
    if (truth_of[e] != no_truth)
      std::copy_n(&truth_rows[truth_of[e] * width], width, &rows[e * width]);
  }
  return rows;
}

PairedSample EventSample::paired(const Side& truth, const Side& reco,
                                 const std::vector<double>& own_weights) const {
  PairedSample pairs{truth, reco};
  for (std::size_t e = 0; e < own_weights.size(); ++e) {
    const std::size_t match = events->truth_of[e];
    if (match == SampleEvents::no_truth || own_weights[e] == 0) continue;
    pairs.add(&events->truth_rows[match * truth.width()], &events->reco_rows[e * reco.width()],
              own_weights[e]);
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
