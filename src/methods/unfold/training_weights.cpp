#include "unsmear/unfold/training_weights.hpp"

#include <algorithm>

#include "unsmear/base/parallel.hpp"
#include "unsmear/event/even_weights.hpp"
#include "unsmear/stats/arrays.hpp"
#include "unsmear/train/defaults.hpp"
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

}  // namespace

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

}  // namespace unsmear
