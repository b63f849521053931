#include "unsmear/reconstruction/matching.hpp"

#include <algorithm>
#include <numeric>
#include <ranges>

namespace unsmear {
namespace {

using Sight = DecayChains::Sight;

/// Returns the node that corresponds in the subtree of `b` to `node` in that of `a`, or `no_node`.
std::size_t counterpart(const DecayChains& chains, std::size_t node, std::size_t a, std::size_t b) {
  const auto& own = chains.nodes[a].subtree;
  const auto found = std::ranges::find(own, node);
  return found != own.end() ? chains.nodes[b].subtree[found - own.begin()] : no_node;
}

/// Returns whether the members are compared by their jets. A sorted group may mix roles with
/// others.
bool are_assigned_alike(const DecayChains& chains, const DecayChains::Exchange& exchange) {
  return !exchange.is_sorted || std::ranges::all_of(exchange.members, [&](std::size_t member) {
    const auto& node = chains.nodes[member];
    return node.sight == Sight::role && node.slot == chains.nodes[exchange.members[0]].slot;
  });
}

bool precedes(const DecayChains& chains, const MatchedEvent& event, std::size_t a, std::size_t b) {
  for (const auto role : chains.roles) {
    const std::size_t other = counterpart(chains, role, a, b);
    if (other != no_node && event.objects[role] != event.objects[other])
      return event.objects[role] < event.objects[other];
  }
  return event.p[a].pt() > event.p[b].pt();
}

/// Puts into each place of the members, in turn, the best of those that are left.
bool select_in_turn(const DecayChains& chains, MatchedEvent& event, const Indices& members,
                    const auto& is_better) {
  bool was_ordered = true;
  for (std::size_t k = 0; k + 1 < members.size(); ++k) {
    std::size_t best = k;
    for (std::size_t m = k + 1; m < members.size(); ++m) {
      if (is_better(members[k], members[m], members[best])) best = m;
    }
    if (best != k) event.exchange(chains, members[k], members[best]);
    was_ordered = was_ordered && best == k;
  }
  return was_ordered;
}

}  // namespace

MatchedEvent MatchedEvent::of(const DecayChains& chains, const double* row) {
  MatchedEvent event;
  for (std::size_t i = 0; i < chains.nodes.size(); ++i) {
    for (const auto particle : chains.nodes[i].particles)
      event.p[i] += FourVector::load(row + chains.offsets[particle]);
  }
  return event;
}

void MatchedEvent::sum_leaves(const DecayChains& chains) {
  for (std::size_t i = 0; i < chains.nodes.size(); ++i) {
    if (chains.nodes[i].sight != Sight::above_leaves) continue;
    p[i] = {};
    for (const auto leaf : chains.nodes[i].leaves) p[i] += p[leaf];
  }
}

void MatchedEvent::exchange(const DecayChains& chains, std::size_t a, std::size_t b) {
  const auto &first = chains.nodes[a].subtree, &second = chains.nodes[b].subtree;
  for (std::size_t i = 0; i < first.size(); ++i) {
    std::swap(p[first[i]], p[second[i]]);
    std::swap(directions[first[i]], directions[second[i]]);
    std::swap(objects[first[i]], objects[second[i]]);
    std::swap(labels[first[i]], labels[second[i]]);
  }
}

bool MatchedEvent::match(const DecayChains& chains, const RecoObjects& reco) {
  std::iota(labels.begin(), labels.end(), 0);
  for (const auto leaf : chains.leaves) directions[leaf] = EtaPhi::of(p[leaf]);
  bool was_canonical = true;
  for (const auto& exchange : chains.exchanges) {
    if (are_assigned_alike(chains, exchange)) continue;
    // A place that has a particular object takes the particle nearest to it.
    const auto is_better = [&](std::size_t place, std::size_t a, std::size_t b) {
      if (reco.fixed[place] == no_object) return p[a].pt() > p[b].pt();
      const auto& object = reco.all[reco.fixed[place]];
      return object.distance2(directions[a]) < object.distance2(directions[b]);
    };
    was_canonical = select_in_turn(chains, *this, exchange.members, is_better) && was_canonical;
  }

  objects = reco.fixed;
  for (const auto role : chains.roles) {
    double least = matching_cone * matching_cone;
    for (const auto& jet : reco.in(chains.nodes[role].slot)) {
      const double distance = jet.distance2(directions[role]);
      if (distance >= least) continue;
      least = distance;
      objects[role] = static_cast<std::uint16_t>(&jet - reco.all.data());
    }
  }
  for (const auto& exchange : std::views::reverse(chains.exchanges)) {
    if (!are_assigned_alike(chains, exchange)) continue;
    const auto is_better = [&](std::size_t, std::size_t a, std::size_t b) {
      return precedes(chains, *this, a, b);
    };
    was_canonical = select_in_turn(chains, *this, exchange.members, is_better) && was_canonical;
  }
  return was_canonical;
}

std::size_t first_canonical_object(const DecayChains& chains, const Assignment& earlier,
                                   std::size_t role) {
  std::size_t first = 0;
  for (const auto& exchange : chains.exchanges) {
    if (!are_assigned_alike(chains, exchange)) continue;
    const auto& members = exchange.members;
    for (std::size_t k = 1; k < members.size(); ++k) {
      // The first pair of roles in which the two members differ decides their order.
      for (const auto own : chains.roles) {
        const std::size_t other = counterpart(chains, own, members[k], members[k - 1]);
        if (other != no_node && own == role) first = std::max<std::size_t>(first, earlier[other]);
        if (own == role || (other != no_node && earlier[own] != earlier[other])) break;
      }
    }
  }
  return first;
}

}  // namespace unsmear
