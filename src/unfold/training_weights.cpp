#include "unsmear/unfold/training_weights.hpp"

#include <algorithm>

#include "unsmear/base/parallel.hpp"
#include "unsmear/events/even_weights.hpp"
#include "unsmear/learn/defaults.hpp"
#include "unsmear/learn/positive_weights.hpp"
#include "unsmear/stats/arrays.hpp"

namespace unsmear {
namespace {

/// A training event's view is the one that matches its truth. Its first view is not, so a factor
/// from that leaves the probabilities of the assignments as they are.
std::vector<float> first_view_conditions(const Coordinates& c, const TrainingSet& set) {
  std::vector<float> conditions(set.conditions.size());
  parallel_for(set.weights.size(), 64, [&](std::size_t e) {
    std::vector<double> view;
    DealtEvent(c.dealing, c.reco, &set.reco_rows[e * c.reco.width()]).append_view(0, view);
    c.condition(view.data(), &conditions[e * c.conditions.size()]);
  });
  return conditions;
}

}  // namespace

TrainingWeights training_weights(const Analysis& analysis, const Coordinates& coordinates,
                                 const TrainingSet& set, const FitOptions& options) {
  auto evened = set.weights;
  // An INN also learns p(reco | truth), and a naive GAN p(truth), which the factors would change.
  const auto method = analysis.network.method;
  if (are_uneven(evened) && method != NetworkMethod::inn && method != NetworkMethod::naive_gan) {
    evened = times(set.weights,
                   coordinates.dealing.is_active()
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
  const auto negative = std::ranges::count_if(evened, [](double weight) { return weight < 0; });
  if (negative == 0) return {evened, evened};
  options.monitor.note(
      formatted("{} events have negative weights; a classifier turns the sample into an "
                "equivalent one with positive weights",
                negative));
  return {evened, positive_weights(set.side_by_side(), evened, options)};
}

}  // namespace unsmear
