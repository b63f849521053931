#include "unsmear/unfold/training_set.hpp"

#include "unsmear/base/fingerprint.hpp"
#include "unsmear/base/parallel.hpp"
#include "unsmear/event/repeated_events.hpp"
#include "unsmear/unfold/multiplicities.hpp"

namespace unsmear {

TrainingSet::TrainingSet(const Coordinates& coordinates, std::size_t events) {
  points.reserve(events * coordinates.targets.size());
  conditions.reserve(events * coordinates.conditions.size());
  weights.reserve(events);
}

TrainingSet::TrainingSet(const Coordinates& coordinates, const Dataset& events, std::uint64_t seed)
    : TrainingSet(coordinates, events.size()) {
  add(coordinates, events, seed);
  first_copies = unsmear::first_copies(events.sampled().schema, events.sampled().values);
}

void TrainingSet::add(const Coordinates& c, const Dataset& events, std::uint64_t seed) {
  const auto batch =
      c.jet_assignment.views(events, c.jet_assignment.is_active() ? &assignments : nullptr);
  if (c.jet_assignment.is_active()) {
    reco_rows.insert(reco_rows.end(), events.given().values.begin(), events.given().values.end());
  }
  for (std::size_t e = 0; e < events.size(); ++e) {
    multiplicities.push_back(multiplicity_of(c.given, events.given()[e]));
  }

  const std::size_t first = weights.size();
  weights.insert(weights.end(), batch.weights.begin(), batch.weights.end());
  resize(c, weights.size());
  parallel_for(batch.size(), 64, [&](std::size_t e) {
    const auto row = c.mapping.labellings(batch.sampled().rows(e), batch.given()[e])[0];
    Random random = Random(seed).keyed(first + e);
    set(c, first + e, row.data(), batch.given()[e], &random);
  });
}

std::vector<float> TrainingSet::side_by_side() const {
  std::vector<float> rows;
  rows.reserve(points.size() + conditions.size());
  for (std::size_t e = 0; e < weights.size(); ++e) {
    for (const auto* array : {&points, &conditions}) {
      const auto own = std::span(*array).subspan(e * (array->size() / weights.size()),
                                                 array->size() / weights.size());
      rows.insert(rows.end(), own.begin(), own.end());
    }
  }
  return rows;
}

std::string TrainingSet::fingerprint() const {
  return Fingerprint().add(points).add(conditions).add(weights).text();
}

}  // namespace unsmear
