#include "unsmear/xsec/fit_method.hpp"

#include <algorithm>
#include <cmath>

#include "unsmear/stats/arrays.hpp"

namespace unsmear {
namespace {

constexpr std::size_t replicas_at_once = 50;

SimulatedWeights weights_for(const Basis& truth, const Experiment& experiment,
                             std::span<const double> coefficients) {
  const auto& [events, weights] = experiment.simulated_truth;
  return {reweighted(truth, experiment.comparison(), coefficients),
          times(weight_factors(truth, events->generated.placed, coefficients), weights)};
}

CountedEvents counted(const Experiment& experiment, const SimulatedWeights& weights) {
  auto events = experiment.simulated_truth.counted();
  events.weights = weights.generated;
  return events;
}

DenseMatrix of_simulation(const Propagation& propagation, const Experiment& experiment,
                          const SimulatedWeights& weights) {
  auto covariance = propagation.of_sample(experiment.simulation.selected().with(weights.selected),
                                          counted(experiment, weights));
  for (const auto& part : experiment.backgrounds)
    covariance += propagation.of_sample(part.selected());
  return covariance;
}

DenseMatrix of_data(const Propagation& propagation, const Experiment& experiment,
                    const CountedEvents& truth) {
  auto covariance = propagation.of_sample(experiment.observed[0].selected(), truth);
  for (const auto& part : std::span(experiment.observed).subspan(1))
    covariance += propagation.of_sample(part.selected());
  return covariance;
}

ReweightingMethod::Solution solution_of(const WeightFit& fit, const Experiment& experiment) {
  ReweightingMethod::Solution solution{
      weights_for(fit.bases().truth, experiment, fit.coefficients()), fit.summary().is_converged};
  if (experiment.observed_truth) {
    const Propagation propagation(fit, counted(experiment, solution.weights));
    auto chance = of_data(propagation, experiment, experiment.observed_truth->counted());
    chance += of_simulation(propagation, experiment, solution.weights);
    solution.gap_covariances = {std::move(chance), propagation.of_prior()};
  }
  return solution;
}

std::vector<Random> streams_of(Random randoms, std::size_t first) {
  std::vector<Random> streams;
  streams.reserve(replicas_at_once);
  for (std::size_t k = 0; k < replicas_at_once; ++k) streams.push_back(randoms.keyed(first + k));
  return streams;
}

/// Returns, for events with these weights, variances that add up to that of counting the data in
/// the same region. The data's weights are taken to vary as the simulation's do, up to their
/// typical size.
std::vector<double> counting_variances(const Experiment& experiment,
                                       std::span<const double> weights) {
  const auto& data = experiment.observed[0].weights;
  const double typical = dot(data, data) / sum_of(data);
  const double events_for_each =
      static_cast<double>(experiment.simulation.weights.size()) / static_cast<double>(data.size());
  std::vector<double> variances(weights.size());
  std::ranges::transform(weights, variances.begin(), [&](double weight) {
    return std::abs(weight) * std::min(std::abs(weight) * events_for_each, typical);
  });
  return variances;
}

}  // namespace

FitMethod::FitMethod(const Bases& bases, const Experiment& experiment,
                     std::span<const Nuisance> nuisances, const Monitor& monitor)
    : experiment_(experiment),
      nuisances_(nuisances.begin(), nuisances.end()),
      quiet_{.cancelled = monitor.cancelled},
      fit_(bases, experiment.comparison(), nuisances, monitor),
      nominal_(solution_of(fit_, experiment)),
      propagation_(fit_, counted(experiment, nominal_.weights)) {}

ReweightingMethod::Solution FitMethod::near(const Experiment& experiment) const {
  const auto [coefficients, is_converged] =
      fit_.refit(experiment.comparison(),
                 experiment.is_expected ? WeightFit::Data::expected : WeightFit::Data::observed);
  return {weights_for(fit_.bases().truth, experiment, coefficients), is_converged};
}

ReweightingMethod::Solution FitMethod::anew(const Experiment& experiment,
                                            std::optional<Random> random) const {
  const auto drawn = [&](const Basis& basis) { return random ? basis.redrawn(*random) : basis; };
  const Basis truth = drawn(fit_.bases().truth), reco = drawn(fit_.bases().reco);
  // The nuisances' samples go with the nominal simulation, and halves of it have none.
  const auto nuisances = random ? std::span(nuisances_) : std::span<const Nuisance>();
  return solution_of(WeightFit({truth, reco}, experiment.comparison(), nuisances, quiet_),
                     experiment);
}

Functions FitMethod::terms() const {
  return {fit_.bases().truth, experiment_.simulated_truth.events->generated.placed,
          fit_.coefficients()};
}

DenseMatrix FitMethod::changes(Fluctuation fluctuation, Random randoms, std::size_t first) const {
  if (fluctuation == Fluctuation::prior) {
    const auto open = transposed(fit_.open());
    DenseMatrix normals(replicas_at_once, open.rows);
    for (std::size_t k = 0; k < normals.rows; ++k) {
      Random random = randoms.keyed(first + k);
      for (std::size_t i = 0; i < normals.columns; ++i) normals(k, i) = random.normal();
    }
    return product(normals, open);
  }
  const auto streams = streams_of(randoms, first);
  DenseMatrix residuals(replicas_at_once, fit_.bases().reco.size());
  const auto add = [&](const Experiment::Part& part, std::span<const double> weights, double sign) {
    residuals +=
        sums_of({fit_.bases().reco, part.seen->placed}, replicas_at_once,
                [&](std::size_t e, std::size_t k) {
                  return sign * weights[e] * (copies_of(part.events->reco.keys[e], streams[k]) - 1);
                });
  };
  if (fluctuation == Fluctuation::data) {
    for (const auto& part : experiment_.observed) add(part, part.weights, 1);
  } else {
    for (const auto& part : experiment_.backgrounds) add(part, part.weights, -1);
    add(experiment_.simulation, nominal_.weights.selected, -1);
  }
  return product(residuals, transposed(fit_.gain()));
}

std::vector<double> FitMethod::replica(Fluctuation fluctuation, Random randoms,
                                       std::size_t index) const {
  const std::size_t within = index % replicas_at_once;
  if (const std::pair batch(fluctuation, index - within); batch != batch_) {
    relative_changes_ = values_of(terms(), changes(fluctuation, randoms, batch.second));
    batch_ = batch;
    // The smooth terms alone would claim to know a later observable's bins better than a count of
    // the data does, although no check excludes finer structure of that size.
    fine_changes_.clear();
    if (fluctuation == Fluctuation::prior) {
      if (!fine_noise_)
        fine_noise_.emplace(terms(), counting_variances(experiment_, nominal_.weights.generated));
      fine_changes_ = (*fine_noise_)(streams_of(randoms.keyed(~0ULL), batch.second),
                                     experiment_.simulated_truth.events->keys);
    }
  }
  auto weights = nominal_.weights.generated;
  const auto& keys = experiment_.simulated_truth.events->keys;
  const Random random = randoms.keyed(index);
  for (std::size_t e = 0; e < weights.size(); ++e) {
    const double copies = fluctuation == Fluctuation::simulation ? copies_of(keys[e], random) : 1;
    weights[e] *= copies + relative_changes_[within * weights.size() + e];
    if (!fine_changes_.empty()) weights[e] += fine_changes_[within * weights.size() + e];
  }
  return weights;
}

DenseMatrix FitMethod::covariance(Fluctuation fluctuation) const {
  if (fluctuation == Fluctuation::data) return of_data(propagation_, experiment_, {});
  if (fluctuation == Fluctuation::prior) return propagation_.of_prior();
  return of_simulation(propagation_, experiment_, nominal_.weights);
}

std::vector<double> FitMethod::shifted(std::size_t nuisance, double deviations) const {
  DenseMatrix change(1, fit_.coefficients().size());
  change.values = fit_.shift_of(nuisance);
  const auto shares = values_of(terms(), change);
  auto weights = nominal_.weights.generated;
  for (std::size_t e = 0; e < weights.size(); ++e) weights[e] *= 1 + deviations * shares[e];
  return weights;
}

}  // namespace unsmear
