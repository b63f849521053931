#include "unsmear/xsec/chain.hpp"

#include <algorithm>
#include <utility>

#include "unsmear/stats/arrays.hpp"

namespace unsmear {
namespace {

std::vector<double> sample_weights(const Frame& frame, const Reweighting& reweighting,
                                   const UnfoldedEvents& unfolded,
                                   std::span<const double> weights) {
  auto shares = frame.terms().weights(reweighting, unfolded.samples.places);
  const std::size_t samples = shares.size() / weights.size();
  for (std::size_t e = 0; e < weights.size(); ++e) {
    const std::span own(&shares[e * samples], samples);
    const double scale = weights[e] / sum_of(own);
    for (std::size_t k = 0; k < samples; ++k)
      own[k] *= scale * unfolded.corrections[e * samples + k];
  }
  return shares;
}

/// The λ with Σ weight (1 + h · λ) h = `target`, where h marks a sample's bins and the total.
/// Observables may be tied to each other, so each bin's λ is held back by one event's weight.
std::vector<double> calibration(const Frame& frame, const TruthEvents& samples,
                                std::span<const double> weights, BinValues target,
                                double event_weight) {
  const auto sums = frame.histogram(samples, weights);
  const std::size_t measured = frame.measured();
  DenseMatrix pairs(frame.size(), frame.size());
  for (std::size_t e = 0; e < weights.size(); ++e) {
    if (weights[e] == 0) continue;
    const auto* cells = &samples.cells[e * measured];
    for (std::size_t i = 1; i < measured; ++i) {
      for (std::size_t j = 0; j < i; ++j) pairs(cells[i], cells[j]) += weights[e];
    }
  }
  for (std::size_t i = 0; i < pairs.rows; ++i) {
    pairs(i, 0) = sums[i];
    pairs(i, i) = sums[i] + (i > 0 ? event_weight : 0);
    for (std::size_t j = 0; j < i; ++j) pairs(j, i) = pairs(i, j);
    target[i] -= sums[i];
  }
  return solve(pairs, target);
}

}  // namespace

std::vector<double> reweighted(const Frame& frame, const Experiment& experiment,
                               const Reweighting& reweighting) {
  return times(
      frame.terms().weights(reweighting, experiment.simulated_truth.events->matched.places),
      experiment.simulation.counts.weights);
}

ChainResult run_chain(const Frame& frame, const Experiment& experiment,
                      const ReweightingOptions& options, const Monitor& monitor) {
  const auto summarised = [](const Experiment::Part& part) {
    return SummarisedEvents{&part.unfolded->summaries, &part.counts};
  };
  const auto& [truth, truth_weights] = experiment.simulated_truth;
  RecoComparison comparison{
      experiment.summary_sizes, {}, {}, summarised(experiment.simulation), &truth->matched.places,
      experiment.is_independent};
  std::ranges::transform(experiment.observed, std::back_inserter(comparison.observed), summarised);
  std::ranges::transform(experiment.backgrounds, std::back_inserter(comparison.backgrounds),
                         summarised);
  ChainResult result{fit_reweighting(frame.terms(), comparison, options, monitor),
                     BinValues(frame.size())};
  const Reweighting& reweighting = result.fit.reweighting;

  const auto generated =
      times(frame.terms().weights(reweighting, truth->generated.places), truth_weights);
  result.fitted = frame.histogram(truth->generated, generated);
  const auto& simulated = *experiment.simulation.unfolded;
  auto lambdas = calibration(
      frame, simulated.samples,
      sample_weights(frame, reweighting, simulated, reweighted(frame, experiment, reweighting)),
      result.fitted, result.fitted[0] / static_cast<double>(generated.size()));
  const double overall = 1 + std::exchange(lambdas[0], 0);

  for (const auto* group : {&experiment.observed, &experiment.backgrounds}) {
    const double sign = group == &experiment.observed ? 1 : -1;
    for (const auto& [unfolded, counts] : *group) {
      auto weights = sample_weights(frame, reweighting, *unfolded, counts.weights);
      const auto* cell = unfolded->samples.cells.data();
      for (double& weight : weights) {
        double factor = overall;
        for (std::size_t i = 0; i < frame.measured(); ++i) factor += lambdas[*cell++];
        weight *= sign * factor;
      }
      result.yields = plus(result.yields, frame.histogram(unfolded->samples, weights));
      result.weights.insert(result.weights.end(), weights.begin(), weights.end());
    }
  }
  return result;
}

}  // namespace unsmear
