#include "unsmear/xsec/experiment.hpp"

#include <algorithm>
#include <cmath>

#include "unsmear/stats/arrays.hpp"

namespace unsmear {
namespace {

/// Lets each event occur `copies(key)` times.
template <class Copies>
void repeat(Experiment::Part& part, const Copies& copies) {
  const auto& keys = part.unfolded->events->reco_keys;
  for (std::size_t e = 0; e < keys.size(); ++e) {
    const double n = copies(keys[e]);
    part.counts.weights[e] *= n;
    part.counts.variances[e] *= n;
  }
}

template <class Copies>
void repeat(Experiment::Truth& truth, const Copies& copies) {
  for (std::size_t e = 0; e < truth.weights.size(); ++e)
    truth.weights[e] *= copies(truth.events->keys[e]);
}

void scale_by(Experiment::Part& part, double scale) {
  for (double& weight : part.counts.weights) weight *= scale;
  for (double& variance : part.counts.variances) variance *= scale * scale;
}

auto bootstrap(Random random) {
  return [random](std::uint64_t key) { return poisson(1, random.keyed(key)); };
}

}  // namespace

double Experiment::signal_events() const {
  double events = 0;
  for (const auto& part : observed) events += part.counts.total();
  for (const auto& part : backgrounds) events -= part.counts.total();
  return events;
}

Experiment make_experiment(const Frame& frame, const Unfolder& unfolder,
                           const MeasuredSamples& samples, const Experiment* earlier) {
  const auto holds = [](const Experiment::Part& part, const EventSample& sample) {
    return part.unfolded->events == sample.events || *part.unfolded->events == *sample.events;
  };
  const auto part = [&](const EventSample& sample, const Experiment::Part* known) {
    in_context(sample.name + " (whose own `set` takes the override)",
               [&] { check_momentum_scale(unfolder.flow(), sample.events->reco_rows); });
    return Experiment::Part{
        known != nullptr && holds(*known, sample) ? known->unfolded : unfolder(sample.events),
        Counts(sample.weights)};
  };
  const auto truth = [&](const EventSample& sample) {
    const auto events = std::make_shared<SampleTruth>(frame.describe(*sample.events));
    return Experiment::Truth{events, events->pick(sample.truth_weights)};
  };

  Experiment experiment{unfolder.summary_sizes()};
  for (std::size_t i = 0; i < samples.data.size(); ++i) {
    experiment.observed.push_back(
        part(samples.data[i], earlier != nullptr ? &earlier->observed[i] : nullptr));
  }
  for (std::size_t i = 0; i < samples.backgrounds.size(); ++i) {
    experiment.backgrounds.push_back(
        part(samples.backgrounds[i], earlier != nullptr ? &earlier->backgrounds[i] : nullptr));
  }
  experiment.simulation =
      part(samples.simulation, earlier != nullptr ? &earlier->simulation : nullptr);
  experiment.simulated_truth = truth(samples.simulation);
  if (!samples.data[0].truth_weights.empty()) experiment.observed_truth = truth(samples.data[0]);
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
  const auto half = [](std::uint64_t parity) {
    return [parity](std::uint64_t key) { return key % 2 == parity ? 1.0 : 0.0; };
  };
  scale_by(experiment.simulation, 2 * scale);
  for (double& weight : experiment.simulated_truth.weights) weight *= 2 * scale;
  for (auto& part : experiment.backgrounds) scale_by(part, 2);

  experiment.observed = experiment.backgrounds;
  experiment.observed.push_back(experiment.simulation);
  experiment.observed_truth = experiment.simulated_truth;
  for (auto& part : experiment.observed) repeat(part, half(1));
  repeat(*experiment.observed_truth, half(1));
  for (auto& part : experiment.backgrounds) repeat(part, half(0));
  repeat(experiment.simulation, half(0));
  repeat(experiment.simulated_truth, half(0));
  return experiment;
}

Experiment as_expected(Experiment experiment, std::span<const double> matched_factors,
                       std::span<const double> generated_factors) {
  // The expectation is to be fitted as if it had the data's variance.
  double variance = 0;
  for (const auto& part : experiment.observed) variance += sum_of(part.counts.variances);
  auto signal = experiment.simulation;
  const double scale = experiment.signal_events() / dot(signal.counts.weights, matched_factors);
  for (std::size_t e = 0; e < matched_factors.size(); ++e) {
    signal.counts.weights[e] *= scale * matched_factors[e];
  }
  experiment.observed_truth = experiment.simulated_truth;
  for (std::size_t e = 0; e < generated_factors.size(); ++e) {
    experiment.observed_truth->weights[e] *= scale * generated_factors[e];
  }
  experiment.observed = experiment.backgrounds;
  experiment.is_independent = false;
  experiment.observed.push_back(std::move(signal));
  double gross = 0;
  for (const auto& part : experiment.observed) {
    for (const double weight : part.counts.weights) gross += std::abs(weight);
  }
  for (auto& part : experiment.observed) {
    std::ranges::transform(part.counts.weights, part.counts.variances.begin(),
                           [&](double weight) { return std::abs(weight) * variance / gross; });
  }
  return experiment;
}

Experiment with_data_drawn(Experiment expectation, Random random) {
  for (auto& [unfolded, counts] : expectation.observed) {
    for (std::size_t e = 0; e < counts.weights.size(); ++e) {
      if (counts.weights[e] == 0) continue;
      // So many events of this weight have the expected sum and variance.
      const double weight = counts.variances[e] / counts.weights[e];
      const double n = poisson(counts.weights[e] / weight,
                               random.keyed(unfolded->events->reco_keys[e]).keyed(e));
      counts.weights[e] = n * weight;
      counts.variances[e] = n * weight * weight;
    }
  }
  return expectation;
}

}  // namespace unsmear
