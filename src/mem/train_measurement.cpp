#include "unsmear/mem/train_measurement.hpp"

#include <algorithm>
#include <numeric>
#include <ranges>

#include "unsmear/events/derive_chart.hpp"
#include "unsmear/learn/defaults.hpp"
#include "unsmear/mem/scan.hpp"
#include "unsmear/mem/train_proposal.hpp"
#include "unsmear/mem/train_transfer.hpp"

namespace unsmear {
namespace {

constexpr double fewest_events = 200, few_events = 10000;

void check_sample(const SimulatedEvents& events, std::span<const double> selected_weights,
                  const BackgroundEvents& background, const Scan& scan, const Monitor& monitor) {
  const auto is_negative = [](double weight) { return weight < 0; };
  if (std::ranges::any_of(events.weights, is_negative) ||
      std::ranges::any_of(background.weights, is_negative)) {
    throw InputError("some events have negative weights, but a measurement is of leading order");
  }
  if (events.selected.size() == events.size()) {
    throw InputError(
        "all {} events pass the selection, so the acceptance cannot be learned, and without it the "
        "fit is biased; keep the failed events in the simulation, with their hard momenta",
        events.size());
  }
  const double effective = effective_events(selected_weights);
  if (effective < fewest_events) {
    throw InputError("the selected events are worth {:.0f} unweighted ones; training needs {}",
                     effective, fewest_events);
  }
  if (effective < few_events) {
    monitor.warn(formatted(
        "the selected events are worth only {:.0f} unweighted ones; a measurement needs tens of "
        "thousands to be trusted",
        effective));
  }
  for (std::size_t d = 0; d < scan.parameters().size(); ++d) {
    const auto& parameter = scan.parameters()[d];
    const auto [low, high] =
        std::ranges::minmax(events.selected | std::views::transform([&](auto e) {
                              return events.parameters_of(e)[d];
                            }));
    if (2 * (high - low) > parameter.range[1] - parameter.range[0]) continue;
    monitor.warn(formatted(
        "the simulation has {} only from {:g} to {:g}; elsewhere in its range the networks may "
        "have seen few events",
        parameter.name, low, high));
  }
}

std::vector<Indices> sorted_particles(Analysis analysis, const SimulatedEvents& events) {
  analysis.task = Task::unfold;
  analysis.reco.clear();
  return derive_chart(analysis, {events.truth_side, {}, events.truth_rows, {0}, events.weights})
      .sorted;
}

BackgroundRatio train_background(const MeasurementModel& model, const Assignments& assignments,
                                 const SimulatedEvents& events, std::span<const Observed> observed,
                                 const BackgroundEvents& background, Stages& stages) {
  const Scan scan(model.analysis.measurement.parameters);
  std::vector<float> inputs;
  const auto add_inputs = [&](const Observed& event) {
    model.proposal.add_event_conditions(assignments, event, model.proposal.rank(assignments, event),
                                        inputs);
  };
  const auto signal = events.selected_weights();
  std::vector<double> others, shares(scan.size());
  for (std::size_t i = 0; i < observed.size(); ++i) {
    add_inputs(observed[i]);
    for (const auto& [point, share] : scan.corners(events.parameters_of(events.selected[i]))) {
      shares[point] += share * signal[i];
    }
  }
  for (std::size_t i = 0; i < background.weights.size(); ++i) {
    const auto event =
        model.topology.observe(&background.reco_rows[i * model.topology.reco.width()]);
    if (!model.topology.admits(event)) continue;
    add_inputs(event);
    others.push_back(background.weights[i]);
  }
  if (effective_events(others) < fewest_events) {
    throw InputError("[background] has {} selected events within the signal's range; it needs {}",
                     others.size(), fewest_events);
  }

  // With equal totals the logit is the log of the ratio of the densities.
  const double signal_total = std::accumulate(signal.begin(), signal.end(), 0.0);
  const double others_total = std::accumulate(others.begin(), others.end(), 0.0);
  std::vector<double> weights = signal;
  for (const double weight : others) weights.push_back(weight * signal_total / others_total);
  std::vector<float> labels(signal.size(), 0);
  labels.resize(weights.size(), 1);
  for (double& share : shares) share /= signal_total;
  return {stages.classifier({"background", effective_events(weights), 20}, inputs, labels, weights),
          shares};
}

}  // namespace

MeasurementModel train_measurement(Analysis analysis, SimulatedEvents events,
                                   const BackgroundEvents& background, FitOptions options) {
  const Scan scan(analysis.measurement.parameters);
  analysis.measurement.parameters = scan.parameters();
  analysis.network.bayesian = analysis.network.bayesian.value_or(true);
  Topology topology(analysis, events.truth_side, events.reco_side);
  events.set_corrupt_aside(analysis, options.monitor);
  std::vector<float> labels(events.size());
  const auto weights = events.selected_weights();
  std::vector<Observed> observed;
  for (const auto e : events.selected) {
    labels[e] = 1;
    observed.push_back(topology.observe(events.reco(observed.size())));
  }
  check_sample(events, weights, background, scan, options.monitor);
  const auto masses = events.put_on_shell();
  topology.survey(observed);

  const HardEvents hard(topology, events.truth_rows, events.nuisances);
  std::vector<Pair> pairs;
  for (const auto e : events.selected) pairs.push_back({hard.events[e], &observed[pairs.size()]});
  const Assignments assignments(analysis, topology);
  Stages stages(analysis, std::move(options));
  const auto acceptance = train_acceptance(topology, hard.events, labels, events.weights, stages);
  const auto transfer = train_transfer(topology, pairs, weights, stages);
  MeasurementModel model{analysis,
                         topology,
                         masses,
                         sorted_particles(analysis, events),
                         acceptance,
                         transfer,
                         train_proposal(assignments, topology, events, hard.events, observed,
                                        acceptance, transfer, stages)};
  if (!analysis.measurement.background.files.empty()) {
    model.background = train_background(model, assignments, events, observed, background, stages);
  }
  model.records = stages.records();
  return model;
}

}  // namespace unsmear
