#include "unsmear/xsec/experiment.hpp"

#include <algorithm>
#include <cmath>

#include "unsmear/stats/arrays.hpp"

namespace unsmear {
namespace {

/// Multiplies each event's weight by `factor(key)`.
template <class Factor>
void repeat(Experiment::Part& part, const Factor& factor) {
  for (std::size_t e = 0; e < part.weights.size(); ++e)
    part.weights[e] *= factor(part.events->reco.keys[e]);
}

template <class Factor>
void repeat(Experiment::Truth& truth, const Factor& factor) {
  for (std::size_t e = 0; e < truth.weights.size(); ++e)
    truth.weights[e] *= factor(truth.events->keys[e]);
}

auto bootstrap(Random random) {
  return [random](std::uint64_t key) { return copies_of(key, random); };
}

bool holds(const Experiment::Part* part, const EventSample& sample) {
  return part != nullptr && (part->events == sample.events || *part->events == *sample.events);
}

}  // namespace

Comparison Experiment::comparison() const {
  Comparison all{.simulation = simulation.selected(),
                 .truth = &simulated_truth.events->matched.placed};
  std::ranges::transform(observed, std::back_inserter(all.data), &Part::selected);
  std::ranges::transform(backgrounds, std::back_inserter(all.backgrounds), &Part::selected);
  return all;
}

Experiment make_experiment(const TruthBinning& binning, const Summaries& summaries,
                           const MeasuredSamples& samples, const Experiment* earlier) {
  const auto part = [&](const EventSample& sample, const Experiment::Part* known) {
    if (holds(known, sample)) return Experiment::Part{known->events, known->seen, sample.weights};
    const auto seen = std::make_shared<SeenEvents>(summaries.see(sample.events->reco));
    return Experiment::Part{sample.events, seen, sample.weights};
  };
  const auto truth = [&](const EventSample& sample, std::shared_ptr<const SampleTruth> events) {
    if (!events) events = std::make_shared<SampleTruth>(binning.describe(*sample.events));
    return Experiment::Truth{events, events->pick(sample.truth_weights)};
  };

  const bool has_earlier = earlier != nullptr;
  Experiment experiment;
  for (std::size_t i = 0; i < samples.data.size(); ++i) {
    experiment.observed.push_back(
        part(samples.data[i], has_earlier ? &earlier->observed[i] : nullptr));
  }
  for (std::size_t i = 0; i < samples.backgrounds.size(); ++i) {
    experiment.backgrounds.push_back(
        part(samples.backgrounds[i], has_earlier ? &earlier->backgrounds[i] : nullptr));
  }
  experiment.simulation = part(samples.simulation, has_earlier ? &earlier->simulation : nullptr);
  const bool is_known = has_earlier && experiment.simulation.events == earlier->simulation.events;
  experiment.simulated_truth =
      truth(samples.simulation, is_known ? earlier->simulated_truth.events : nullptr);
  // A variation is not compared with a truth.
  if (!has_earlier && !samples.data[0].truth_weights.empty())
    experiment.observed_truth = truth(samples.data[0], nullptr);
  return experiment;
}

double Experiment::signal_scale() const {
  return comparison().signal() / sum_of(simulation.weights);
}

Experiment with_simulation(Experiment experiment, SimulatedWeights weights) {
  experiment.simulation.weights = std::move(weights.selected);
  experiment.simulated_truth.weights = std::move(weights.generated);
  return experiment;
}

double poisson(double mean, Random random) {
  // Beyond this the distribution is as good as normal, and exp(−mean) would soon underflow.
  if (mean > 500) return std::round(mean + std::sqrt(mean) * random.normal());
  double count = 0, term = std::exp(-mean);
  double left = random.uniform() - term;
  while (left > 0 && term > 0) {
    term *= mean / ++count;
    left -= term;
  }
  return count;
}

double copies_of(std::uint64_t key, Random random) { return poisson(1, random.keyed(key)); }

Experiment with_data_resampled(Experiment experiment, Random random) {
  for (auto& part : experiment.observed) repeat(part, bootstrap(random));
  if (experiment.observed_truth) repeat(*experiment.observed_truth, bootstrap(random));
  return experiment;
}

Experiment with_simulation_resampled(Experiment experiment, Random random) {
  for (auto& part : experiment.backgrounds) repeat(part, bootstrap(random));
  repeat(experiment.simulation, bootstrap(random));
  repeat(experiment.simulated_truth, bootstrap(random));
  return experiment;
}

Experiment split_in_halves(Experiment experiment, double scale) {
  const auto half = [](std::uint64_t parity, double factor) {
    return
        [=](std::uint64_t key) { return Random(key).keyed(1).below(2) == parity ? 2 * factor : 0; };
  };
  experiment.observed = {experiment.simulation};
  experiment.observed_truth = experiment.simulated_truth;
  repeat(experiment.observed[0], half(1, scale));
  repeat(*experiment.observed_truth, half(1, scale));
  for (auto& part : experiment.backgrounds) {
    repeat(experiment.observed.emplace_back(part), half(1, 1));
    repeat(part, half(0, 1));
  }
  repeat(experiment.simulation, half(0, scale));
  repeat(experiment.simulated_truth, half(0, scale));
  return experiment;
}

Experiment as_expected(Experiment experiment, SimulatedWeights weights) {
  const double scale = experiment.comparison().signal() / sum_of(weights.selected);
  for (auto* own : {&weights.selected, &weights.generated}) {
    for (double& weight : *own) weight *= scale;
  }
  experiment.observed = {experiment.simulation};
  experiment.observed[0].weights = std::move(weights.selected);
  std::ranges::copy(experiment.backgrounds, std::back_inserter(experiment.observed));
  experiment.observed_truth = {experiment.simulated_truth.events, std::move(weights.generated)};
  experiment.is_expected = true;
  return experiment;
}

Experiment with_noise_of(Experiment expectation, std::span<const Experiment::Part> observed,
                         Random random) {
  for (const auto& part : observed) {
    repeat(expectation.observed.emplace_back(part),
           [&](std::uint64_t key) { return copies_of(key, random) - 1; });
  }
  return expectation;
}

}  // namespace unsmear
