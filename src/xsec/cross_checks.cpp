#include "unsmear/xsec/cross_checks.hpp"

#include <algorithm>

#include "unsmear/stats/arrays.hpp"
#include "unsmear/stats/iterative_bayes.hpp"

namespace unsmear {
namespace {

struct JoinedRows {
  void add(const std::vector<float>& more, const std::vector<double>& more_weights) {
    inputs.insert(inputs.end(), more.begin(), more.end());
    weights.insert(weights.end(), more_weights.begin(), more_weights.end());
  }

  std::vector<float> inputs;
  std::vector<double> weights;
};

}  // namespace

BinValues unfold_binned(const Frame& frame, const Experiment& experiment, std::size_t iterations) {
  const auto& [truth, truth_weights] = experiment.simulated_truth;
  BinValues yields(frame.size());
  for (std::size_t i = frame.measured(); i-- > 0;) {
    const auto& observable = frame.observables()[i + 1];
    const std::size_t size = observable.bins() + 1;
    const auto bin = [&](const Cells& cells, std::size_t event) -> std::size_t {
      const std::size_t place = cells[event * frame.measured() + i];
      return place == 0 ? size - 1 : place - observable.first;
    };
    BinnedResponse response{DenseMatrix(size, size), std::vector<double>(size),
                            std::vector<double>(size)};
    const auto& [simulated, counts] = experiment.simulation;
    for (std::size_t e = 0; e < counts.weights.size(); ++e) {
      const std::size_t row = bin(simulated->reco_cells, e);
      (truth->matched.is_fiducial[e] != 0 ? response.pairs(row, bin(truth->matched.cells, e))
                                          : response.fakes[row]) += counts.weights[e];
    }
    for (std::size_t e = 0; e < truth_weights.size(); ++e) {
      response.generated[bin(truth->generated.cells, e)] += truth_weights[e];
    }
    std::vector<double> measured(size);
    for (const auto& [group, sign] :
         {std::pair{&experiment.observed, 1}, {&experiment.backgrounds, -1}}) {
      for (const auto& part : *group) {
        for (std::size_t e = 0; e < part.counts.weights.size(); ++e) {
          measured[bin(part.unfolded->reco_cells, e)] += sign * part.counts.weights[e];
        }
      }
    }
    const auto unfolded = iterative_bayes(response, measured, iterations);
    std::copy_n(unfolded.begin(), observable.bins(), &yields[observable.first]);
    yields[0] = sum_of(unfolded);
  }
  return yields;
}

BinValues unfold_omnifold(const Frame& frame, const Experiment& experiment, std::size_t iterations,
                          FitOptions options) {
  const auto& [truth, truth_weights] = experiment.simulated_truth;
  const auto& [simulated, counts] = experiment.simulation;
  const auto truth_inputs = frame.terms().network_inputs(truth->matched.places);
  JoinedRows data;
  for (const auto& part : experiment.observed)
    data.add(part.unfolded->conditions, part.counts.weights);

  // A classifier's odds are only roughly normalised, and the signal's total is known.
  const auto normalising = [&](const std::vector<double>& factors) {
    return experiment.signal_events() / dot(factors, counts.weights);
  };
  std::vector<double> pushed(counts.weights.size(), 1), generated(truth_weights.size(), 1);
  for (std::size_t iteration = 0; iteration < iterations; ++iteration) {
    ++options.training.seed;
    for (const double scale = normalising(pushed); double& factor : pushed) factor *= scale;
    JoinedRows predicted;
    predicted.add(simulated->conditions, times(pushed, counts.weights));
    for (const auto& part : experiment.backgrounds)
      predicted.add(part.unfolded->conditions, part.counts.weights);
    const DensityRatio reco({data.inputs, data.weights}, {predicted.inputs, predicted.weights},
                            options);
    const auto pulled = times(reco(simulated->conditions), pushed);

    // Events without a truth take no part, and keep their pulled weights.
    auto matched = counts.weights;
    const auto& truth_of = simulated->events->truth_of;
    for (std::size_t e = 0; e < matched.size(); ++e) {
      if (truth_of[e] == SampleEvents::no_truth) matched[e] = 0;
    }
    const DensityRatio ratio({truth_inputs, times(pulled, matched)}, {truth_inputs, matched},
                             options);
    pushed = ratio(truth_inputs);
    for (std::size_t e = 0; e < matched.size(); ++e) {
      if (matched[e] == 0) pushed[e] = pulled[e];
    }
    if (iteration + 1 == iterations)
      generated = ratio(frame.terms().network_inputs(truth->generated.places));
  }
  for (const double scale = normalising(pushed); double& factor : generated) factor *= scale;
  return frame.histogram(truth->generated, times(generated, truth_weights));
}

}  // namespace unsmear
