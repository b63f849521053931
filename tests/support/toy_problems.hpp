#pragma once

#include <cmath>
#include <functional>

#include "unsmear/base/normal.hpp"
#include "unsmear/xsec/analysis.hpp"

namespace unsmear::test {

/// A measurement of plain numbers, whose answer is found by drawing very many true events.
struct ToyProblem {
  struct Event {
    std::vector<double> truth, reco;  ///< The first truth variables are those that are measured.
    bool is_selected = true;
    double weight = 1;
    bool is_fake = false;
  };

  std::vector<std::string> names;
  std::function<Event(Random&, bool is_data)> draw;
  std::vector<BinnedObservable> observables;
  std::string fiducial;
  double simulated = 30'000, observed = 30'000;

  /// A reco value beyond the truth's is a standard candle, which measures nothing.
  [[nodiscard]] EventSchema reco_schema(std::size_t width) const {
    EventSchema schema;
    for (std::size_t i = 0; i < width; ++i)
      schema.add(i < names.size() ? "r" + names[i] : "candle", Slot::Kind::number, 1);
    return schema;
  }

  [[nodiscard]] EventSample sample(const std::string& name, double events, bool is_data,
                                   Random random) const {
    auto drawn = std::make_shared<Dataset>();
    for (const auto& own : names) drawn->truth.schema.add(own, Slot::Kind::number, 1);
    EventSample sample{name, drawn};
    for (auto left = std::lround(is_data ? poisson(events, random.keyed(0)) : events); left > 0;
         --left) {
      const auto event = draw(random, is_data);
      const double weight = event.weight * observed / events;
      const std::uint64_t key = random.bits();
      if (!event.is_fake) {
        drawn->truth.values.insert(drawn->truth.values.end(), event.truth.begin(),
                                   event.truth.end());
        drawn->truth.keys.push_back(key);
        sample.truth_weights.push_back(weight);
      }
      if (!event.is_selected) continue;
      if (drawn->reco.values.empty()) drawn->reco.schema = reco_schema(event.reco.size());
      drawn->reco.values.insert(drawn->reco.values.end(), event.reco.begin(), event.reco.end());
      drawn->reco.keys.push_back(key);
      drawn->truth_of.push_back(event.is_fake ? Dataset::no_truth : drawn->truth.keys.size() - 1);
      sample.weights.push_back(weight);
    }
    return sample;
  }

  /// With the card's default settings, but for the unfolded events and their flow's training.
  [[nodiscard]] XsecInput input(Random random) const {
    XsecInput input{{.fiducial = {NamedExpression{"region", fiducial}},
                     .observables = observables,
                     .events_file = ""}};
    input.analysis.training.steps = 1;
    const std::size_t measured = draw(random, false).reco.size();
    for (std::size_t i = 0; i < names.size(); ++i) {
      input.analysis.truth.push_back({names[i], names[i]});
      if (i < measured) input.analysis.reco.push_back({"r" + names[i], "r" + names[i], {names[i]}});
    }
    input.samples.data = {sample("data", observed, true, random.keyed(1))};
    input.samples.data[0].truth_weights.clear();
    input.samples.simulation = sample("simulation", simulated, false, random.keyed(2));
    return input;
  }

  [[nodiscard]] BinValues answer(double events) const {
    const auto own = input(Random(0));
    const auto pairs = own.samples.simulation.paired();
    const TruthBinning binning(own.spec, own.analysis, Coordinates::fit(own.analysis, pairs),
                               own.samples.simulation);
    const auto plenty = sample("plenty", events, true, Random(~0ULL));
    const auto values = binning.variables().of_truth(plenty.events->truth.values);
    return binning.histogram(binning.bin_indices(values.table), values.is_fiducial,
                             plenty.truth_weights);
  }
};

inline std::vector<double> even_edges(double low, double high, int bins) {
  std::vector<double> edges;
  for (int i = 0; i <= bins; ++i) edges.push_back(low + (high - low) * i / bins);
  return edges;
}

/// The data have the simulation's marginals. Its correlation is 0.7.
inline ToyProblem other_correlation(double correlation = 0.55) {
  return {{"x", "y"},
          [=](Random& random, bool is_data) {
            const double rho = is_data ? correlation : 0.7, x = random.normal();
            const double y = rho * x + std::sqrt(1 - rho * rho) * random.normal();
            return ToyProblem::Event{{x, y},
                                     {x + 0.6 * random.normal(), y + 0.6 * random.normal()},
                                     random.uniform() < 0.8};
          },
          {BinnedObservable{"x_", "x", even_edges(-2, 2, 4)}},
          "y > 0"};
}

/// Returns a falling spectrum. In the data this share of the events is a peak, four times as narrow
/// as the resolution.
inline ToyProblem narrow_bump(double share = 0.009, double at = 185) {
  return {{"m"},
          [=](Random& random, bool is_data) {
            const double m = is_data && random.uniform() < share
                                 ? at + 2 * random.normal()
                                 : 60 - 70 * std::log(random.uniform());
            return ToyProblem::Event{{m}, {m + 8 * random.normal()}, random.uniform() < 0.8};
          },
          {BinnedObservable{"m_", "m", even_edges(120, 250, 13)}},
          "m > 100",
          30'000,
          20'000};
}

/// Nothing differs, and the fit has about 200 sums.
inline ToyProblem four_variables() {
  return {{"a", "b", "c", "d"},
          [](Random& random, bool) {
            ToyProblem::Event event{.is_selected = random.uniform() < 0.8};
            for (int i = 0; i < 4; ++i) {
              event.truth.push_back(random.normal());
              event.reco.push_back(event.truth.back() + 0.4 * random.normal());
            }
            return event;
          },
          {BinnedObservable{"a_", "a", even_edges(-2, 2, 4)}},
          "a > -9",
          10'000,
          10'000};
}

}  // namespace unsmear::test
