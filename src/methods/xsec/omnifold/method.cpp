#include "unsmear/xsec/omnifold/method.hpp"

#include <algorithm>

#include "unsmear/stats/arrays.hpp"
#include "unsmear/xsec/fit_method.hpp"

namespace unsmear {
namespace {

using Parts = std::span<const Experiment::Part>;

/// An experiment's events as plain arrays. The truth's rows are those of the selected events that
/// have one, and then the fiducial events, which are only given their factors.
class OmnifoldArrays {
 public:
  OmnifoldArrays(const Bases& bases, const Experiment& experiment)
      : truth_width_(bases.truth.axes().all().size()), reco_width_(bases.reco.axes().all().size()) {
    const auto& truth = *experiment.simulated_truth.events;
    const auto add_truth = [&](const PlacedEvents& events, std::size_t e) {
      std::copy_n(&events.places[e * bases.truth.width()], truth_width_,
                  std::back_inserter(truth_));
    };
    for (std::size_t e = 0; e < truth.matched.placed.events; ++e) {
      const bool has_truth = experiment.simulation.events->truth_of[e] != Dataset::no_truth;
      truth_of_.push_back(has_truth ? truth_.size() / truth_width_ : Dataset::no_truth);
      if (has_truth) add_truth(truth.matched.placed, e);
    }
    for (std::size_t e = 0; e < truth.generated.placed.events; ++e)
      add_truth(truth.generated.placed, e);
    for (const auto& [parts, rows] : {std::pair{Parts(&experiment.simulation, 1), &reco_},
                                      {experiment.backgrounds, &background_},
                                      {experiment.observed, &data_}}) {
      for (const auto& part : parts) {
        const auto& placed = part.seen->placed;
        for (std::size_t e = 0; e < placed.events; ++e)
          std::copy_n(&placed.places[e * bases.reco.width()], reco_width_,
                      std::back_inserter(*rows));
      }
    }
  }

  [[nodiscard]] OmnifoldEvents events() const {
    return {truth_width_, reco_width_, truth_, reco_, truth_of_, background_, data_};
  }

 private:
  std::size_t truth_width_, reco_width_;
  std::vector<double> truth_, reco_, background_, data_;
  std::vector<std::size_t> truth_of_;
};

/// Returns the weights of `experiment` on the events of `known`, unless it has others.
std::optional<OmnifoldWeights> weights_on(const Experiment& known, const Experiment& experiment) {
  const auto seen = &Experiment::Part::seen;
  if (experiment.simulation.seen != known.simulation.seen ||
      !std::ranges::equal(experiment.backgrounds, known.backgrounds, {}, seen, seen)) {
    return std::nullopt;
  }
  OmnifoldWeights weights{experiment.simulation.weights};
  for (const auto& part : experiment.backgrounds)
    std::ranges::copy(part.weights, std::back_inserter(weights.background));
  for (const auto& part : known.observed)
    weights.data.resize(weights.data.size() + part.weights.size());

  auto predicted = known.backgrounds;
  predicted.insert(predicted.begin(), known.simulation);
  const auto add = [](const Experiment::Part& part, Parts among, std::vector<double>& sums) {
    auto own = sums.begin();
    for (const auto& other : among) {
      if (other.seen == part.seen) {
        std::transform(part.weights.begin(), part.weights.end(), own, own, std::plus());
        return true;
      }
      own += std::ssize(other.weights);
    }
    return false;
  };
  for (const auto& part : experiment.observed) {
    if (add(part, known.observed, weights.data)) continue;
    weights.pseudo_data.resize(weights.simulation.size() + weights.background.size());
    if (!add(part, predicted, weights.pseudo_data)) return std::nullopt;
  }
  return weights;
}

OmnifoldWeights own_weights(const Experiment& experiment) {
  return weights_on(experiment, experiment).value();
}

SimulatedWeights with_factors(const Experiment& experiment, std::span<const double> factors) {
  const auto& generated = experiment.simulated_truth.weights;
  SimulatedWeights weights{experiment.simulation.weights,
                           times(generated, factors.last(generated.size()))};
  // The fakes share what the events with a truth leave of the signal.
  const auto& truth_of = experiment.simulation.events->truth_of;
  double left = experiment.comparison().signal(), fakes = 0;
  for (std::size_t e = 0, row = 0; e < truth_of.size(); ++e) {
    if (truth_of[e] == Dataset::no_truth) {
      fakes += weights.selected[e];
    } else {
      left -= weights.selected[e] *= factors[row++];
    }
  }
  for (std::size_t e = 0; e < truth_of.size() && fakes > 0; ++e) {
    if (truth_of[e] == Dataset::no_truth) weights.selected[e] *= std::max(left, 0.0) / fakes;
  }
  return weights;
}

ReweightingMethod::Solution solved(const Omnifold& omnifold, const Experiment& experiment,
                                   const OmnifoldWeights& weights) {
  return {with_factors(experiment, omnifold.factors(omnifold.fit(weights)))};
}

}  // namespace

OmnifoldMethod::OmnifoldMethod(const Bases& bases, const Experiment& experiment,
                               const OmnifoldSettings& settings, const Monitor& monitor)
    : bases_(bases),
      experiment_(experiment),
      settings_(settings),
      quiet_{.cancelled = monitor.cancelled},
      omnifold_(OmnifoldArrays(bases, experiment).events(), own_weights(experiment), settings,
                monitor),
      nominal_(solved(omnifold_, experiment, own_weights(experiment))) {}

ReweightingMethod::Solution OmnifoldMethod::near(const Experiment& experiment) const {
  if (const auto weights = weights_on(experiment_, experiment))
    return solved(omnifold_, experiment, *weights);
  const auto weights = own_weights(experiment);
  return solved(omnifold_.on_events(OmnifoldArrays(bases_, experiment).events(), weights),
                experiment, weights);
}

ReweightingMethod::Solution OmnifoldMethod::anew(const Experiment& experiment,
                                                 std::optional<Random> random) const {
  if (!random) return near(experiment);
  return OmnifoldMethod(bases_, experiment, {settings_.iterations, random->bits() >> 1}, quiet_)
      .nominal();
}

std::vector<double> OmnifoldMethod::replica(Fluctuation fluctuation, Random randoms,
                                            std::size_t index) const {
  const Random random = randoms.keyed(index);
  if (fluctuation == Fluctuation::prior) {
    if (!prior_) {
      // Iterations smear an edge that has moved by less than the resolution, and show no sign of
      // it. The fit regularises in another way, so the distance between the two is open as well.
      to_fit_ = minus(FitMethod(bases_, experiment_, {}, quiet_).nominal().weights.generated,
                      nominal_.weights.generated);
      prior_.emplace(omnifold_, own_weights(experiment_));
    }
    auto weights = with_factors(experiment_, prior_->replica(random)).generated;
    const double share = random.keyed(2).normal();
    for (std::size_t e = 0; e < weights.size(); ++e) weights[e] += share * to_fit_[e];
    return weights;
  }
  return near(fluctuation == Fluctuation::data ? with_data_resampled(experiment_, random)
                                               : with_simulation_resampled(experiment_, random))
      .weights.generated;
}

}  // namespace unsmear
