#include "unsmear/xsec/omnifold/omnifold.hpp"

#include <algorithm>
#include <array>
#include <cassert>
#include <cmath>

#include "unsmear/base/parallel.hpp"
#include "unsmear/stats/arrays.hpp"
#include "unsmear/xsec/omnifold/network.hpp"

namespace unsmear {
namespace {

/// One last layer joins several networks, which averages out much of their training's noise.
constexpr std::size_t networks_per_level = 3;

/// Returns the number of gradient steps. The first iteration has the farthest to go.
std::size_t steps_of_iteration(std::size_t iteration) {
  return iteration == 0 ? 6 : iteration == 1 ? 3 : 2;
}

OmnifoldEvents with_checked_shapes(const OmnifoldEvents& events) {
  if (events.truth_width == 0 || events.reco_width == 0) {
    throw InputError("OmniFold needs a variable at truth level and one at reco level");
  }
  if (events.reco.empty() || events.truth.empty()) {
    throw InputError("OmniFold needs simulated events at truth level and at reco level");
  }
  assert(events.reco.size() == events.truth_of.size() * events.reco_width);
  return events;
}

/// Returns the factor on the simulation that makes the prediction's total the data's.
double signal_normalisation(double data, double background, double simulation) {
  if (!std::isfinite(data + background + simulation)) {
    throw InputError("OmniFold got a weight that is not finite");
  }
  if (simulation <= 0) {
    throw InputError("the weights of the selected simulated events do not add up to more than 0");
  }
  if (data <= background) throw InputError("the data do not exceed the backgrounds");
  return (data - background) / simulation;
}

/// Returns a smooth function of the table's features that follows |weights|, by least squares in
/// the logarithm, and stays within their range. Events without a weight take no part in the fit.
std::vector<float> typical_sizes(const FeatureTable& table, std::span<const double> weights,
                                 std::size_t events) {
  std::vector<float> used(weights.size()), logs(weights.size());
  float lowest = INFINITY, highest = -INFINITY;
  for (std::size_t e = 0; e < weights.size(); ++e) {
    if (weights[e] == 0) continue;
    used[e] = 1;
    logs[e] = static_cast<float>(std::log(std::abs(weights[e])));
    lowest = std::min(lowest, logs[e]);
    highest = std::max(highest, logs[e]);
  }
  if (lowest >= highest) return std::vector(events, std::exp(highest));
  for (std::size_t e = 0; e < weights.size(); ++e) logs[e] -= used[e] * lowest;
  auto sizes = table.combine(table.curvature(used).solve(table.sum(logs)), events);
  for (float& size : sizes) size = std::exp(std::clamp(size + lowest, lowest, highest));
  return sizes;
}

/// Returns the data's weights on all events at reco level.
std::vector<double> observed_weights(const OmnifoldWeights& weights) {
  auto observed = weights.pseudo_data;
  const std::size_t predicted = weights.simulation.size() + weights.background.size();
  assert(observed.empty() || observed.size() == predicted);
  observed.resize(predicted);
  observed.insert(observed.end(), weights.data.begin(), weights.data.end());
  return observed;
}

}  // namespace

struct Omnifold::State {
  const OmnifoldWeights* weights;
  ClassWeights reco;                 ///< Flattened, with the simulation as it is before f.
  std::vector<float> factors;        ///< f of each selected simulated event.
  std::vector<double> coefficients;  ///< They give log f.
};

Omnifold::Omnifold(OmnifoldBasis reco_basis, OmnifoldBasis truth_basis, std::size_t iterations)
    : reco_basis_(std::move(reco_basis)),
      truth_basis_(std::move(truth_basis)),
      iterations_(iterations) {
  if (iterations == 0) throw InputError("OmniFold needs at least one iteration");
}

Omnifold::Omnifold(const OmnifoldEvents& events, const OmnifoldWeights& weights,
                   const OmnifoldSettings& settings, const Monitor& monitor)
    : Omnifold({with_checked_shapes(events).reco, events.reco_width},
               {with_checked_shapes(events).truth, events.truth_width}, settings.iterations) {
  take_events(events, weights);
  const auto learn = [&](Level& level, OmnifoldBasis& basis, const ClassWeights& classes,
                         std::int64_t step) {
    monitor.stop_if_cancelled();
    monitor.progress({"OmniFold's networks", step, 2});
    std::array<std::optional<Mlp>, networks_per_level> networks;
    parallel_for(networks.size(), [&](std::size_t i) {
      const Random random = Random(settings.seed).keyed(step).keyed(i);
      networks[i] = train_hidden_layers(level.scores, basis.width(), classes, random);
    });
    for (auto& network : networks) basis.add(std::move(*network), level.scores);
    level.table = {};  // Two tables need not be in memory at once.
    level.table = basis.table(level.scores);
  };
  const State state = start(weights);
  const auto classes = reco_classes(state);
  learn(reco_, reco_basis_, classes, 0);
  const auto pull = fit_log_ratio(reco_.table, classes, reco_.table.curvature(classes.curvatures()),
                                  steps_of_iteration(0));
  learn(truth_, truth_basis_, truth_classes(state, pull.values), 1);
  precondition(weights);
  monitor.progress({"OmniFold's networks", 2, 2});
}

Omnifold Omnifold::on_events(const OmnifoldEvents& events, const OmnifoldWeights& weights) const {
  assert(events.reco_width == reco_basis_.width() && events.truth_width == truth_basis_.width());
  Omnifold other(reco_basis_, truth_basis_, iterations_);
  other.take_events(with_checked_shapes(events), weights);
  other.precondition(weights);
  return other;
}

void Omnifold::take_events(const OmnifoldEvents& events, const OmnifoldWeights& weights) {
  for (const auto rows : {events.reco, events.background, events.data}) {
    const auto scores = reco_basis_.scores(rows);
    reco_.scores.insert(reco_.scores.end(), scores.begin(), scores.end());
  }
  reco_.table = reco_basis_.table(reco_.scores);

  const std::size_t width = events.truth_width;
  const auto scores = truth_basis_.scores(events.truth);
  truth_of_.assign(events.truth_of.begin(), events.truth_of.end());
  table_rows_.assign(scores.size() / width, Dataset::no_truth);
  const auto append = [&](std::size_t row) {
    table_rows_.at(row) = truth_.scores.size() / width;
    truth_.scores.insert(truth_.scores.end(), &scores[row * width], &scores[row * width] + width);
  };
  for (const std::size_t row : truth_of_) {
    if (row == Dataset::no_truth) {
      truth_.scores.resize(truth_.scores.size() + width);
    } else {
      append(row);
    }
  }
  for (std::size_t row = 0; row < table_rows_.size(); ++row) {
    if (table_rows_[row] == Dataset::no_truth) append(row);
  }
  truth_.table = truth_basis_.table(truth_.scores);
  flatten(weights);
}

// A classifier's optimum stays the same when both classes' weights are multiplied by a function of
// its inputs. The variance of a local ratio is proportional to the sum of the two samples' typical
// weights, so dividing by that sum gives the tail of a steeply falling spectrum its due.
void Omnifold::flatten(const OmnifoldWeights& weights) {
  const std::size_t events = reco_.table.events(), selected = truth_of_.size();
  const auto observed = observed_weights(weights);
  assert(weights.simulation.size() == selected && observed.size() == events);
  bool has_match = false;
  for (std::size_t e = 0; e < selected; ++e) {
    has_match |= truth_of_[e] != Dataset::no_truth && weights.simulation[e] != 0;
  }
  if (!has_match) {
    throw InputError("OmniFold needs selected simulated events that have a truth and a weight");
  }
  const double normalisation = signal_normalisation(sum_of(observed), sum_of(weights.background),
                                                    sum_of(weights.simulation));
  auto predicted = weights.simulation;
  for (double& weight : predicted) weight *= normalisation;
  predicted.insert(predicted.end(), weights.background.begin(), weights.background.end());
  predicted.resize(events);

  auto sizes = typical_sizes(reco_.table, observed, events);
  std::ranges::transform(sizes, typical_sizes(reco_.table, predicted, events), sizes.begin(),
                         std::plus());
  // With Σ w = Σ w², the cross entropy is a log likelihood, beside which the priors make sense.
  double sum = 0, squares = 0;
  for (std::size_t e = 0; e < events; ++e) {
    sum += (std::abs(observed[e]) + std::abs(predicted[e])) / sizes[e];
    squares += std::pow(observed[e] / sizes[e], 2) + std::pow(predicted[e] / sizes[e], 2);
  }
  for (const float size : sizes)
    reco_.flattening.push_back(static_cast<float>(sum / squares / size));

  // The second step may use only a function of the truth.
  std::vector<double> matched(reco_.flattening.begin(), reco_.flattening.begin() + selected);
  for (std::size_t e = 0; e < selected; ++e) {
    if (truth_of_[e] == Dataset::no_truth) matched[e] = 0;
  }
  truth_.flattening = typical_sizes(truth_.table, matched, selected);
  for (std::size_t e = 0; e < selected; ++e) {
    if (matched[e] == 0) truth_.flattening[e] = 0;
  }
}

// The curvatures after one iteration are close to those of all later ones, and of the replicas.
void Omnifold::precondition(const OmnifoldWeights& weights) {
  const std::vector<float> no_change(truth_of_.size());
  for (const std::size_t iterations : {0, 1}) {
    const State state = iterate(weights, iterations);
    reco_.preconditioner = reco_.table.curvature(reco_classes(state).curvatures());
    truth_.preconditioner = truth_.table.curvature(truth_classes(state, no_change).curvatures());
  }
}

Omnifold::State Omnifold::start(const OmnifoldWeights& weights) const {
  const std::size_t events = reco_.table.events(), selected = truth_of_.size();
  const auto observed = observed_weights(weights);
  assert(weights.simulation.size() == selected && observed.size() == events);
  State state{&weights, {std::vector<float>(events), std::vector<float>(events)}};
  double data = 0, background = 0, simulation = 0;
  for (std::size_t e = 0; e < events; ++e) {
    const double flattening = reco_.flattening[e];
    data += state.reco.numerator[e] = static_cast<float>(flattening * observed[e]);
    float& predicted = state.reco.denominator[e];
    if (e < selected) {
      simulation += predicted = static_cast<float>(flattening * weights.simulation[e]);
    } else if (e - selected < weights.background.size()) {
      background += predicted = static_cast<float>(flattening * weights.background[e - selected]);
    }
  }
  const double normalisation = signal_normalisation(data, background, simulation);
  state.factors.assign(selected, static_cast<float>(normalisation));
  state.coefficients.resize(truth_.table.features());
  state.coefficients[0] = std::log(normalisation) / OmnifoldBasis::constant;
  return state;
}

ClassWeights Omnifold::reco_classes(const State& state) const {
  ClassWeights classes = state.reco;
  for (std::size_t e = 0; e < state.factors.size(); ++e) classes.denominator[e] *= state.factors[e];
  return classes;
}

ClassWeights Omnifold::truth_classes(const State& state, std::span<const float> log_ratios) const {
  const std::size_t selected = truth_of_.size();
  ClassWeights classes{std::vector<float>(selected), std::vector<float>(selected)};
  for (std::size_t e = 0; e < selected; ++e) {
    classes.denominator[e] =
        static_cast<float>(state.weights->simulation[e] * state.factors[e] * truth_.flattening[e]);
    classes.numerator[e] = classes.denominator[e] * std::exp(log_ratios[e]);
  }
  return classes;
}

Omnifold::State Omnifold::iterate(const OmnifoldWeights& weights, std::size_t iterations) const {
  State state = start(weights);
  for (std::size_t iteration = 0; iteration < iterations; ++iteration) {
    const std::size_t steps = steps_of_iteration(iteration);
    const auto pull = fit_log_ratio(reco_.table, reco_classes(state), *reco_.preconditioner, steps);
    const auto push = fit_log_ratio(truth_.table, truth_classes(state, pull.values),
                                    *truth_.preconditioner, steps);
    state.coefficients = plus(std::move(state.coefficients), push.coefficients);
    for (std::size_t e = 0; e < truth_of_.size(); ++e) {
      if (truth_of_[e] != Dataset::no_truth) {
        state.factors[e] *= std::exp(push.values[e]);
      } else if (iteration == 0) {
        state.factors[e] *= std::exp(pull.values[e]);
      }
    }
  }
  return state;
}

std::vector<double> Omnifold::fit(const OmnifoldWeights& weights,
                                  std::optional<std::size_t> iterations) const {
  return iterate(weights, iterations.value_or(iterations_)).coefficients;
}

std::vector<double> Omnifold::factors(std::span<const double> coefficients) const {
  const auto logs = truth_.table.combine(coefficients, truth_.table.events());
  std::vector<double> result(table_rows_.size());
  for (std::size_t row = 0; row < result.size(); ++row) {
    result[row] = std::exp(static_cast<double>(logs[table_rows_[row]]));
  }
  return result;
}

OmnifoldWeights Omnifold::expectation(OmnifoldWeights weights,
                                      std::span<const double> factors) const {
  auto& expected = weights.pseudo_data = weights.simulation;
  double before = 0, after = 0;
  for (std::size_t e = 0; e < truth_of_.size(); ++e) {
    if (truth_of_[e] == Dataset::no_truth) continue;
    before += expected[e];
    after += expected[e] *= factors[truth_of_[e]];
  }
  for (std::size_t e = 0; e < truth_of_.size(); ++e) {
    if (truth_of_[e] == Dataset::no_truth) expected[e] *= after / before;
  }
  expected.insert(expected.end(), weights.background.begin(), weights.background.end());
  std::ranges::fill(weights.data, 0.0);
  return weights;
}

}  // namespace unsmear
