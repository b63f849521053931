#include "unsmear/xsec/study.hpp"

#include <algorithm>
#include <cmath>

#include "unsmear/events/corrupt_events.hpp"
#include "unsmear/learn/defaults.hpp"
#include "unsmear/stats/arrays.hpp"
#include "unsmear/unfold/train_unfolding.hpp"
#include "unsmear/xsec/cross_checks.hpp"
#include "unsmear/xsec/predictions.hpp"
#include "unsmear/xsec/reco_agreement.hpp"

namespace unsmear {
namespace {

using Kind = Trial::Kind;

constexpr double tilt = 0.3;
/// The fit's tolerances in χ². A replica's remainder is lost in its own fluctuation.
constexpr double precise = 0.02, rough = 0.5;

/// A training depends on the number of threads. Small ones gain little from more than one, and with
/// one, every rank and shard gets the same networks.
class TrainingThreads {
 public:
  TrainingThreads(std::size_t events, int threads) : threads_(threads) {
    use_threads(events < 200'000 ? 1 : threads);
  }
  ~TrainingThreads() { use_threads(threads_); }
  TrainingThreads(const TrainingThreads&) = delete;
  TrainingThreads& operator=(const TrainingThreads&) = delete;

 private:
  int threads_;
};

/// The simulated pairs from which a flow learns.
PairedSample training_pairs(const StudyInput& input, const std::vector<double>& weights,
                            const Monitor& monitor) {
  auto pairs = input.samples.simulation.paired(input.truth_side, input.reco_side, weights);
  CorruptEvents corrupt(input.analysis, pairs);
  corrupt.remove_from(pairs);
  if (const auto note = corrupt.note()) monitor.warn("the flow's training " + *note);
  return pairs;
}

Coordinates coordinates_for(const StudyInput& input) {
  constexpr double fewest_simulated = 200, fewest_observed = 50;
  const auto pairs = training_pairs(input, input.samples.simulation.weights, {});
  const double simulated = effective_events(all_rows(pairs.weights));
  const double observed = effective_events(all_rows(input.samples.data[0].weights));
  if (simulated < fewest_simulated || observed < fewest_observed) {
    throw InputError(
        "the selected events are worth {:.0f} unweighted ones in the simulation and {:.0f} in the "
        "data; a measurement needs {} and {}",
        simulated, observed, fewest_simulated, fewest_observed);
  }
  return input.flow ? input.flow->content().coordinates : fit_coordinates(input.analysis, pairs);
}

/// The size of the binned cross-check's bias where the data are just what the fit has found, which
/// serves as its error.
BinValues binned_bias(const Frame& frame, const Experiment& experiment,
                      const Reweighting& reweighting, std::size_t iterations) {
  const SampleTruth& truth = *experiment.simulated_truth.events;
  const auto fitted =
      as_expected(experiment, frame.terms().weights(reweighting, truth.matched.places),
                  frame.terms().weights(reweighting, truth.generated.places));
  auto biases = minus(unfold_binned(frame, fitted, iterations),
                      frame.histogram(truth.generated, fitted.observed_truth->weights));
  for (double& bias : biases) bias = std::abs(bias);
  return biases;
}

/// Between the data and the backgrounds plus the simulation: scaled to the signal, and with the
/// `fitted` weights.
std::vector<RecoAgreement> reco_agreement(const Coordinates& coordinates,
                                          const Experiment& experiment,
                                          std::span<const double> fitted) {
  const auto& conditions = experiment.simulation.unfolded->conditions;
  auto scaled = experiment.simulation.counts.weights;
  const double scale = experiment.signal_events() / sum_of(scaled);
  for (double& weight : scaled) weight *= scale;
  RecoProfile before = profile_of(conditions, scaled), after = profile_of(conditions, fitted),
              data(coordinates.conditions.size());
  for (const auto& [unfolded, counts] : experiment.observed) {
    data.add(profile_of(unfolded->conditions, counts.weights));
  }
  for (const auto& [unfolded, counts] : experiment.backgrounds) {
    const auto background = profile_of(unfolded->conditions, counts.weights);
    before.add(background);
    after.add(background);
  }
  return compare_reco(coordinates, data, before, after);
}

}  // namespace

Study::Study(StudyInput input, StudyOptions options)
    : input_(std::move(input)),
      options_(std::move(options)),
      quiet_{.cancelled = options_.monitor.cancelled},
      coordinates_(coordinates_for(input_)),
      frame_(input_.spec, input_.analysis, coordinates_, input_.samples.simulation),
      truth_(frame_.describe(*input_.samples.simulation.events)) {
  const auto& simulation = input_.samples.simulation;
  frame_.check(truth_, simulation, input_.spec.simulation.is_complete);
  for (const auto& variation : input_.spec.variations) {
    const auto own =
        std::ranges::find(variation.samples, SampleSpec::Role::simulation, &SampleSpec::role);
    if (own == variation.samples.end()) continue;
    const auto sample = input_.read_variation(variation).at(own - variation.samples.begin());
    in_context(variation.name(),
               [&] { frame_.check(frame_.describe(*sample.events), sample, own->is_complete); });
  }
  for (const auto& stress : input_.spec.stresses) std::ignore = stress_weights(stress);
  double signal = 0;
  for (const auto& sample : input_.samples.data) signal += sum_of(sample.weights);
  const double observed = signal;
  for (const auto& sample : input_.samples.backgrounds) signal -= sum_of(sample.weights);
  require_signal(observed, observed - signal);

  unfolder_.emplace(train(input_.flow, input_.corrections, simulation.weights,
                          truth_.pick(simulation.truth_weights),
                          fit_options(options_.seed, options_.monitor)));
  experiment_ = make_experiment(frame_, *unfolder_, input_.samples);
  options_.monitor.progress({"fitting the weights"});
  chain_ = run_chain(frame_, experiment_, {input_.spec.adapt, {}, precise}, options_.monitor);
}

FitOptions Study::fit_options(std::uint64_t seed, const Monitor& monitor) const {
  return {.training = {.seed = seed}, .device = options_.device, .monitor = monitor};
}

Unfolder Study::train(std::optional<Model> flow, std::optional<Corrections> corrections,
                      const std::vector<double>& weights, std::span<const double> generated_weights,
                      const FitOptions& options) const {
  const auto& simulation = input_.samples.simulation;
  const TrainingThreads threads(weights.size(), options_.threads);
  if (!flow) {
    Analysis analysis = input_.analysis;
    analysis.training.seed = options.training.seed;
    const auto pairs = training_pairs(input_, weights, options.monitor);
    auto coordinates = fit_coordinates(analysis, pairs);
    const TrainingSet set(coordinates, pairs, analysis.training.seed);
    flow.emplace(train_unfolding(analysis, std::move(coordinates), set, options));
  }
  if (!corrections) {
    corrections = Corrections::learn(frame_, *flow, *simulation.events, truth_, weights,
                                     generated_weights, options);
  }
  return {frame_,         *flow, *corrections, input_.samples, {input_.spec.samples, options_.seed},
          options.monitor};
}

BinValues Study::in_picobarns(BinValues yields) const {
  for (double& yield : yields) yield /= input_.spec.luminosity;
  return yields;
}

CrossSections Study::nominal() const {
  const auto& [truth, truth_weights] = experiment_.simulated_truth;
  const auto& reweighting = chain_.fit.reweighting;
  CrossSections result{frame_.observables(), input_.spec.luminosity, in_picobarns(chain_.yields),
                       in_picobarns(chain_.fitted)};
  if (input_.samples.simulation.is_normalised) {
    result.prediction = in_picobarns(frame_.histogram(truth->generated, truth_weights));
  }
  result.predictions = predictions_of(input_.spec, frame_.binning(), input_.samples.simulation,
                                      input_.predictions, [&](std::span<const double> rows) {
                                        auto values = frame_.variables().of_truth(rows);
                                        return BinnedEvents{frame_.cells(values.table),
                                                            std::move(values.is_fiducial)};
                                      });
  result.truth = result_of(experiment_, chain_).truth;
  if (const auto iterations = input_.spec.bayes_iterations; iterations > 0) {
    const auto errors = binned_bias(frame_, experiment_, reweighting, iterations);
    result.cross_checks.push_back({"binned Bayes",
                                   in_picobarns(unfold_binned(frame_, experiment_, iterations)),
                                   in_picobarns(errors)});
  }

  for (const auto& part : experiment_.observed) result.observed_events += part.counts.total();
  for (const auto& part : experiment_.backgrounds) result.background_events += part.counts.total();

  const auto weights = reweighted(frame_, experiment_, reweighting);
  result.adaptation = {chain_.fit.convergence, reco_agreement(coordinates_, experiment_, weights),
                       effective_events(weights)};
  const double matched = frame_.histogram(truth->matched, weights)[0];
  result.fakes = 1 - matched / sum_of(weights);
  result.efficiency = matched / chain_.fitted[0];
  const auto& efficiency = unfolder_->corrections().efficiency;
  const auto efficiencies = efficiency(frame_.terms().network_inputs(truth->generated.places));
  const auto factors = frame_.terms().weights(reweighting, truth->generated.places);
  for (std::size_t e = 0; e < factors.size(); ++e) {
    if (efficiencies[e] >= Corrections::least_efficiency * efficiency.overall()) continue;
    result.extrapolated += factors[e] * truth_weights[e] / chain_.fitted[0];
  }

  const Monitor& monitor = options_.monitor;
  if (result.extrapolated > 0.05) {
    monitor.warn(formatted(
        "{:.0f}% of the fiducial cross section lies where the efficiency is below a tenth of its "
        "mean, and is extrapolated by the simulation; consider a tighter [fiducial]",
        100 * result.extrapolated));
  }
  const auto& flow = unfolder_->flow();
  for (const auto& warning :
       sampling_warnings(flow, experiment_.observed[0].unfolded->flags, flow.content().profile)) {
    monitor.warn("in the data, " + warning.substr(0, warning.find(';')));
  }
  return result;
}

Random Study::random_of(const Trial& trial) const {
  return Random(options_.seed).keyed(~static_cast<std::uint64_t>(trial.kind)).keyed(trial.index);
}

TrialResult Study::result_of(const Experiment& experiment, const ChainResult& chain) const {
  TrialResult result{in_picobarns(chain.yields), {}, chain.fit.convergence.is_converged};
  if (const auto& truth = experiment.observed_truth) {
    result.truth = in_picobarns(frame_.histogram(truth->events->generated, truth->weights));
  }
  const auto are_nominal = [](const auto& parts, const auto& nominal) {
    return std::ranges::equal(parts, nominal, {}, &Experiment::Part::unfolded,
                              &Experiment::Part::unfolded);
  };
  if (!input_.spec.events_file.empty() && are_nominal(experiment.observed, experiment_.observed) &&
      are_nominal(experiment.backgrounds, experiment_.backgrounds)) {
    const auto weights = in_picobarns(chain.weights);
    result.event_weights.assign(weights.begin(), weights.end());
  }
  return result;
}

TrialResult Study::solve(const Experiment& experiment, Start start, bool is_precise) const {
  ReweightingOptions options{input_.spec.adapt, {}, is_precise ? precise : rough};
  if (start == Start::nominal) options.start = chain_.fit.reweighting;
  return result_of(experiment, run_chain(frame_, experiment, options, quiet_));
}

Experiment Study::retrained(const Trial& trial, std::optional<Model> flow,
                            const Experiment& weighted) const {
  return make_experiment(
      frame_,
      train(std::move(flow), {}, weighted.simulation.counts.weights,
            weighted.simulated_truth.weights, fit_options(random_of(trial).bits() >> 1, quiet_)),
      input_.samples);
}

TrialResult Study::replica(const Trial& trial) const {
  const auto resampled = [&](const Experiment& experiment) {
    return trial.kind == Kind::data_replica
               ? with_data_resampled(experiment, random_of(trial))
               : with_simulation_resampled(experiment, random_of(trial));
  };
  const auto own = resampled(experiment_);
  return input_.spec.from_scratch ? solve(resampled(retrained(trial, {}, own)), Start::cold, true)
                                  : solve(own, Start::nominal, false);
}

TrialResult Study::varied(const MeasuredSamples& samples, double luminosity) const {
  auto result =
      solve(make_experiment(frame_, *unfolder_, samples, &experiment_), Start::nominal, true);
  for (double& value : result.values) value /= luminosity;
  for (float& weight : result.event_weights) weight /= static_cast<float>(luminosity);
  return result;
}

Experiment Study::distorted(Random random) const {
  const Terms& terms = frame_.terms();
  const auto reweighting = terms.distorted(chain_.fit.reweighting, random);
  return as_expected(experiment_, terms.weights(reweighting, truth_.matched.places),
                     terms.weights(reweighting, truth_.generated.places));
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
  std::vector<double> matched(truth_.matched.places.events, 1), generated(truth_.rows.size(), 1);
  if (index >= 2 * frame_.measured()) {
    const auto weights = stress_weights(input_.spec.stresses[index - 2 * frame_.measured()]);
    const auto& truth_of = input_.samples.simulation.events->truth_of;
    for (std::size_t e = 0; e < matched.size(); ++e) {
      if (truth_of[e] != SampleEvents::no_truth) matched[e] = weights[truth_of[e]];
    }
    return as_expected(experiment_, matched, truth_.pick(weights));
  }
  // The weight rises or falls evenly with the observable's quantile.
  const auto& terms = frame_.terms().all();
  for (std::size_t t = 0; t < terms.size(); ++t) {
    if (terms[t].kind != Term::Kind::curve || terms[t].variable != index / 2) continue;
    auto heights = terms[t].knots.scores();
    for (double& height : heights)
      height = (index % 2 == 0 ? tilt : -tilt) * std::erf(height / std::sqrt(2));
    add_spline(truth_.matched.places.places[t], heights, matched);
    add_spline(truth_.generated.places.places[t], heights, generated);
  }
  return as_expected(experiment_, matched, generated);
}

TrialResult Study::run(const Trial& trial) const {
  const auto& spec = input_.spec;
  switch (trial.kind) {
    case Kind::nominal:
      return result_of(experiment_, chain_);
    case Kind::data_replica:
    case Kind::simulation_replica:
      return replica(trial);
    case Kind::training: {
      const Model& flow = unfolder_->flow();
      const auto other =
          flow.is_bayesian() ? std::optional(flow.sampled(trial.index)) : std::nullopt;
      return solve(retrained(trial, other, experiment_), Start::nominal, true);
    }
    case Kind::prior:
      return solve(distorted(random_of(trial)), Start::cold, false);
    case Kind::luminosity: {
      const double factor = 1 + (trial.index == 0 ? 1 : -1) * spec.luminosity_uncertainty;
      auto samples = input_.samples;
      for (auto& sample : samples.backgrounds) {
        for (double& weight : sample.weights) weight *= sample.follows_luminosity ? factor : 1;
      }
      return varied(samples, factor);
    }
    case Kind::variation: {
      auto samples = input_.samples;
      for (const auto& sample : input_.read_variation(spec.variations[trial.index]))
        samples.replace(sample);
      return varied(samples, 1);
    }
    case Kind::closure: {
      const double scale = experiment_.signal_events() / experiment_.simulation.counts.total();
      auto whole =
          trial.index == 0 ? experiment_ : with_simulation_resampled(experiment_, random_of(trial));
      return solve(split_in_halves(std::move(whole), scale), Start::cold, false);
    }
    case Kind::stress:
      return solve(stressed(trial.index), Start::cold, false);
    case Kind::pseudo_experiment:
      return solve(with_data_drawn(distorted(random_of(trial)), random_of(trial)), Start::cold,
                   false);
    case Kind::omnifold: {
      const TrainingThreads threads(truth_.matched.places.events, options_.threads);
      return {in_picobarns(unfold_omnifold(frame_, experiment_, spec.omnifold_iterations,
                                           fit_options(random_of(trial).bits() >> 1, quiet_)))};
    }
  }
  return {};
}

}  // namespace unsmear
