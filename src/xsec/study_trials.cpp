#include <algorithm>
#include <cmath>
#include <numbers>

#include "unsmear/stats/arrays.hpp"
#include "unsmear/xsec/omnifold_method.hpp"
#include "unsmear/xsec/study.hpp"

namespace unsmear {
namespace {

using Fluctuation = Method::Fluctuation;

/// Of a stress test, and of the random curves of a pseudo-experiment in log w.
constexpr double tilt = 0.3, distortion = 0.2;

Random randoms_of(std::uint64_t seed, Trial::Kind kind) {
  return Random(seed).keyed(~static_cast<std::uint64_t>(kind));
}

}  // namespace

TrialResult Study::tested(const Experiment& experiment, const Method::Solution& solution) const {
  TrialResult result{in_picobarns(frame_.histogram(experiment.simulated_truth.events->generated,
                                                   solution.weights.generated)),
                     {},
                     solution.is_converged};
  if (const auto& known = experiment.observed_truth) {
    result.truth = in_picobarns(frame_.histogram(known->events->generated, known->weights));
  }
  result.gap_covariances = solution.gap_covariances;
  for (auto& covariance : result.gap_covariances) {
    covariance.values = in_picobarns(in_picobarns(covariance.values));
  }
  return result;
}

TrialResult Study::weighted(const Experiment& experiment, std::span<const double> weights,
                            double luminosity) const {
  const double unit = 1 / (luminosity * input_.spec.luminosity);
  const auto yields = frame_.histogram(truth().generated, weights);
  TrialResult result;
  for (const double yield : yields) result.values.push_back(unit * yield);
  if (const auto& known = experiment.observed_truth) {
    result.truth = in_picobarns(frame_.histogram(known->events->generated, known->weights));
  }
  if (input_.spec.writes_weights) {
    for (const double weight : weights) result.weights.push_back(static_cast<float>(unit * weight));
  }
  return result;
}

TrialResult Study::published(const Experiment& experiment, std::span<const double> weights,
                             double luminosity) const {
  auto result = weighted(experiment, weights, luminosity);
  if (unfolder_) {
    result.event_weights =
        unfolder_->weights(experiment, result.values, 1 / (luminosity * input_.spec.luminosity));
  }
  return result;
}

TrialResult Study::replica(const Trial& trial) const {
  const Random randoms = randoms_of(options_.seed, trial.kind), random = randoms.keyed(trial.index);
  const bool is_data = trial.kind == Trial::Kind::data_replica;
  const auto own = is_data ? with_data_resampled(experiment_, random)
                           : with_simulation_resampled(experiment_, random);
  if (!input_.spec.from_scratch) {
    return published(own, method_->replica(is_data ? Fluctuation::data : Fluctuation::simulation,
                                           randoms, trial.index));
  }
  const auto solution = method_->anew(own, randoms.keyed(~trial.index));
  auto result = published(own, solution.weights.generated);
  result.is_converged = solution.is_converged;
  return result;
}

TrialResult Study::member(const VariationSpec& variation) const {
  const auto samples = samples_of(variation);
  const auto found = std::ranges::find(profiled_, variation.source,
                                       [](const Profiled& own) { return own.source->name; });
  if (found == profiled_.end() || !fit_->fit().tells(found - profiled_.begin()))
    return varied(samples, 1);
  const double side = variation.member == found->source->members[0] ? 1 : -1;
  return published(experiment_,
                   fit_->shifted(found - profiled_.begin(), side / found->source->scale));
}

TrialResult Study::varied(const MeasuredSamples& samples, double luminosity) const {
  const auto own = make_experiment(frame_, summaries_.value(), samples, &experiment_);
  auto solution = method_->near(own);
  auto& weights = solution.weights.generated;
  if (own.simulation.events->truth_rows != experiment_.simulation.events->truth_rows) {
    if (!matcher_) {
      matcher_.emplace(Functions{frame_.basis(), truth().generated.placed},
                       method_->nominal().weights.generated);
    }
    weights = (*matcher_)(
        sums_of({frame_.basis(), own.simulated_truth.events->generated.placed}, weights));
  }
  auto result = published(own, weights, luminosity);
  result.is_converged = solution.is_converged;
  return result;
}

Experiment Study::distorted(Random random) const {
  const Basis& basis = frame_.basis();
  std::vector<double> coefficients(basis.size());
  Indices drawn;
  for (const auto& group : basis.groups()) {
    // A variable's own curve comes before those of its narrow directions.
    if (group.kind != Basis::Group::Kind::curve ||
        group.variable >= frame_.variables().measured() ||
        std::ranges::count(drawn, group.variable) > 0) {
      continue;
    }
    drawn.push_back(group.variable);
    std::generate_n(&coefficients[group.first], group.size,
                    [&] { return distortion * random.normal(); });
  }
  return expected({weight_factors(basis, truth().matched.placed, coefficients),
                   weight_factors(basis, truth().generated.placed, coefficients)});
}

Experiment Study::expected(SimulatedWeights factors) const {
  const auto& [selected, generated] = method_->nominal().weights;
  return as_expected(experiment_, {at_same_purity(frame_.basis(), truth().matched.placed, selected,
                                                  std::move(factors.selected)),
                                   times(std::move(factors.generated), generated)});
}

std::vector<double> Study::stress_weights(const NamedExpression& stress) const {
  const NamedExpression named{"stress." + stress.name, stress.text};
  auto weights = std::move(Variables(input_.analysis, coordinates_, {&named, 1})
                               .of_truth(input_.samples.simulation.events->truth_rows)
                               .table[0]);
  if (!std::ranges::all_of(weights,
                           [](double weight) { return weight > 0 && std::isfinite(weight); })) {
    throw InputError("{} must be a weight above 0 for every simulated event", named.name);
  }
  return weights;
}

Experiment Study::stressed(std::size_t index) const {
  SimulatedWeights factors{std::vector(truth().matched.placed.events, 1.0),
                           std::vector(fiducial_events(), 1.0)};
  if (index >= 2 * frame_.measured()) {
    const auto given = stress_weights(input_.spec.stresses[index - 2 * frame_.measured()]);
    const auto& truth_of = input_.samples.simulation.events->truth_of;
    for (std::size_t e = 0; e < truth_of.size(); ++e) {
      if (truth_of[e] != SampleEvents::no_truth) factors.selected[e] = given[truth_of[e]];
    }
    return expected({factors.selected, truth().pick(given)});
  }
  // The weight rises or falls evenly with the observable's quantile.
  const Basis& basis = frame_.basis();
  for (std::size_t i = 0; i < basis.axes().plain(); ++i) {
    const auto& axis = basis.axes().all()[i];
    if (axis.variable != index / 2) continue;
    auto heights = axis.knots.scores();
    for (double& height : heights)
      height = (index % 2 == 0 ? tilt : -tilt) * std::erf(height / std::numbers::sqrt2);
    for (const auto& [events, own] : {std::pair{&truth().matched, &factors.selected},
                                      {&truth().generated, &factors.generated}}) {
      for (std::size_t e = 0; e < own->size(); ++e)
        (*own)[e] *= 1 + spline_at(events->placed.places[e * basis.width() + i], heights);
    }
  }
  return expected(std::move(factors));
}

/// As its `truth` it has what it finds where the data are just what the result predicts.
TrialResult Study::omnifold_cross_check() const {
  const OmnifoldMethod other(bases(), experiment_, {input_.spec.omnifold_iterations, options_.seed},
                             {.cancelled = options_.monitor.cancelled});
  const auto own = as_expected(experiment_, method_->nominal().weights);
  return {tested(experiment_, other.nominal()).values, tested(own, other.near(own)).values};
}

TrialResult Study::run(const Trial& trial) const {
  using enum Trial::Kind;
  const auto& spec = input_.spec;
  const Random randoms = randoms_of(options_.seed, trial.kind), random = randoms.keyed(trial.index);
  const auto test = [&](const Experiment& own) { return tested(own, method_->near(own)); };
  switch (trial.kind) {
    case nominal: {
      auto result = published(experiment_, method_->nominal().weights.generated);
      result.gap_covariances = tested(experiment_, method_->nominal()).gap_covariances;
      for (const auto own : {Fluctuation::data, Fluctuation::simulation, Fluctuation::prior}) {
        auto& covariance = result.covariances.emplace_back();
        if (spec.from_scratch && own != Fluctuation::prior) continue;
        covariance = method_->covariance(own);
        covariance.values = in_picobarns(in_picobarns(covariance.values));
      }
      return result;
    }
    case data_replica:
    case simulation_replica:
      return replica(trial);
    case training: {
      auto blind = experiment_;
      blind.observed_truth.reset();
      const auto solution = method_->anew(blind, random);
      auto result = weighted(blind, solution.weights.generated);
      result.is_converged = solution.is_converged;
      return result;
    }
    case prior:
      return weighted(experiment_, method_->replica(Fluctuation::prior, randoms, trial.index));
    case luminosity: {
      const double factor = 1 + (trial.index == 0 ? 1 : -1) * spec.luminosity_uncertainty;
      auto samples = input_.samples;
      for (auto& sample : samples.backgrounds) {
        for (double& weight : sample.weights) weight *= sample.follows_luminosity ? factor : 1;
      }
      return varied(samples, factor);
    }
    case variation:
      return member(spec.variations[trial.index]);
    case closure: {
      const double scale =
          experiment_.comparison().signal() / sum_of(experiment_.simulation.weights);
      const auto halves = split_in_halves(
          trial.index == 0 ? experiment_ : with_simulation_resampled(experiment_, random), scale);
      return tested(halves, method_->anew(halves, {}));
    }
    case stress:
      return test(stressed(trial.index));
    case pseudo_experiment:
      return test(with_noise_of(distorted(random.keyed(0)), experiment_.observed, random.keyed(1)));
    case omnifold:
      return omnifold_cross_check();
  }
  return {};
}

}  // namespace unsmear
