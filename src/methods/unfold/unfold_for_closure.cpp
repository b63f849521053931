#include "unsmear/unfold/unfold_for_closure.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "unsmear/base/effective_events.hpp"
#include "unsmear/base/parallel.hpp"
#include "unsmear/event/even_weights.hpp"
#include "unsmear/runtime/conditioned.hpp"
#include "unsmear/stats/band.hpp"
#include "unsmear/unfold/abc.hpp"
#include "unsmear/unfold/reconstruction/assignment_closure.hpp"
#include "unsmear/unfold/sampling.hpp"

namespace unsmear {
namespace {

constexpr std::size_t example_events = 3;
constexpr std::size_t example_samples = 5000;

/// Returns the model's conditions before their quantile maps, in each event's likeliest view.
std::vector<InputValues> input_values(const ModelParts& model, const Dataset& events) {
  using enum Feature::Kind;
  const auto& conditions = model.coordinates.conditions;
  std::vector<InputValues> inputs;
  inputs.reserve(conditions.size());
  for (const auto& [feature, may_be_missing, map] : conditions) {
    constexpr std::array literal{number, log_pt, eta, rapidity, energy, px, py, pz, is_sentinel};
    inputs.push_back({feature.name, std::vector<double>(events.size(), NAN),
                      std::ranges::count(literal, feature.kind) > 0});
  }
  parallel_ranges(events.size(), 1024, [&](std::size_t first, std::size_t count) {
    const auto take = [&](std::size_t event, const double* view) {
      for (std::size_t i = 0; i < inputs.size(); ++i) {
        const double value = conditions[i].feature.value(view);
        inputs[i].values[event] = conditions[i].feature.kind == log_pt ? std::expm1(value) : value;
      }
    };
    if (model.coordinates.is_reconstructed) {
      for (std::size_t e = first; e < first + count; ++e) take(e, events.given()[e]);
      return;
    }
    std::vector<std::uint8_t> flags(count);
    const Conditioned given(model, events.given().rows(first, count), flags);
    for (const auto& usable : given.events())
      take(first + usable.event, given.row(given.likeliest_view(usable)));
  });
  return inputs;
}

std::vector<double> evening_of(const UnfoldedSample& sample) {
  if (!are_uneven(sample.weights)) return {};
  std::vector<float> rows;
  for (std::size_t e = 0; e < sample.weights.size(); ++e) {
    for (const auto& input : sample.inputs) rows.push_back(static_cast<float>(input.values[e]));
  }
  auto factors = evening_factors(rows, sample.weights);
  // Weights that only scatter a little hide nothing.
  const auto [lowest, highest] = std::ranges::minmax(factors);
  if (lowest == highest &&
      effective_events(sample.weights) > 0.8 * static_cast<double>(factors.size())) {
    return {};
  }
  return factors;
}

/// Unfolds the events with sampled networks, which together draw about as many samples as `draw`.
void add_sampled_networks(const Model& model, const Observables& observables, const Dataset& events,
                          const Draw& draw, const Monitor& monitor,
                          std::vector<ObservableValues>& values) {
  const std::size_t samples = samples_of_each_network(draw.samples);
  const std::size_t stretch = round_up(65536 / samples + 1);

  for (std::size_t network = 0; network < sampled_networks; ++network) {
    const Model sampled = model.sampled(network);
    for (std::size_t first = 0; first < events.size(); first += stretch) {
      monitor.stop_if_cancelled();
      std::vector<std::uint8_t> flags(std::min(stretch, events.size() - first));
      const auto rows = sample_events(sampled, events, {samples, draw.seed, first}, flags);
      observables.append_network(rows, network, values);
    }
    monitor.progress(
        {"sampled networks", static_cast<std::int64_t>(network + 1), sampled_networks});
  }
}

}  // namespace

UnfoldedSample unfold_for_closure(const Model& model, const Dataset& events,
                                  const ClosureTest& test, const FitOptions& options) {
  const auto& [observables, shown, measured, draw] = test;
  const std::size_t out = model.sampled_schema().width();
  UnfoldedSample result{.samples_per_event = draw.samples,
                        .weights = events.weights,
                        .observables = observables.blank(),
                        .slices = observables.slices(shown.given().values),
                        .inputs = input_values(model.parts(), events),
                        .examples = observables.blank()};
  result.evening = evening_of(result);
  for (auto& observable : result.observables) {
    observable.samples.reserve(events.size() * draw.samples);
  }

  RecoProfile profile = model.parts().profile.blank();
  std::vector<std::uint8_t> flags(events.size());
  std::vector<double> first_samples;
  const std::size_t stretch = round_up(65536 / draw.samples + 1);
  for (std::size_t first = 0; first < events.size(); first += stretch) {
    options.monitor.stop_if_cancelled();
    const std::size_t count = std::min(stretch, events.size() - first);
    BestAssignments best;
    const auto samples = sample_events(model, events, {draw.samples, draw.seed, first},
                                       std::span(flags).subspan(first, count), &profile, &best);
    observables.append(events.sampled().rows(first, count), measured.rows(first, count), samples,
                       result.observables);
    record_assignments(model, events.sampled().rows(first, count),
                       events.given().rows(first, count), samples, best, result.assignments);
    for (std::size_t e = 0; e < count; ++e) {
      std::copy_n(&samples[e * draw.samples * out], out, std::back_inserter(first_samples));
    }
    options.monitor.progress(
        {"unfolding", static_cast<std::int64_t>(first + count), std::ssize(events.weights)});
  }

  if (model.is_bayesian()) {
    add_sampled_networks(model, observables, events, draw, options.monitor, result.observables);
  }

  for (std::size_t e = 0; e < events.size() && result.example_rows.size() < example_events; ++e) {
    if (flags[e] != 0) continue;
    std::uint8_t own_flags = 0;
    const auto samples =
        sample_events(model, events, {example_samples, draw.seed, e}, {&own_flags, 1});
    observables.append(events.sampled().rows(e), measured.rows(e), samples, result.examples);
    result.example_rows.push_back(shown.file_rows[e]);
  }
  add_two_sample_test(model, events, first_samples, flags, options, result);
  FlagCounts counts;
  for (const auto own : flags) counts.add(own);
  for (const auto& warning : sampling_warnings(model, counts, profile))
    options.monitor.warn(warning);
  return result;
}

void add_abc_posteriors(const ClosureTest& test, const Dataset& simulated, UnfoldedSample& sample) {
  const AbcPosterior abc(simulated);
  const auto& rows = test.events.file_rows;
  for (const auto row : sample.example_rows) {
    const auto nearest =
        abc.neighbours(test.events.given()[std::ranges::find(rows, row) - rows.begin()]);
    auto values = test.observables.blank();
    test.observables.append(nearest.sampled().values, nearest.given().values,
                            nearest.sampled().values, values);
    auto& neighbours = sample.abc.emplace_back(nearest.weights);
    for (auto& observable : values) neighbours.values.push_back(std::move(observable.truth));
  }
}

}  // namespace unsmear
