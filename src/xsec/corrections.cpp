#include "unsmear/xsec/corrections.hpp"

#include <algorithm>

#include "unsmear/xsec/summaries.hpp"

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

}  // namespace

Corrections Corrections::learn(const Frame& frame, const Model& flow, const SampleEvents& events,
                               const SampleTruth& truth, std::span<const double> weights,
                               std::span<const double> generated_weights, FitOptions options) {
  options.stage = "learning the efficiency";
  const ChosenRows selected(frame.terms().network_inputs(truth.matched.places), weights,
                            [&](std::size_t e) { return truth.matched.is_fiducial[e] != 0; });
  Corrections corrections{DensityRatio(
      {selected.inputs, selected.weights},
      {frame.terms().network_inputs(truth.generated.places), generated_weights}, options)};

  // The calibration sees to a few.
  if (100 * std::ranges::count(events.truth_of, SampleEvents::no_truth) > std::ssize(weights)) {
    options.stage = "learning the fakes";
    const auto conditions = RecoView(flow, frame.variables(), events.reco_rows).conditions;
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

std::string Corrections::serialise() const {
  TensorFile file{description};
  efficiency.store(file, "efficiency");
  if (purity) purity->store(file, "purity");
  return file.serialise();
}

}  // namespace unsmear
