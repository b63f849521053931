#include "unsmear/xsec/corrections.hpp"

#include <algorithm>

#include "unsmear/stats/arrays.hpp"
#include "unsmear/xsec/reco_agreement.hpp"

namespace unsmear {
namespace {

constexpr const char* description = R"({"xsec_corrections":1})";

std::vector<float> fiducial_inputs(const TruthBinning& binning, const Experiment& experiment) {
  const auto fiducial =
      experiment.simulation.events->truth.take(experiment.simulated_truth.events->rows);
  return binning.network_inputs(binning.variables().of_truth(fiducial.values).table);
}

}  // namespace

Corrections Corrections::learn(const TruthBinning& binning, const Experiment& experiment,
                               FitOptions options) {
  const Dataset& events = *experiment.simulation.events;
  const auto& weights = experiment.simulation.weights;
  const auto truth = binning.matched_values(events);
  options.stage = "learning the efficiency";
  const auto selected = InputRows::where({binning.network_inputs(truth.table), weights},
                                         [&](std::size_t e) { return truth.is_fiducial[e] != 0; });
  Corrections corrections{DensityRatio(
      selected, {fiducial_inputs(binning, experiment), experiment.simulated_truth.weights},
      options)};

  // Up to 1% of fakes need no classifier, as the unfolder's calibration takes them out.
  if (100 * std::ranges::count(events.truth_of, Dataset::no_truth) > std::ssize(weights)) {
    options.stage = "learning the fakes";
    const auto& conditions = experiment.simulation.seen->conditions;
    const auto matched = InputRows::where({conditions, weights}, [&](std::size_t e) {
      return events.truth_of[e] != Dataset::no_truth;
    });
    corrections.purity.emplace(matched, WeightedInputs{conditions, weights}, options);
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

void Corrections::check(const TruthBinning& binning, std::size_t conditions) const {
  if (efficiency.inputs() != binning.network_width() ||
      (purity && purity->inputs() != conditions)) {
    throw InputError("the corrections were learned for another analysis or other observables");
  }
}

double Corrections::extrapolated(const TruthBinning& binning, const Experiment& experiment,
                                 std::span<const double> weights) const {
  const auto efficiencies = efficiency(fiducial_inputs(binning, experiment));
  double below = 0;
  for (std::size_t e = 0; e < weights.size(); ++e) {
    if (efficiencies[e] < min_efficiency * efficiency.overall()) below += weights[e];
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
