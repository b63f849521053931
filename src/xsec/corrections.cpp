#include "unsmear/xsec/corrections.hpp"

#include <algorithm>

#include "unsmear/stats/arrays.hpp"

namespace unsmear {
namespace {

constexpr const char* description = R"({"xsec_corrections":1})";

/// The rows that `is_taken`.
struct ChosenRows {
  template <class Choice>
  ChosenRows(std::span<const float> all, std::span<const double> all_weights,
             const Choice& is_taken) {
    const std::size_t width = all.size() / all_weights.size();
    for (std::size_t e = 0; e < all_weights.size(); ++e) {
      if (!is_taken(e)) continue;
      std::ranges::copy(all.subspan(e * width, width), std::back_inserter(inputs));
      weights.push_back(all_weights[e]);
    }
  }

  std::vector<float> inputs;
  std::vector<double> weights;
};

std::vector<float> fiducial_inputs(const Frame& frame, const Experiment& experiment) {
  const auto rows =
      frame.rows_of(*experiment.simulation.events, experiment.simulated_truth.events->rows);
  return frame.network_inputs(frame.variables().of_truth(rows).table);
}

}  // namespace

Corrections Corrections::learn(const Frame& frame, const Experiment& experiment,
                               FitOptions options) {
  const SampleEvents& events = *experiment.simulation.events;
  const auto& weights = experiment.simulation.weights;
  const auto truth = frame.matched_values(events);
  options.stage = "learning the efficiency";
  const ChosenRows selected(frame.network_inputs(truth.table), weights,
                            [&](std::size_t e) { return truth.is_fiducial[e] != 0; });
  Corrections corrections{DensityRatio(
      {selected.inputs, selected.weights},
      {fiducial_inputs(frame, experiment), experiment.simulated_truth.weights}, options)};

  // The calibration sees to a few.
  if (100 * std::ranges::count(events.truth_of, SampleEvents::no_truth) > std::ssize(weights)) {
    options.stage = "learning the fakes";
    const auto& conditions = experiment.simulation.seen->conditions;
    const ChosenRows matched(conditions, weights, [&](std::size_t e) {
      return events.truth_of[e] != SampleEvents::no_truth;
    });
    corrections.purity.emplace(WeightedInputs{matched.inputs, matched.weights},
                               WeightedInputs{conditions, weights}, options);
  }
  return corrections;
}

Corrections Corrections::parse(std::string_view bytes) {
  const auto file = TensorFile::parse(bytes);
  if (file.description != description)
    throw InputError("it is not what `xsec` writes as corrections");
  Corrections corrections{DensityRatio(file, "efficiency")};
  if (file.tensors.contains("purity")) corrections.purity.emplace(file, "purity");
  return corrections;
}

void Corrections::check(const Frame& frame, std::size_t conditions) const {
  if (efficiency.inputs() != frame.network_width() || (purity && purity->inputs() != conditions)) {
    throw InputError("the corrections were learned for another analysis or other observables");
  }
}

double Corrections::extrapolated(const Frame& frame, const Experiment& experiment,
                                 std::span<const double> weights) const {
  const auto efficiencies = efficiency(fiducial_inputs(frame, experiment));
  double below = 0;
  for (std::size_t e = 0; e < weights.size(); ++e) {
    if (efficiencies[e] < least_efficiency * efficiency.overall()) below += weights[e];
  }
  return below / sum_of(weights);
}

std::string Corrections::serialise() const {
  TensorFile file{description};
  efficiency.store(file, "efficiency");
  if (purity) purity->store(file, "purity");
  return file.serialise();
}

}  // namespace unsmear
