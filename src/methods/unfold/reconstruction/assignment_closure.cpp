#include "unsmear/unfold/reconstruction/assignment_closure.hpp"

#include <algorithm>
#include <cmath>

#include "unsmear/base/parallel.hpp"
#include "unsmear/event/process.hpp"
#include "unsmear/reconstruction/reconstruction.hpp"
#include "unsmear/runtime/model_parts.hpp"
#include "unsmear/unfold/sampling.hpp"

namespace unsmear {
namespace {

constexpr std::size_t assigned_events_in_range = 64;

/// Returns null unless the model assigns jets.
const DecayChains* assigning_chains(const Model& model) {
  const auto* own = reconstruction_of(model.parts().sampler);
  return own != nullptr && !own->chains.roles.empty() ? &own->chains : nullptr;
}

/// Returns where a role's jet starts in the given row, which tells the jets of all collections
/// apart. `place` is that in its collection, or −1.
int jet_offset(const DecayChains& chains, std::size_t role, int place) {
  return place < 0 ? -1
                   : static_cast<int>(chains.given.slots()[chains.nodes[role].slot].place(place));
}

std::vector<int> best_jets(const DecayChains& chains, const BestAssignments& best,
                           std::size_t event) {
  const auto& roles = chains.listed_roles;
  std::vector<int> jets(roles.size());
  for (std::size_t i = 0; i < roles.size(); ++i)
    jets[i] = jet_offset(chains, roles[i], best.objects[event * roles.size() + i]);
  return jets;
}

MatchedJets matched_jets(const DecayChains& chains, const RecoObjects& reco, const double* row) {
  const auto event = match_truth(chains, reco, row).event;
  const auto& roles = chains.listed_roles;
  Assignment labelled{};
  for (const auto role : roles) labelled[event.labels[role]] = event.objects[role];
  MatchedJets matched;
  for (const auto role : roles) {
    const auto object = event.objects[role];
    matched.jets.push_back(jet_offset(
        chains, role, object != no_object ? static_cast<int>(reco.all[object].index) : -1));
    matched.is_lost.push_back(labelled[role] == no_object);
  }
  return matched;
}

}  // namespace

EventTable with_best_jets(const Model& model, const Dataset& events) {
  const EventTable& given = events.given();
  EventTable arranged = given;
  const auto* chains = assigning_chains(model);
  if (chains == nullptr) return arranged;
  if (!model.parts().k_folds.empty()) {
    for (const auto& [member, own] : by_k_fold(model, events.numbers)) {
      const auto part = with_best_jets(member, events.take(own));
      for (std::size_t i = 0; i < own.size(); ++i)
        std::ranges::copy(part.rows(i), arranged[own[i]]);
    }
    return arranged;
  }
  const Process process(model.parts().analysis, chains->sampled, chains->given);
  parallel_ranges(
      given.size(), assigned_events_in_range, [&](std::size_t first, std::size_t count) {
        const auto best = model.best_assignments(given.rows(first, count));
        for (std::size_t e = 0; e < count; ++e) {
          const auto jets = best_jets(*chains, best, e);
          for (std::size_t i = 0; i < jets.size(); ++i) {
            const auto jet =
                jets[i] >= 0 ? FourVector::load(given[first + e] + jets[i]) : FourVector{};
            jet.store(arranged[first + e] + process.nodes[chains->listed_roles[i]].measured_by[0]);
          }
        }
      });
  return arranged;
}

void record_assignments(const Model& model, std::span<const double> truth,
                        std::span<const double> given, std::span<const double> samples,
                        const BestAssignments& best, AssignmentSample& into) {
  const auto* chains = assigning_chains(model);
  if (chains == nullptr) return;
  into.particles.clear();
  Indices slots;
  for (const auto role : chains->listed_roles) {
    const auto& node = chains->nodes[role];
    into.particles.push_back(node.name);
    if (std::ranges::count(slots, node.slot) == 0) slots.push_back(node.slot);
  }
  const std::size_t width = chains->sampled.width(), events = truth.size() / width;
  const std::size_t k = samples.size() / truth.size(), earlier = into.events.size();
  into.events.resize(earlier + events);
  parallel_ranges(events, assigned_events_in_range, [&](std::size_t first, std::size_t count) {
    std::vector<MatchedJets> drawn(k);
    for (std::size_t e = first; e < first + count; ++e) {
      // An event has either all of its samples or none.
      if (std::isnan(samples[e * k * width])) continue;
      const RecoObjects reco(*chains, &given[e * chains->given.width()]);
      for (std::size_t i = 0; i < k; ++i)
        drawn[i] = matched_jets(*chains, reco, &samples[(e * k + i) * width]);
      std::size_t jets = 0;
      for (const auto slot : slots) jets += reco.in(slot).size();
      into.events[earlier + e] =
          AssignmentRecord::of(jets, matched_jets(*chains, reco, &truth[e * width]), drawn,
                               best_jets(*chains, best, e), best.probabilities[e]);
    }
  });
}

}  // namespace unsmear
