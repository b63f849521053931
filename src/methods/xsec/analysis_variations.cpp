#include <algorithm>
#include <cmath>
#include <numbers>

#include "unsmear/stats/arrays.hpp"
#include "unsmear/stats/covariance.hpp"
#include "unsmear/xsec/analysis.hpp"
#include "unsmear/xsec/binned_bayes.hpp"
#include "unsmear/xsec/omnifold/method.hpp"

namespace unsmear {
namespace {

using Fluctuation = ReweightingMethod::Fluctuation;

/// The sizes in log w of a stress test, and of the random curves of a pseudo-experiment.
constexpr double tilt = 0.3, distortion = 0.2;

Random randoms_of(std::uint64_t seed, Variation::Kind kind) {
  return Random(seed).keyed(~static_cast<std::uint64_t>(kind));
}

}  // namespace

BinValues XsecAnalysis::known_truth(const Experiment& experiment) const {
  const auto& known = experiment.observed_truth;
  if (!known) return {};
  return in_picobarns(binning_.histogram(known->events->generated, known->weights));
}

VariationResult XsecAnalysis::tested(const Experiment& experiment,
                                     const ReweightingMethod::Solution& solution) const {
  const auto& events = experiment.simulated_truth.events->generated;
  VariationResult result{in_picobarns(binning_.histogram(events, solution.weights.generated)),
                         known_truth(experiment), solution.is_converged};
  result.gap_covariances = solution.gap_covariances;
  for (auto& covariance : result.gap_covariances) {
    covariance.values = in_picobarns(in_picobarns(covariance.values));
  }
  return result;
}

VariationResult XsecAnalysis::weighted(const Experiment& experiment,
                                       std::span<const double> weights, double luminosity) const {
  const double unit = 1 / (luminosity * input_.spec.luminosity);
  VariationResult result{binning_.histogram(truth().generated, weights), known_truth(experiment)};
  for (double& value : result.values) value *= unit;
  if (input_.spec.writes_weights) {
    for (const double weight : weights) result.weights.push_back(static_cast<float>(unit * weight));
  }
  return result;
}

VariationResult XsecAnalysis::published(const Experiment& experiment,
                                        std::span<const double> weights, double luminosity) const {
  auto result = weighted(experiment, weights, luminosity);
  if (unfolder_) {
    result.event_weights =
        unfolder_->weights(experiment, result.values, 1 / (luminosity * input_.spec.luminosity));
  }
  return result;
}

VariationResult XsecAnalysis::replica(const Variation& variation) const {
  const Random randoms = randoms_of(options_.seed, variation.kind),
               random = randoms.keyed(variation.index);
  const bool is_data = variation.kind == Variation::Kind::data_replica;
  const auto own = is_data ? with_data_resampled(experiment_, random)
                           : with_simulation_resampled(experiment_, random);
  if (!input_.spec.from_scratch) {
    return published(own, method_->replica(is_data ? Fluctuation::data : Fluctuation::simulation,
                                           randoms, variation.index));
  }
  const auto solution = method_->anew(own, randoms.keyed(~variation.index));
  auto result = published(own, solution.weights.generated);
  result.is_converged = solution.is_converged;
  return result;
}

VariationResult XsecAnalysis::member(const VariationSpec& variation) const {
  const auto samples = samples_of(variation);
  const auto found = std::ranges::find(profiled_, variation.source,
                                       [](const Profiled& own) { return own.source->name; });
  if (found == profiled_.end() || !fit_->fit().tells(found - profiled_.begin()))
    return varied(samples, 1);
  const double side = variation.member == found->source->members[0] ? 1 : -1;
  return published(experiment_,
                   fit_->shifted(found - profiled_.begin(), side / found->source->scale));
}

VariationResult XsecAnalysis::varied(const MeasuredSamples& samples, double luminosity) const {
  const auto own = make_experiment(binning_, summaries_.value(), samples, &experiment_);
  auto solution = method_->near(own);
  auto& weights = solution.weights.generated;
  if (own.simulation.events->truth.values != experiment_.simulation.events->truth.values) {
    if (!matcher_) {
      matcher_.emplace(Functions{binning_.basis(), truth().generated.placed},
                       method_->nominal().weights.generated);
    }
    weights = (*matcher_)(
        sums_of({binning_.basis(), own.simulated_truth.events->generated.placed}, weights));
  }
  auto result = published(own, weights, luminosity);
  result.is_converged = solution.is_converged;
  return result;
}

Experiment XsecAnalysis::distorted(Random random) const {
  const Basis& basis = binning_.basis();
  std::vector<double> coefficients(basis.size());
  Indices drawn;
  for (const auto& group : basis.groups()) {
    // A variable's own curve comes before those of its narrow directions.
    if (group.kind != Basis::Group::Kind::curve ||
        group.variable >= binning_.variables().measured() ||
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

Experiment XsecAnalysis::expected(SimulatedWeights factors) const {
  const auto& [selected, generated] = method_->nominal().weights;
  return as_expected(experiment_, {at_same_purity(binning_.basis(), truth().matched.placed,
                                                  selected, std::move(factors.selected)),
                                   times(std::move(factors.generated), generated)});
}

std::vector<double> XsecAnalysis::stress_weights(const NamedExpression& stress) const {
  const NamedExpression named{"stress." + stress.name, stress.text};
  auto weights = std::move(Variables(input_.analysis, coordinates_, {&named, 1})
                               .of_truth(input_.samples.simulation.events->truth.values)
                               .table[0]);
  if (!std::ranges::all_of(weights,
                           [](double weight) { return weight > 0 && std::isfinite(weight); })) {
    throw InputError("{} must be a weight above 0 for every simulated event", named.name);
  }
  return weights;
}

Experiment XsecAnalysis::stressed(std::size_t index) const {
  SimulatedWeights factors{std::vector(truth().matched.placed.events, 1.0),
                           std::vector(fiducial_events(), 1.0)};
  if (index >= 2 * binning_.spectra()) {
    const auto given = stress_weights(input_.spec.stresses[index - 2 * binning_.spectra()]);
    const auto& truth_of = input_.samples.simulation.events->truth_of;
    for (std::size_t e = 0; e < truth_of.size(); ++e) {
      if (truth_of[e] != Dataset::no_truth) factors.selected[e] = given[truth_of[e]];
    }
    return expected({factors.selected, truth().pick(given)});
  }
  // The weight rises or falls evenly with the observable's quantile.
  const Basis& basis = binning_.basis();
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

CrossSections::Alternative XsecAnalysis::bayes_cross_check(const BinValues& yields) const {
  constexpr std::size_t replicas = 20;
  const auto unfolded = [&](const Experiment& own) {
    return in_picobarns(unfold_binned(binning_, own, input_.spec.bayes_iterations));
  };
  // It sees one reco variable, so a background that the others set apart makes it far noisier.
  std::vector<BinValues> resampled(replicas);
  for (std::size_t k = 0; k < replicas; ++k) {
    const Random random = randoms_of(options_.seed, Variation::Kind::omnifold).keyed(k);
    resampled[k] = unfolded(with_data_resampled(
        with_simulation_resampled(experiment_, random.keyed(0)), random.keyed(1)));
  }
  // Its error is the size of its bias where the data are just what the result predicts.
  auto biases =
      minus(unfolded(as_expected(experiment_, method_->nominal().weights)), in_picobarns(yields));
  for (double& bias : biases) bias = std::abs(bias);
  return {"binned Bayes", unfolded(experiment_), biases, errors_of(covariance_of(resampled))};
}

/// The result's `truth` is what OmniFold finds where the data are just what the fit predicts.
VariationResult XsecAnalysis::omnifold_cross_check() const {
  const OmnifoldMethod other(bases(), experiment_, {input_.spec.omnifold_iterations, options_.seed},
                             {.cancelled = options_.monitor.cancelled});
  const auto own = as_expected(experiment_, method_->nominal().weights);
  return {tested(experiment_, other.nominal()).values, tested(own, other.near(own)).values};
}

VariationResult XsecAnalysis::run(const Variation& variation) const {
  using enum Variation::Kind;
  const auto& spec = input_.spec;
  const Random randoms = randoms_of(options_.seed, variation.kind),
               random = randoms.keyed(variation.index);
  const auto test = [&](const Experiment& own) { return tested(own, method_->near(own)); };
  switch (variation.kind) {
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
      return replica(variation);
    case training: {
      auto blind = experiment_;
      blind.observed_truth.reset();
      const auto solution = method_->anew(blind, random);
      auto result = weighted(blind, solution.weights.generated);
      result.is_converged = solution.is_converged;
      return result;
    }
    case prior:
      return weighted(experiment_, method_->replica(Fluctuation::prior, randoms, variation.index));
    case luminosity: {
      const double factor = 1 + (variation.index == 0 ? 1 : -1) * spec.luminosity_uncertainty;
      auto samples = input_.samples;
      for (auto& sample : samples.backgrounds) {
        for (double& weight : sample.weights) weight *= sample.follows_luminosity ? factor : 1;
      }
      return varied(samples, factor);
    }
    case systematic:
      return member(spec.variations[variation.index]);
    case closure: {
      const auto halves = split_in_halves(
          variation.index == 0 ? experiment_ : with_simulation_resampled(experiment_, random),
          experiment_.signal_scale());
      return tested(halves, method_->anew(halves, {}));
    }
    case stress:
      return test(stressed(variation.index));
    case pseudo_experiment:
      return test(with_noise_of(distorted(random.keyed(0)), experiment_.observed, random.keyed(1)));
    case omnifold:
      return omnifold_cross_check();
  }
  return {};
}

}  // namespace unsmear
