#include "unsmear/mem/train_proposal.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "unsmear/base/log_terms.hpp"
#include "unsmear/base/parallel.hpp"
#include "unsmear/learn/defaults.hpp"
#include "unsmear/learn/flow_rows.hpp"

namespace unsmear {
namespace {

constexpr std::size_t generated_for_each = 10, most_generated = 300000;
/// The events from which the assignments are learned have at most about this many in all.
constexpr std::size_t most_ranked = 800000;

HardFlow train_broad(Analysis analysis, const SimulatedEvents& events, Stages& stages) {
  analysis.reco.clear();
  PairedSample sample{events.truth_side, Proposal::broad_side()};
  const std::vector<double> nothing(sample.reco_side.width());
  // Some failed events belong in it too, as the learned acceptance is nowhere quite 0.
  constexpr std::size_t most_selected = 40000;
  constexpr double share_of_all = 0.15;
  const std::size_t selected = std::min(events.selected.size(), most_selected);
  const auto others = static_cast<std::size_t>(share_of_all * static_cast<double>(selected));
  for (std::size_t i = 0; i < selected + others; ++i) {
    const std::size_t e = i < selected ? events.selected[i * events.selected.size() / selected]
                                       : (i - selected) * events.size() / others;
    sample.add(events.truth(e).data(), nothing.data(), events.weights[e]);
  }
  const auto coordinates = Coordinates::fit(analysis, sample);
  FlowRows rows;
  rows.resize(coordinates, sample.events());
  for (std::size_t i = 0; i < sample.events(); ++i) {
    rows.set(coordinates, i, sample.truth(i), nothing.data());
  }
  // It is a draft in that it is never shown, and needs no spread.
  return {coordinates, stages.flow({"broad proposal", effective_events(sample.weights), 10, true},
                                   rows.points, rows.conditions, sample.weights)};
}

/// Hard events in proportion to their weight and acceptance, by systematic resampling.
Indices resample(std::span<const double> weights, std::vector<double> acceptances,
                 std::size_t count) {
  for (std::size_t e = 0; e < weights.size(); ++e) acceptances[e] *= weights[e];
  const double spacing =
      std::accumulate(acceptances.begin(), acceptances.end(), 0.0) / static_cast<double>(count);
  Indices chosen;
  double reached = 0;
  for (std::size_t e = 0; e < weights.size(); ++e) {
    reached += acceptances[e];
    while ((static_cast<double>(chosen.size()) + 0.5) * spacing < reached) chosen.push_back(e);
  }
  return chosen;
}

}  // namespace

Proposal train_proposal(const Assignments& assignments, const Topology& topology,
                        const SimulatedEvents& events, std::span<const Hard> hard,
                        std::span<const Observed> observed, const Acceptance& acceptance,
                        const Transfer& transfer, Stages& stages) {
  // The simulated pairs, then the generated ones.
  Indices sources = events.selected;
  auto weights = events.selected_weights();
  const double real_events = effective_events(weights);
  const double mean_weight =
      std::accumulate(weights.begin(), weights.end(), 0.0) / static_cast<double>(weights.size());
  std::ranges::copy(resample(events.weights, acceptance.of(topology, hard),
                             std::min(generated_for_each * sources.size(), most_generated)),
                    std::back_inserter(sources));
  weights.resize(sources.size(), mean_weight);
  std::vector<Observed> reco(observed.begin(), observed.end());
  reco.resize(sources.size());
  stages.monitor().progress({"generating events for the unfolding"});
  const std::size_t first = observed.size();
  transfer.sample_in_parallel(
      topology, sources.size() - first,
      [&](std::size_t i) {
        return std::pair(hard[sources[first + i]], stages.random(1000).keyed(first + i));
      },
      [&](std::size_t i, const Observed& event) { reco[first + i] = event; });

  const auto plausibilities = [&](std::size_t i, const std::vector<Indices>& all) {
    std::vector<double> terms;
    terms.reserve(all.size());
    for (const auto& one : all) {
      terms.push_back(assignments.log_plausibility(hard[sources[i]], reco[i], one));
    }
    return terms;
  };
  const auto row_of = [&](std::size_t i, const Indices& assignment) {
    return assignments.row(reco[i], assignment, events.parameters_of(sources[i]),
                           events.nuisances[sources[i]]);
  };
  const auto drawn_row = [&](std::size_t i) {
    const auto all = assignments.of(reco[i]);
    Random random = stages.random(1001).keyed(i);
    return row_of(i, all[draw_index(plausibilities(i, all), random)]);
  };

  PairedSample simulated{events.truth_side, assignments.side()};
  for (std::size_t i = 0; i < observed.size(); ++i) {
    simulated.add(events.truth(sources[i]).data(), drawn_row(i).data(), weights[i]);
  }
  const auto coordinates = Coordinates::fit(assignments.analysis(), simulated);
  FlowRows rows;
  rows.resize(coordinates, sources.size());
  parallel_for(sources.size(), 64, [&](std::size_t i) {
    rows.set(coordinates, i, events.truth(sources[i]).data(), drawn_row(i).data());
  });
  Proposal proposal{
      {coordinates, stages.flow({"unfolding", effective_events(weights), 10, false, real_events},
                                rows.points, rows.conditions, weights)},
      std::nullopt,
      train_broad(assignments.analysis(), events, stages)};

  Indices order(sources.size()), offsets{0};
  std::iota(order.begin(), order.end(), 0);
  stages.random(1002).shuffle(order);
  std::vector<float> inputs, shares;
  std::vector<double> set_weights;
  for (const auto i : order) {
    const auto all = assignments.of(reco[i]);
    if (all.size() < 2 || shares.size() > most_ranked) continue;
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
