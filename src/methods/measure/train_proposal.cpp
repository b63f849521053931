#include "unsmear/measure/train_measurement.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "unsmear/base/effective_events.hpp"
#include "unsmear/base/log_terms.hpp"
#include "unsmear/base/parallel.hpp"
#include "unsmear/base/resample.hpp"
#include "unsmear/stats/arrays.hpp"
#include "unsmear/train/flow_rows.hpp"

namespace unsmear {
namespace {

constexpr std::size_t generated_for_each = 10, max_generated = 300000;
/// The events from which the assignments are learned have at most about this many in all.
constexpr std::size_t max_ranked = 800000;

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

Proposal train_proposal(const Assignments& assignments, const Topology& topology,
                        const Dataset& events, std::span<const PartonEvent> partons,
                        std::vector<RecoEvent> reco, const Acceptance& acceptance,
                        const Transfer& transfer, Stages& stages) {
  // The simulated pairs, then the generated ones.
  const std::size_t first = reco.size();
  const auto cut_short =
      std::ranges::count_if(reco, [&](const auto& own) { return assignments.are_cut_short(own); });
  if (cut_short > 0) {
    stages.monitor().warn(
        formatted("for {} of {} events the integration will start only from their {} hardest jets, "
                  "assigned in at most {} ways; "
                  "their integrals keep their meaning, but need more points",
                  cut_short, first, Assignments::max_candidates, Assignments::max_assignments));
  }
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

  const auto plausibilities = [&](std::size_t i, const std::vector<Indices>& all) {
    std::vector<double> terms;
    terms.reserve(all.size());
    for (const auto& one : all) {
      terms.push_back(assignments.log_plausibility(partons[truth_of[i]], reco[i], one));
    }
    return terms;
  };
  const auto row_of = [&](std::size_t i, const Indices& assignment) {
    return assignments.row(reco[i], assignment, events.parameters.rows(truth_of[i]));
  };
  const auto drawn_row = [&](std::size_t i) {
    const auto all = assignments.of(reco[i]);
    Random random = stages.random(1001).keyed(i);
    return row_of(i, all[draw_index(plausibilities(i, all), random)]);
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
      std::nullopt,
      train_broad(assignments.analysis(), events, stages)};

  Indices order(truth_of.size()), offsets{0};
  std::iota(order.begin(), order.end(), 0);
  stages.random(1002).shuffle(order);
  std::vector<float> inputs, shares;
  std::vector<double> set_weights;
  for (const auto i : order) {
    const auto all = assignments.of(reco[i]);
    if (all.size() < 2 || shares.size() > max_ranked) continue;
    const auto terms = plausibilities(i, all);
    const double total = log_sum(terms);
    for (std::size_t k = 0; k < all.size(); ++k) {
      proposal.add_conditions(row_of(i, all[k]), inputs);
      shares.push_back(static_cast<float>(std::exp(terms[k] - total)));
    }
    offsets.push_back(shares.size());
    set_weights.push_back(weights[i]);
  }
  if (set_weights.size() >= 100) {
    proposal.assignment = stages.choice({"assignment", effective_events(set_weights), 4, true},
                                        {inputs, shares, offsets}, set_weights);
  }
  return proposal;
}

}  // namespace unsmear
