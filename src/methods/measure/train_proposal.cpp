#include "unsmear/measure/train_measurement.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "unsmear/base/effective_events.hpp"
#include "unsmear/base/parallel.hpp"
#include "unsmear/base/resample.hpp"
#include "unsmear/stats/arrays.hpp"
#include "unsmear/train/flow_rows.hpp"

namespace unsmear {
namespace {

constexpr std::size_t generated_for_each = 10, max_generated = 300000;
constexpr std::size_t max_assigned_events = 30000;

PartonFlow train_broad(Analysis analysis, const Dataset& events, Stages& stages) {
  analysis.reco.clear();
  // Some failed events belong in it too, as the learned acceptance is nowhere quite 0.
  constexpr std::size_t max_selected = 40000;
  constexpr double share_of_all = 0.15;
  Dataset sample{{events.truth.schema}};
  const auto add = [&](std::size_t e) { sample.add(events.truth[e], nullptr, events.weights[e]); };
  for (const auto i : evenly_spaced(events.truth_of.size(), max_selected)) add(events.truth_of[i]);
  const auto others = static_cast<std::size_t>(share_of_all * static_cast<double>(sample.size()));
  std::ranges::for_each(evenly_spaced(events.size(), others), add);
  const auto coordinates = Coordinates::fit(analysis, sample);
  FlowRows rows;
  rows.resize(coordinates, sample.size());
  for (std::size_t i = 0; i < sample.size(); ++i) {
    rows.set(coordinates, i, sample.truth[i], nullptr);
  }
  // It is a draft in that it is never shown, and needs no spread.
  return {coordinates, stages.flow({"broad proposal", effective_events(sample.weights), 10, true},
                                   rows.points, rows.conditions, sample.weights)};
}

}  // namespace

LearnedAssignment train_ranking(const Assignments& assignments, std::span<const RecoEvent> reco,
                                std::span<const Indices> chosen, std::span<const double> weights,
                                Stages& stages) {
  const Topology& topology = assignments.topology();
  Dataset events{.reco = {topology.reco, std::vector<double>(reco.size() * topology.reco.width())},
                 .weights = {weights.begin(), weights.end()}};
  for (std::size_t e = 0; e < reco.size(); ++e) topology.write_row(reco[e], events.reco[e]);
  const auto chains = derive_product_chains(assignments, reco, events.reco, chosen);
  std::vector<Assignment> truths(reco.size());
  for (std::size_t e = 0; e < reco.size(); ++e)
    truths[e] = as_leaves(assignments, {chains, events.reco[e]}, reco[e], chosen[e]);
  return {chains, stages.assignment(chains, events, truths)};
}

Proposal train_proposal(const Assignments& assignments, const Topology& topology,
                        const Dataset& events, std::span<const PartonEvent> partons,
                        std::vector<RecoEvent> reco, const Acceptance& acceptance,
                        const Transfer& transfer, Stages& stages) {
  // The simulated pairs, then the generated ones.
  const std::size_t first = reco.size();
  Indices truth_of = events.truth_of;
  std::vector<double> weights(first);
  for (std::size_t i = 0; i < first; ++i) weights[i] = events.weights[truth_of[i]];
  const double real_events = effective_events(weights);
  std::ranges::copy(resample(times(acceptance.of(topology, partons), events.weights),
                             std::min(generated_for_each * first, max_generated), 0.5),
                    std::back_inserter(truth_of));
  weights.resize(truth_of.size(), sum_of(weights) / static_cast<double>(first));
  reco.resize(truth_of.size());
  stages.monitor().progress({"generating events for the unfolding"});

  transfer.sample_in_parallel(
      topology, truth_of.size() - first,
      [&](std::size_t i) {
        return std::pair(partons[truth_of[first + i]], stages.random(1000).keyed(first + i));
      },
      [&](std::size_t i, const RecoEvent& event) { reco[first + i] = event; });

  std::vector<Indices> chosen(truth_of.size());
  parallel_for(chosen.size(), 64, [&](std::size_t i) {
    chosen[i] = assignments.draw(partons[truth_of[i]], reco[i], stages.random(1001).keyed(i));
  });
  const auto drawn_row = [&](std::size_t i) {
    return assignments.row(reco[i], chosen[i], events.parameters.rows(truth_of[i]));
  };

  Dataset simulated{{events.truth.schema}, {assignments.schema()}};
  for (std::size_t i = 0; i < first; ++i) {
    simulated.add(events.truth[truth_of[i]], drawn_row(i).data(), weights[i]);
  }
  const auto coordinates = Coordinates::fit(assignments.analysis(), simulated);
  FlowRows rows;
  rows.resize(coordinates, truth_of.size());
  parallel_for(truth_of.size(), 64, [&](std::size_t i) {
    rows.set(coordinates, i, events.truth[truth_of[i]], drawn_row(i).data());
  });
  Proposal proposal{
      {coordinates, stages.flow({"unfolding", effective_events(weights), 10, false, real_events},
                                rows.points, rows.conditions, weights)},
      train_broad(assignments.analysis(), events, stages)};

  if (std::ranges::all_of(reco,
                          [&](const auto& own) { return assignments.first(own, 2).size() == 1; }))
    return proposal;
  Indices order(truth_of.size());
  std::iota(order.begin(), order.end(), 0);
  stages.random(1002).shuffle(order);
  order.resize(std::min(order.size(), max_assigned_events));
  const auto some = [&]<class T>(const std::vector<T>& all) {
    std::vector<T> own(order.size());
    std::ranges::transform(order, own.begin(), [&](std::size_t i) { return all[i]; });
    return own;
  };
  proposal.assignment = train_ranking(assignments, some(reco), some(chosen), some(weights), stages);
  return proposal;
}

}  // namespace unsmear
