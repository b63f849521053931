#pragma once

#include <cmath>

#include "unsmear/base/normal.hpp"
#include "unsmear/xsec/analysis.hpp"

namespace unsmear::test {

/// A measurement with a known answer. The truth x is normal with unit width, and is seen as
/// y = x + noise, with an efficiency that rises from 0.4 to 0.9. The simulation has the mean 0, and
/// the data another. A broad background lies under them. The fiducial region is |x| < 2.
struct ToySpectrum {
  double mean = 0.3;
  double resolution = 0.4;
  double signal = 3000;  ///< Generated events in the data, on average, at a luminosity of 1 / pb.
  double simulated = 6000;
  double background = 400;
  double negative = 0;  ///< The share of simulated events with a negative weight.
  double fakes = 0;     ///< Selected events without a truth, for each generated one.
  std::vector<double> edges{-2, -1.2, -0.6, 0, 0.6, 1.2, 2};

  [[nodiscard]] BinValues answer() const {
    const auto between = [&](double low, double high) {
      return signal * (normal_cdf(high - mean) - normal_cdf(low - mean));
    };
    BinValues values(edges.size(), between(-2, 2));
    for (std::size_t i = 1; i < edges.size(); ++i) values[i] = between(edges[i - 1], edges[i]);
    return values;
  }

  /// With no variation but the nominal one.
  [[nodiscard]] XsecInput input(Random random) const {
    XsecInput input{{.fiducial = {NamedExpression{"central", "abs(x) < 2"}},
                     .observables = {BinnedObservable{"x", "x", edges}},
                     .replicas = 0,
                     .trainings = 0,
                     .priors = 0,
                     .closure_replicas = 0,
                     .stress = false,
                     .pseudo_experiments = 0,
                     .omnifold_iterations = 0}};
    input.analysis.truth = {ObjectSpec{"x", "x"}};
    input.analysis.reco = {ObjectSpec{"y", "y", {"x"}}};
    input.samples.data = {process("data", signal, mean, 0, random.keyed(0)),
                          noise("background in the data", background, 1, random.keyed(1))};
    input.samples.simulation = process("simulation", simulated, 0, negative, random.keyed(2));
    input.samples.backgrounds = {noise("background", 2 * background, 0.5, random.keyed(3))};
    return input;
  }

  [[nodiscard]] EventSample process(const std::string& name, double events, double centre,
                                    double negative_share, Random random) const {
    auto drawn = std::make_shared<Dataset>();
    drawn->truth.schema.add("x", Slot::Kind::number, 1);
    drawn->reco.schema.add("y", Slot::Kind::number, 1);
    EventSample sample{name, drawn};
    const auto select = [&](double y, std::uint64_t key, double weight, std::size_t truth) {
      drawn->reco.values.push_back(y);
      drawn->reco.keys.push_back(key);
      drawn->truth_of.push_back(truth);
      sample.weights.push_back(weight);
    };
    for (auto left = std::lround(poisson(events, random.keyed(0))); left > 0; --left) {
      const double x = centre + random.normal();
      const double weight =
          (random.uniform() < negative_share ? -1 : 1) * signal / events / (1 - 2 * negative_share);
      drawn->truth.values.push_back(x);
      drawn->truth.keys.push_back(random.bits());
      sample.truth_weights.push_back(weight);
      if (random.uniform() < 0.4 + 0.5 * normal_cdf(x)) {
        select(x + resolution * random.normal(), drawn->truth.keys.back(), weight,
               drawn->truth.keys.size() - 1);
      }
      if (random.uniform() < fakes) {
        const double y = random.normal() / 2 - 1;
        select(y, random.bits(), weight, Dataset::no_truth);
      }
    }
    return sample;
  }

  static EventSample noise(const std::string& name, double events, double weight, Random random) {
    auto drawn = std::make_shared<Dataset>();
    drawn->reco.schema.add("y", Slot::Kind::number, 1);
    for (auto left = std::lround(poisson(events, random.keyed(0))); left > 0; --left) {
      drawn->reco.values.push_back(1.5 * random.normal() - 0.5);
      drawn->reco.keys.push_back(random.bits());
    }
    return {name, drawn, std::vector(drawn->reco.keys.size(), weight), {}, true, true};
  }
};

/// Runs all the variations that `spec`, the analysis's own, asks for.
inline CrossSections measured(const XsecAnalysis& analysis, const CrossSectionSpec& spec) {
  std::vector<VariationResult> results;
  std::ranges::transform(planned_variations(spec), std::back_inserter(results),
                         [&](const Variation& variation) { return analysis.run(variation); });
  auto result = analysis.nominal();
  combine(spec, results, result);
  return result;
}

}  // namespace unsmear::test
