#include "unsmear/unfold/training_set.hpp"

#include <algorithm>
#include <map>

#include "unsmear/base/effective_events.hpp"
#include "unsmear/base/fingerprint.hpp"
#include "unsmear/base/parallel.hpp"
#include "unsmear/event/even_weights.hpp"
#include "unsmear/event/repeated_events.hpp"
#include "unsmear/stats/arrays.hpp"
#include "unsmear/train/density_ratio.hpp"

namespace unsmear {
namespace {

/// Returns the conditions of each event's first assignment. That does not depend on the truth, as
/// the matching one does, so a factor from it leaves the assignments' probabilities as they are.
std::vector<float> first_view_conditions(const Coordinates& c, const TrainingSet& set) {
  std::vector<float> conditions(set.conditions.size());
  parallel_for(set.weights.size(), 64, [&](std::size_t e) {
    std::vector<double> view;
    AssignedEvent(c.jet_assignment, c.given, &set.reco_rows[e * c.given.width()])
        .append_view(0, view);
    c.condition(view.data(), &conditions[e * c.conditions.size()]);
  });
  return conditions;
}

/// Returns a number that events share where their collections have the same sizes.
std::uint64_t multiplicity_of(const EventSchema& reco, const double* row) {
  std::uint64_t key = 0;
  for (const auto& slot : reco.slots()) {
    if (slot.kind == Slot::Kind::collection) key = key * (slot.size + 1) + slot.objects_in(row);
  }
  return key;
}

}  // namespace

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

void TrainingSet::add(const Coordinates& c, const Dataset& more, std::uint64_t seed) {
  if (c.is_reconstructed) {
    if (events.size() == 0) events = more.blank();
    for (std::size_t e = 0; e < more.size(); ++e)
      events.add(more.truth[e], more.reco[e], more.weights[e]);
  }
  const auto batch =
      c.jet_assignment.views(more, c.jet_assignment.is_active() ? &assignments : nullptr);
  if (c.jet_assignment.is_active()) {
    reco_rows.insert(reco_rows.end(), more.given().values.begin(), more.given().values.end());
  }
  for (std::size_t e = 0; e < more.size(); ++e) {
    multiplicities.push_back(multiplicity_of(c.given, more.given()[e]));
  }
  numbers.insert(numbers.end(), more.numbers.begin(), more.numbers.end());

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
  return Fingerprint().add(points).add(conditions).add(weights).add(numbers).text();
}

TrainingWeights training_weights(const Analysis& analysis, const Coordinates& coordinates,
                                 const TrainingSet& set, const FitOptions& options, bool may_even) {
  auto evened = set.weights;
  if (may_even && are_uneven(evened)) {
    evened = times(set.weights,
                   coordinates.jet_assignment.is_active()
                       ? evening_factors(first_view_conditions(coordinates, set), set.weights)
                       : evening_factors(set.conditions, set.weights));
  }
  if (evened != set.weights) {
    options.monitor.note(
        formatted("so that light regions are learned too, the weights are evened out over the "
                  "conditions; that keeps the weighted prior, and makes the events worth {:.0f} "
                  "unweighted ones",
                  effective_events(evened)));
  }
  // The copies of a truth event teach a fold as much as any events. To an unfolding they show
  // nothing new of the truth.
  const double independent = analysis.task == Task::fold
                                 ? effective_events(evened)
                                 : effective_events(evened, set.first_copies);
  const auto negative = std::ranges::count_if(evened, [](double weight) { return weight < 0; });
  if (negative == 0) return {evened, evened, independent};
  options.monitor.note(
      formatted("{} events have negative weights; a classifier turns the sample into an "
                "equivalent one with positive weights",
                negative));
  return {evened, positive_weights(set.side_by_side(), evened, options), independent};
}

std::vector<double> balanced_weights(std::span<const std::uint64_t> multiplicities,
                                     std::span<const double> weights) {
  // Without a limit, a handful of rare events would fill much of every batch.
  constexpr double largest_factor = 10;
  std::map<std::uint64_t, double> sums;
  double commonest = 0;
  for (std::size_t e = 0; e < weights.size(); ++e) {
    commonest = std::max(commonest, sums[multiplicities[e]] += weights[e]);
  }
  std::vector balanced(weights.begin(), weights.end());
  for (std::size_t e = 0; e < weights.size(); ++e) {
    if (weights[e] > 0)
      balanced[e] *= std::min(commonest / sums[multiplicities[e]], largest_factor);
  }
  return balanced;
}

}  // namespace unsmear
