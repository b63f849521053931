#include "unsmear/reconstruction/truth_rows.hpp"

#include <algorithm>

namespace unsmear {
namespace {

template <class T>
void extend(std::vector<T>& all, const std::vector<T>& more) {
  all.insert(all.end(), more.begin(), more.end());
}

void extend_shifted(Indices& all, std::span<const std::size_t> more, std::size_t shift) {
  for (const auto index : more) all.push_back(index + shift);
}

}  // namespace

MatchedTruth match_moved(const DecayChains& chains, const RecoObjects& reco, const double* truth,
                         const Recoil& recoil) {
  MatchedTruth own{MatchedEvent::of(chains, truth)};
  own.recoil = recoil.apply(chains, own.event);
  own.event.match(chains, reco);
  return own;
}

MatchedTruth match_truth(const DecayChains& chains, const RecoObjects& reco, const double* truth,
                         Random* random) {
  MatchedTruth own{MatchedEvent::of(chains, truth)};
  if (chains.balance == DecayChains::Balance::recoiled) {
    const RecoilFit fit(chains, reco, own.event);
    return match_moved(chains, reco, truth, random != nullptr ? fit.draw(*random) : fit.best());
  }
  own.event.match(chains, reco);
  return own;
}

// The features are made of the rebuilt event, as they are for a sample. The truth itself may differ
// from that in what no sample has, such as a quark's flavour mass.
void TruthRows::add(const DecayChains& chains, const BuildPlans& plans, const RecoObjects& reco,
                    const double* truth, MatchedTruth matched) {
  const std::size_t event = assignments.size();
  auto& [canonical, recoil] = matched;
  std::vector<double> row(truth, truth + chains.sampled.width()), numbers(chains.built_width()),
      coordinates;
  row.insert(row.end(), recoil.begin(), recoil.end());
  double& log_volume = log_volumes.emplace_back();
  assignments.push_back(canonical.objects);

  PartialEvent partial(chains, reco, canonical.objects, numbers.data());
  maps::Event source = event_to_encode(chains, canonical, row.data(), partial);
  const BuildPlan& plan = plans.of(canonical.objects);
  for (const auto& step : plan) {
    const bool has_flow = step.kind != BuildStep::no_kind;
    coordinates.resize(has_flow ? plans.kinds()[step.kind].axes.size() : 0);
    log_volume += encode_step(step, source, coordinates.data());
    // The masses of a signal grid are discrete, and their rounding must not move them off those
    // values.
    if (step.as<maps::Mass>() != nullptr && chains.nodes[step.node].constrains)
      coordinates[0] = static_cast<float>(coordinates[0]);
    if (has_flow) {
      auto& own = steps[step.kind];
      describe_step(chains, plan, step, partial, own.features, own.origins);
      extend(own.coordinates, coordinates);
      own.events.push_back(event);
    }
    if (partial.advance(step, coordinates.data()) || step.node == no_node) continue;
    const auto* decay = step.as<maps::Decay>();
    for (const auto node : decay != nullptr ? decay->daughters : Indices{step.node})
      partial.estimates[node] = partial.event.p[node] = source.p[node];
  }
  canonical.p = partial.finished(chains).p;

  MatchedEvent labelled = canonical;
  for (const auto choice : label_choices(chains)) {
    const std::size_t option = true_label(chains, labelled, choice);
    labels.shares.resize(labels.offsets.back() + describe_labels(chains, reco, row.data(), labelled,
                                                                 choice, labels.features));
    labels.shares[labels.offsets.back() + option] = 1;
    labels.offsets.push_back(labels.shares.size());
    labels.events.push_back(event);
    take_label(chains, choice, option, labelled);
  }
  finish_truth(chains, row.data(), labelled);
  describe_event(chains, reco, row.data(), canonical, labelled, event_features);
}

void TruthRows::append(const TruthRows& other) {
  const std::size_t events = assignments.size();
  extend(assignments, other.assignments);
  extend(log_volumes, other.log_volumes);
  extend(event_features, other.event_features);
  for (std::size_t kind = 0; kind < steps.size(); ++kind) {
    extend(steps[kind].features, other.steps[kind].features);
    extend(steps[kind].coordinates, other.steps[kind].coordinates);
    extend(steps[kind].origins, other.steps[kind].origins);
    extend_shifted(steps[kind].events, other.steps[kind].events, events);
  }
  extend_shifted(labels.offsets, std::span(other.labels.offsets).subspan(1), labels.shares.size());
  extend(labels.features, other.labels.features);
  extend(labels.shares, other.labels.shares);
  extend_shifted(labels.events, other.labels.events, events);
}

}  // namespace unsmear
