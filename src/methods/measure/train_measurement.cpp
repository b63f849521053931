#include "unsmear/measure/train_measurement.hpp"

#include <algorithm>
#include <cmath>

#include "unsmear/mapping/phase_space.hpp"
#include "unsmear/measure/scan.hpp"
#include "unsmear/stats/arrays.hpp"
#include "unsmear/train/defaults.hpp"
#include "unsmear/unfold/reconstruction/part_fits.hpp"

namespace unsmear {
namespace {

std::size_t steps_for(const Stage& stage, std::size_t batch_size) {
  return static_cast<std::size_t>(
      std::clamp(stage.epochs * stage.events / static_cast<double>(batch_size), 200.0, 1e5));
}

TrainingSpec classifier_settings(const Stage& stage, const TrainingSpec& card) {
  auto training = classifier_training(stage.events, card.seed);
  training.steps = card.steps.value_or(steps_for(stage, *training.batch_size));
  return training;
}

constexpr double min_events = 200, few_events = 10000;

void check_sample(const Dataset& events, const Dataset& selected, const Dataset& background,
                  const Scan& scan, const Monitor& monitor) {
  const auto is_negative = [](double weight) { return weight < 0; };
  if (std::ranges::any_of(events.weights, is_negative) ||
      std::ranges::any_of(background.weights, is_negative)) {
    throw InputError("some events have negative weights, but a measurement is of leading order");
  }
  if (selected.size() == events.size()) {
    throw InputError(
        "all {} events pass the selection, so the acceptance cannot be learned, and without it the "
        "fit is biased; keep the failed events in the simulation, with their parton momenta",
        events.size());
  }
  const double effective = effective_events(selected.weights);
  if (effective < min_events) {
    throw InputError("the selected events are worth {:.0f} unweighted ones; training needs {}",
                     effective, min_events);
  }
  if (effective < few_events) {
    monitor.warn(formatted(
        "the selected events are worth only {:.0f} unweighted ones; a measurement needs tens of "
        "thousands to be trusted",
        effective));
  }
  for (std::size_t d = 0; d < scan.parameters().size(); ++d) {
    const auto& parameter = scan.parameters()[d];
    const auto [low, high] = std::ranges::minmax(selected.parameters.column(d));
    if (2 * (high - low) > parameter.range[1] - parameter.range[0]) continue;
    monitor.warn(formatted(
        "the simulation has {} only from {:g} to {:g}; elsewhere in its range the networks may "
        "have seen few events",
        parameter.name, low, high));
  }
}

std::vector<Indices> sorted_particles(Analysis analysis, const Dataset& events) {
  analysis.task = Task::unfold;
  analysis.reco.clear();
  return derive_phase_space(analysis, {events.truth, {}, events.weights}).sorted;
}

Acceptance train_acceptance(std::vector<float> inputs, std::span<const float> labels,
                            std::span<const double> weights, Stages& stages) {
  const auto scaler = Scaler::fit(inputs, inputs.size() / labels.size());
  scaler.apply(inputs);
  return {scaler, stages.classifier({"acceptance", effective_events(weights), 12}, inputs, labels,
                                    weights)};
}

BackgroundRatio train_background(const MeasurementModel& model, const Assignments& assignments,
                                 const Dataset& signal, std::span<const RecoEvent> reco,
                                 const Dataset& background, Stages& stages) {
  const Scan scan(model.analysis.measurement.parameters);
  std::vector<float> inputs;
  const auto add_inputs = [&](const RecoEvent& event) {
    model.proposal.add_event_conditions(assignments, event, model.proposal.rank(assignments, event),
                                        inputs);
  };

  std::vector<double> others, shares(scan.size());
  for (std::size_t i = 0; i < reco.size(); ++i) {
    add_inputs(reco[i]);
    for (const auto& [point, share] : scan.corners(signal.parameters.rows(i))) {
      shares[point] += share * signal.weights[i];
    }
  }
  for (std::size_t i = 0; i < background.size(); ++i) {
    const auto event = model.topology.reco_event(background.reco[i]);
    if (!model.topology.admits(event)) continue;
    add_inputs(event);
    others.push_back(background.weights[i]);
  }
  if (effective_events(others) < min_events) {
    throw InputError("[background] has {} selected events within the signal's range; it needs {}",
                     others.size(), min_events);
  }

  // With equal totals the logit is the log of the ratio of the densities.
  const double signal_total = sum_of(signal.weights), others_total = sum_of(others);
  std::vector<double> weights = signal.weights;
  for (const double weight : others) weights.push_back(weight * signal_total / others_total);
  std::vector<float> labels(signal.size(), 0);
  labels.resize(weights.size(), 1);
  for (double& share : shares) share /= signal_total;
  return {stages.classifier({"background", effective_events(weights), 20}, inputs, labels, weights),
          shares};
}

}  // namespace

template <class Network, class Layout, class Train>
Network Stages::run(const Stage& stage, const Layout& layout, const TrainingSpec& training,
                    const Train& train) {
  auto [parameters, spread, record] = fits_.get(stage.name, [&](FitOptions options) {
    options.training = training;
    options.bayesian = !stage.is_draft && analysis_.network.bayesian.value_or(true);
    options.events = stage.real_events.value_or(stage.events);
    return train(options);
  });
  if (!stage.is_draft) records_.push_back(std::move(record));
  return Network(layout, std::move(parameters), std::move(spread));
}

Flow Stages::flow(const Stage& stage, std::span<const float> points,
                  std::span<const float> conditions, std::span<const double> weights) {
  const std::size_t features = points.size() / weights.size();
  NetworkSpec network = analysis_.network;
  TrainingSpec training = analysis_.training;
  if (features <= 2) {
    // The transfer's flows run several times for every integration point. They do as well with a
    // shorter chain and half the usual width, if they take more and smaller steps.
    const auto width = 8 * static_cast<std::size_t>(
                               std::clamp(std::round(std::cbrt(stage.events) / 14), 2.0, 8.0));
    if (!network.blocks && !network.split) {
      network.split = Split::chain;
      network.blocks = 2 * features;
    }
    if (!network.hidden) network.hidden = std::vector(2, width);
    if (!network.conditioning) network.conditioning = std::vector{2 * width, 2 * width, width / 2};
    if (!training.batch_size)
      training.batch_size = *flow_training({}, stage.events, features).batch_size / 2;
    if (!training.weight_decay) training.weight_decay = std::min(3000 / stage.events, 0.5);
  }
  if (stage.has_sharp_edges) network.bins = std::min(2 * network.bins, Transform::max_bins);
  const auto layout = lay_out_flow(flow_network(network, stage.events, features), features,
                                   conditions.size() / weights.size());
  training = flow_training(training, stage.events, features);
  training.steps = analysis_.training.steps.value_or(steps_for(stage, *training.batch_size));
  return run<Flow>(stage, layout, training, [&](const FitOptions& options) {
    return fit_flow(layout, points, conditions, weights, options);
  });
}

Mlp Stages::classifier(const Stage& stage, std::span<const float> inputs,
                       std::span<const float> labels, std::span<const double> weights) {
  const auto layout = classifier_network(inputs.size() / labels.size());
  return run<Mlp>(stage, layout, classifier_settings(stage, analysis_.training),
                  [&](const FitOptions& options) {
                    return fit_classifier(layout, inputs, labels, weights, options);
                  });
}

Mlp Stages::choice(const Stage& stage, const Candidates& candidates,
                   std::span<const double> weights) {
  const auto layout = classifier_network(candidates.inputs.size() / candidates.shares.size());
  return run<Mlp>(
      stage, layout, classifier_settings(stage, analysis_.training),
      [&](const FitOptions& options) { return fit_choice(layout, candidates, weights, options); });
}

AssignmentNetwork Stages::assignment(const DecayChains& chains, const Dataset& events,
                                     std::span<const Assignment> truths) {
  PartFits parts(analysis_, events, events.weights, fits_);
  return train_assignment(parts, chains, truths, records_);
}

MeasurementModel train_measurement(MeasurementAnalysis analysis, Dataset events,
                                   const Dataset& background, FitOptions options) {
  const Scan scan(analysis.measurement.parameters);
  // The model stores each parameter's number of points, also where the card leaves it open.
  analysis.measurement.parameters = scan.parameters();
  analysis = MeasurementAnalysis(analysis, analysis.measurement);
  analysis.network.bayesian = analysis.network.bayesian.value_or(true);
  Topology topology(analysis, events.truth.schema, events.reco.schema);
  set_corrupt_aside(events, analysis, options.monitor);
  const auto selected = selected_events(events);
  check_sample(events, selected, background, scan, options.monitor);
  const auto masses = put_on_shell(events.truth);

  const PartonEvents partons(topology, events.truth.values,
                             nuisances_of(analysis.measurement, events));
  std::vector<float> labels(events.size());
  const auto reco = topology.survey(selected.reco);
  std::vector<EventPair> pairs(selected.size());
  for (std::size_t i = 0; i < selected.size(); ++i) {
    labels[events.truth_of[i]] = 1;
    pairs[i] = {partons.events[events.truth_of[i]], &reco[i]};
  }

  const Assignments assignments(analysis, topology);
  const ProductChains checked_before_training(assignments);
  options.training = analysis.training;
  Stages stages(analysis, std::move(options));
  const auto acceptance =
      train_acceptance(parton_inputs(topology, partons.events), labels, events.weights, stages);
  const auto transfer = train_transfer(topology, pairs, selected.weights, stages);
  MeasurementModel model{analysis,
                         topology,
                         masses,
                         sorted_particles(analysis, events),
                         acceptance,
                         transfer,
                         train_proposal(assignments, topology, events, partons.events, reco,
                                        acceptance, transfer, stages)};
  if (!analysis.background.files.empty()) {
    model.background = train_background(model, assignments, selected, reco, background, stages);
  }
  model.records = stages.records();
  return model;
}

}  // namespace unsmear
