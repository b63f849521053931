#include "unsmear/xsec/predictions.hpp"

#include <algorithm>
#include <cmath>

#include "unsmear/base/errors.hpp"
#include "unsmear/stats/arrays.hpp"

namespace unsmear {
namespace {

CrossSections::Prediction sampled_prediction(const std::string& name, const EventSample& sample,
                                             const Binning& binning, double luminosity,
                                             const TruthEvaluator& evaluate) {
  constexpr std::size_t stretch = 1 << 16;
  const std::size_t size = binning.size(), events = sample.truth_weights.size();
  CrossSections::Prediction prediction{name, BinValues(size), {size, size}, sample.is_normalised};
  for (std::size_t first = 0; first < events; first += stretch) {
    const std::size_t count = std::min(stretch, events - first);
    const auto [values, is_fiducial] = evaluate(sample.events->truth.rows(first, count));
    const auto indices = binning.bin_indices(values);
    std::vector<double> weights(count);
    for (std::size_t e = 0; e < count; ++e)
      weights[e] = sample.truth_weights[first + e] / luminosity;
    prediction.values = plus(prediction.values, binning.histogram(indices, is_fiducial, weights));
    prediction.covariance += binning.covariance(indices, is_fiducial, weights);
  }
  if (!(prediction.values[0] > 0))
    throw InputError("{}: it has no cross section in the fiducial region", sample.name);
  return prediction;
}

CrossSections::Prediction given_prediction(const PredictionSpec& spec, const Binning& binning) {
  const std::size_t size = binning.size();
  CrossSections::Prediction prediction{spec.name, BinValues(size, NAN), {size, size}};
  for (const auto& observable : binning.observables()) {
    const auto values = spec.values.find(observable.name);
    if (values == spec.values.end()) continue;
    const auto errors = spec.errors.find(observable.name);
    const auto inverse_widths = observable.densities(BinValues(size, 1));
    for (std::size_t i = 0; i < inverse_widths.size(); ++i) {
      const std::size_t bin = observable.first + i;
      prediction.values[bin] = values->second[i] / inverse_widths[i];
      if (errors != spec.errors.end())
        prediction.covariance(bin, bin) = std::pow(errors->second[i] / inverse_widths[i], 2);
    }
  }
  return prediction;
}

}  // namespace

std::vector<CrossSections::Prediction> predictions_of(const CrossSectionSpec& spec,
                                                      const Binning& binning,
                                                      const EventSample& simulation,
                                                      std::span<const EventSample> samples,
                                                      const TruthEvaluator& evaluate) {
  std::vector all{sampled_prediction("simulation", simulation, binning, spec.luminosity, evaluate)};
  auto sample = samples.begin();
  for (const auto& own : spec.predictions) {
    all.push_back(own.sample
                      ? sampled_prediction(own.name, *sample++, binning, spec.luminosity, evaluate)
                      : given_prediction(own, binning));
  }
  return all;
}

}  // namespace unsmear
