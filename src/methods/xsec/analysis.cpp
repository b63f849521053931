#include "unsmear/xsec/analysis.hpp"

#include <algorithm>
#include <cmath>

#include "unsmear/baselines/baselines.hpp"
#include "unsmear/dataset/corrupt_events.hpp"
#include "unsmear/stats/arrays.hpp"
#include "unsmear/train/defaults.hpp"
#include "unsmear/xsec/omnifold/method.hpp"
#include "unsmear/xsec/predictions.hpp"
#include "unsmear/xsec/reco_agreement.hpp"

namespace unsmear {
namespace {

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

/// Returns the simulated pairs from which a flow learns.
Dataset training_pairs(const XsecInput& input, const Monitor& monitor) {
  auto pairs = input.samples.simulation.paired();
  CorruptEvents corrupt(input.analysis, pairs);
  corrupt.remove_from(pairs);
  if (const auto note = corrupt.note()) monitor.warn("the flow's training " + *note);
  return pairs;
}

Coordinates coordinates_for(const XsecInput& input) {
  constexpr double min_simulated = 200, min_observed = 50;
  const auto pairs = training_pairs(input, {});
  const double simulated = effective_events(all_rows(pairs.weights));
  const double observed = effective_events(all_rows(input.samples.data[0].weights));
  if (simulated < min_simulated || observed < min_observed) {
    throw InputError(
        "the selected events are worth {:.0f} unweighted ones in the simulation and {:.0f} in the "
        "data; a measurement needs {} and {}",
        simulated, observed, min_simulated, min_observed);
  }
  return input.flow ? input.flow->parts().coordinates : fit_any_coordinates(input.analysis, pairs);
}

/// Returns whether two simulations have the same truth: exactly where they are the same events, and
/// otherwise within five of their statistical errors in every bin.
bool have_one_truth(const TruthBinning& binning, const Experiment::Truth& a,
                    const Experiment::Truth& b) {
  const bool are_paired = a.events->generated.bin_indices == b.events->generated.bin_indices;
  const auto sums = [&](const Experiment::Truth& own, bool of_squares) {
    return binning.histogram(own.events->generated,
                             of_squares ? times(own.weights, own.weights) : own.weights);
  };
  const auto first = sums(a, false), gaps = minus(sums(b, false), first);
  const auto variances = plus(sums(a, true), sums(b, true));
  for (std::size_t i = 0; i < gaps.size(); ++i) {
    if (std::abs(gaps[i]) > (are_paired ? 1e-4 * first[i] : 5 * std::sqrt(variances[i])))
      return false;
  }
  return true;
}

void add_prediction(const Experiment& experiment, std::span<const double> simulated, double factor,
                    InputRows& into) {
  const auto& simulation = experiment.simulation;
  into.add({simulation.seen->conditions, simulated}, simulation.events->reco.keys, factor);
  for (const auto& part : experiment.backgrounds)
    into.add({part.seen->conditions, part.weights}, part.events->reco.keys, factor);
}

/// Describes how the simulation fills each bin. Only selected events show the fit what a bin holds,
/// so these are counted.
std::vector<SimulatedBin> simulated_bins(const TruthBinning& binning, const TruthEvents& selected,
                                         const std::vector<double>& weights,
                                         const std::vector<double>& reweighted) {
  const auto simulated = binning.histogram(selected, weights),
             fitted = binning.histogram(selected, reweighted),
             squares = binning.histogram(selected, times(reweighted, reweighted));
  const double rate = sum_of(reweighted) / sum_of(weights);
  const CrossSections names{binning.observables()};
  std::vector<SimulatedBin> bins;
  for (std::size_t i = 0; i < fitted.size(); ++i) {
    if (!(simulated[i] > 0)) continue;
    bins.push_back(
        {names.bin_name(i), fitted[i] / simulated[i] / rate, fitted[i] * fitted[i] / squares[i]});
  }
  return bins;
}

}  // namespace

XsecAnalysis::XsecAnalysis(XsecInput input, XsecSettings options)
    : input_(std::move(input)),
      options_(std::move(options)),
      coordinates_(coordinates_for(input_)),
      binning_(input_.spec, input_.analysis, coordinates_, input_.samples.simulation) {
  check_input();
  const auto& simulation = input_.samples.simulation;
  {
    const TrainingThreads threads(simulation.weights.size(), options_.threads);
    train_flow();
  }
  {
    // The regression's cost does not grow with the sample.
    const TrainingThreads threads(0, options_.threads);
    const auto& data = input_.samples.data[0];
    summaries_.emplace(Summaries::Context{coordinates_, input_.flow ? &*input_.flow : nullptr,
                                          binning_.variables(), &binning_},
                       RecoRows{simulation.events->reco, simulation.weights},
                       binning_.matched_values(*simulation.events).table,
                       RecoRows{data.events->reco, data.weights}, fit_options());
  }
  binning_.allow_for(summaries_->excesses(), simulation);
  experiment_ = make_experiment(binning_, *summaries_, input_.samples);
  if (!input_.corrections) {
    const TrainingThreads threads(simulation.weights.size(), options_.threads);
    input_.corrections = Corrections::learn(binning_, experiment_, fit_options());
  }
  read_profiled();
  solve();
}

void XsecAnalysis::check_input() const {
  const auto& simulation = input_.samples.simulation;
  if (input_.flow) {
    in_context(simulation.name + " (whose own `set` takes the override)",
               [&] { check_momentum_scale(*input_.flow, simulation.events->reco.values); });
  }
  if (input_.corrections) input_.corrections->check(binning_, coordinates_.conditions.size());
  const auto truth = binning_.describe(*simulation.events);
  binning_.check(truth, simulation, input_.spec.simulation.is_complete);
  for (const auto& variation : input_.spec.variations) {
    const auto own =
        std::ranges::find(variation.samples, SampleSpec::Role::simulation, &SampleSpec::role);
    if (own == variation.samples.end()) continue;
    const auto sample = input_.read_variation(variation).at(own - variation.samples.begin());
    in_context(variation.name(), [&] {
      binning_.check(sample.events == simulation.events ? truth : binning_.describe(*sample.events),
                     sample, own->is_complete);
    });
  }
  for (const auto& stress : input_.spec.stresses) std::ignore = stress_weights(stress);
  double observed = 0, background = 0;
  for (const auto& sample : input_.samples.data) observed += sum_of(sample.weights);
  for (const auto& sample : input_.samples.backgrounds) background += sum_of(sample.weights);
  require_signal(observed, background);
}

void XsecAnalysis::train_flow() {
  if (input_.flow || input_.spec.method == UnfoldingMethod::omnifold) return;
  auto options = fit_options();
  options_.use_checkpoint(options);
  Analysis analysis = input_.analysis;
  analysis.training.seed = options_.seed;
  const TrainingSet set(coordinates_, training_pairs(input_, options_.monitor), options_.seed);
  input_.flow.emplace(train_any_sampler(analysis, coordinates_, set, options));
}

void XsecAnalysis::read_profiled() {
  for (const auto& source : input_.spec.systematics) {
    if (!source.profile) continue;
    auto& sides = profiled_.emplace_back(Profiled{&source}).sides;
    for (const auto& variation : input_.spec.variations) {
      if (variation.source != source.name) continue;
      sides.push_back(make_experiment(binning_, *summaries_, samples_of(variation), &experiment_));
      if (!have_one_truth(binning_, experiment_.simulated_truth, sides.back().simulated_truth)) {
        throw InputError(
            "systematics.{}: it changes the simulation's truth, and only a variation of the "
            "detector or of a background can be profiled",
            source.name);
      }
    }
  }
}

void XsecAnalysis::solve() {
  const auto& spec = input_.spec;
  if (spec.is_fitted()) {
    std::vector<Nuisance> nuisances;
    for (const auto& [source, sides] : profiled_) {
      nuisances.push_back({sides[0].comparison(), {}, source->scale});
      if (sides.size() > 1) nuisances.back().down = sides[1].comparison();
    }
    auto fit = std::make_unique<FitMethod>(bases(), experiment_, nuisances, options_.monitor);
    fit_ = fit.get();
    method_ = std::move(fit);
  } else {
    // OmniFold's first iteration is one unfolding with the simulation as the prior.
    method_ = std::make_unique<OmnifoldMethod>(
        bases(), experiment_, OmnifoldSettings{spec.adapt ? spec.iterations : 1, options_.seed},
        options_.monitor);
  }
  if (!spec.writes_events()) return;
  const auto factors = [&](const PlacedEvents& samples) {
    return fit_ != nullptr ? weight_factors(binning_.basis(), samples, fit_->fit().coefficients())
                           : std::vector(samples.events, 1.0);
  };
  unfolder_.emplace(binning_, input_.flow.value(), corrections(), experiment_, factors,
                    Draw{spec.samples, options_.seed}, options_.monitor);
}

FitOptions XsecAnalysis::fit_options() const {
  return {
      .training = {.seed = options_.seed}, .device = options_.device, .monitor = options_.monitor};
}

MeasuredSamples XsecAnalysis::samples_of(const VariationSpec& variation) const {
  auto samples = input_.samples;
  for (const auto& sample : input_.read_variation(variation)) samples.replace(sample);
  return samples;
}

BinValues XsecAnalysis::in_picobarns(BinValues yields) const {
  for (double& yield : yields) yield /= input_.spec.luminosity;
  return yields;
}

std::vector<double> XsecAnalysis::fiducial_rows(std::size_t first, std::size_t count) const {
  return input_.samples.simulation.events->truth.take(std::span(truth().rows).subspan(first, count))
      .values;
}

Adaptation XsecAnalysis::adaptation() const {
  const auto& weights = method_->nominal().weights;
  const double scale = experiment_.signal_scale();
  InputRows data, before, after;
  for (const auto& part : experiment_.observed)
    data.add({part.seen->conditions, part.weights}, part.events->reco.keys);
  auto scaled = experiment_.simulation.weights;
  for (double& weight : scaled) weight *= scale;
  add_prediction(experiment_, scaled, 1, before);

  Adaptation adaptation;
  Misfit misfit;
  double nominal_share = 1;
  if (fit_ != nullptr) {
    const WeightFit& fit = fit_->fit();
    misfit = fit.misfit(experiment_.comparison());
    adaptation = adaptation_of(fit, misfit);
    // A pulled detector is a mixture of the nominal samples and those of the side it leans to.
    for (std::size_t k = binning_.basis().size(); const auto& [source, sides] : profiled_) {
      const double pull = fit.coefficients()[k], sign = source->members[0] == "down" ? -1 : 1;
      adaptation.nuisances.emplace_back(source->name,
                                        Estimate{sign * pull, std::sqrt(fit.covariance()(k, k))});
      const bool is_second = pull < 0 && sides.size() > 1;
      const Experiment& side = sides[is_second ? 1 : 0];
      const double share = (is_second ? -pull : pull) * source->scale;
      add_prediction(side, reweighted(binning_.basis(), side.comparison(), fit.coefficients()),
                     share, after);
      nominal_share -= share;
      ++k;
    }
  } else {
    const auto first = misfit_of(bases().reco, with_simulation(experiment_, {scaled}).comparison());
    misfit = misfit_of(bases().reco, with_simulation(experiment_, weights).comparison());
    adaptation = {
        .convergence = {{{"the rate", first.chi2}, {"OmniFold", misfit.chi2}}, bases().reco.size()},
        .degrees = misfit.degrees,
        .compared_events = misfit.events};
  }
  add_prediction(experiment_, weights.selected, nominal_share, after);
  adaptation.effective_events = effective_events(weights.selected);
  const CrossSections names{binning_.observables()};
  for (std::size_t i = 0; i < misfit.bins.size(); ++i) {
    const auto bin = binning_.fit_bins().published(i);
    if (bin && misfit.bins[i].error > 0)
      adaptation.bins.emplace_back(names.bin_name(*bin), misfit.bins[i]);
  }
  adaptation.simulated_bins =
      simulated_bins(binning_, truth().matched, experiment_.simulation.weights, weights.selected);
  const TrainingThreads threads(0, options_.threads);
  compare_reco(coordinates_, data, before, after, fit_options(), adaptation);
  return adaptation;
}

CrossSections XsecAnalysis::nominal() const {
  const auto& weights = method_->nominal().weights;
  const auto yields = binning_.histogram(truth().generated, weights.generated);
  CrossSections result{binning_.observables(), input_.spec.luminosity, in_picobarns(yields),
                       in_picobarns(yields)};
  if (input_.samples.simulation.is_normalised) {
    result.prediction =
        in_picobarns(binning_.histogram(truth().generated, experiment_.simulated_truth.weights));
  }
  result.predictions = predictions_of(
      input_.spec, binning_, input_.samples.simulation, input_.predictions,
      [&](std::span<const double> rows) { return binning_.variables().of_truth(rows); });
  result.truth = known_truth(experiment_);
  if (input_.spec.bayes_iterations > 0 && profiled_.empty())
    result.cross_checks.push_back(bayes_cross_check(yields));

  for (const auto& part : experiment_.observed) result.observed_events += sum_of(part.weights);
  for (const auto& part : experiment_.backgrounds) result.background_events += sum_of(part.weights);
  result.adaptation = adaptation();
  const double matched = binning_.histogram(truth().matched, weights.selected)[0];
  result.fakes = 1 - matched / sum_of(weights.selected);
  result.efficiency = matched / yields[0];
  result.extrapolated = corrections().extrapolated(binning_, experiment_, weights.generated);

  const Monitor& monitor = options_.monitor;
  if (result.extrapolated > 0.05) {
    monitor.warn(formatted(
        "{:.0f}% of the fiducial cross section lies where the efficiency is below a tenth of its "
        "mean, and is extrapolated by the simulation; consider a tighter [fiducial]",
        100 * result.extrapolated));
  }
  if (unfolder_ && input_.flow) {
    for (const auto& finding :
         sampling_findings(*input_.flow, unfolder_->flags(), input_.flow->parts().profile))
      monitor.warn("in the data, " + finding);
  }
  return result;
}

}  // namespace unsmear
