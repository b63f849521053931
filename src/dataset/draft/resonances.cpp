#include "unsmear/dataset/draft/resonances.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "unsmear/base/format.hpp"
#include "unsmear/base/quantile.hpp"
#include "unsmear/base/resample.hpp"
#include "unsmear/dataset/draft/guesses.hpp"
#include "unsmear/event/process.hpp"

namespace unsmear {
namespace {

using Node = ChainNode;

Node sum_of_nodes(const Node& a, const Node& b) {
  Node sum{"", a.vectors};
  for (std::size_t e = 0; e < sum.vectors.size(); ++e) {
    const bool is_whole = !a.vectors[e].is_absent() && !b.vectors[e].is_absent();
    sum.vectors[e] = is_whole ? a.vectors[e] + b.vectors[e] : FourVector{NAN, NAN, NAN, NAN};
  }
  return sum;
}

std::vector<double> masses_of(const Node& node) {
  std::vector<double> masses;
  for (const auto& p : node.vectors) {
    if (p.is_finite() && !p.is_absent()) masses.push_back(p.mass());
  }
  return masses;
}

/// Returns how far a sum usually lies from a particle, as a share of its energy.
double distance_from(const Node& sum, const Node& mother) {
  std::vector<double> all(sum.vectors.size());
  for (std::size_t e = 0; e < all.size(); ++e) {
    const auto gap = sum.vectors[e] - mother.vectors[e];
    all[e] = std::hypot(gap.e, gap.momentum().norm()) / mother.vectors[e].e;
  }
  return std::fmin(median(std::move(all)), 9);
}

/// Returns the quartile range of a sum's mass, as a share of what the decay sets free.
double width_of(const Node& a, const Node& b) {
  constexpr std::size_t min_events = 20;
  const auto masses = masses_of(sum_of_nodes(a, b));
  const double freed = median(masses) - median(masses_of(a)) - median(masses_of(b));
  if (masses.size() < min_events || !(freed > 0.05 * median(masses))) return 9;
  return (quantile(masses, 0.75) - quantile(masses, 0.25)) / freed;
}

/// Returns the places of the two nodes whose `cost` is lowest, if that is below the limit.
std::optional<std::array<std::size_t, 2>> best_pair(std::span<const Node> nodes, double limit,
                                                    const auto& cost) {
  std::optional<std::array<std::size_t, 2>> best;
  for (std::size_t b = 0; b < nodes.size(); ++b) {
    for (std::size_t a = 0; a < b; ++a) {
      if (const double own = cost(nodes[a], nodes[b]); own < limit) {
        limit = own;
        best = {a, b};
      }
    }
  }
  return best;
}

/// Replaces two nodes by their mother, and returns her.
ResonanceSpec join_nodes(std::array<std::size_t, 2> pair, std::string name,
                         std::vector<Node>& nodes) {
  const auto [a, b] = pair;
  ResonanceSpec mother{name, {nodes[a].name, nodes[b].name}};
  nodes[a] = {std::move(name), sum_of_nodes(nodes[a], nodes[b]).vectors};
  nodes.erase(nodes.begin() + static_cast<std::ptrdiff_t>(b));
  return mother;
}

}  // namespace

std::vector<ResonanceSpec> narrow_sums(std::vector<ChainNode> nodes,
                                       const std::function<std::string(double)>& name) {
  // The quartile range of a Breit-Wigner is its width, which is 3% of the mass for the W and the Z.
  constexpr double narrow = 0.08;
  std::vector<ResonanceSpec> all;
  while (const auto pair = best_pair(nodes, narrow, width_of)) {
    const double mass = median(masses_of(sum_of_nodes(nodes[(*pair)[0]], nodes[(*pair)[1]])));
    all.push_back(join_nodes(*pair, name(mass), nodes));
  }
  return all;
}

std::vector<ResonanceSpec> unnamed_resonances(const Analysis& analysis, const Dataset& sample) {
  constexpr std::size_t max_examined = 2000;
  const Process process(analysis, sample.truth.schema, sample.reco.schema);
  std::vector<ChainNode> roots;
  for (const auto root : process.roots) {
    auto& node = roots.emplace_back(process.nodes[root].name);
    for (const auto e : evenly_spaced(sample.size(), max_examined))
      node.vectors.push_back(total_at(process.offsets_of(root), sample.truth[e]));
  }
  std::set<std::string> taken;
  for (const auto& node : process.nodes) taken.insert(node.name);
  for (const auto* level : {&analysis.truth, &analysis.reco}) {
    for (const auto& object : *level) taken.insert(object.name);
  }
  for (const auto& definition : analysis.definitions) taken.insert(definition.name);
  return narrow_sums(std::move(roots), [&](double mass) {
    auto name = formatted("R{:.0f}", mass);
    while (!taken.insert(name).second) name += '_';
    return name;
  });
}

void add_resonances(const EventSources& sources, CardDraft& draft) {
  // Radiation takes a little of a mother's momentum.
  constexpr double same_momentum = 0.1;
  std::vector<Node> given, nodes;
  for (const auto& particle : examined(sources, draft, draft.truth)) {
    auto& node = given.emplace_back(particle.entry->name);
    for (std::size_t e = 0; e < particle.values.events(); ++e)
      node.vectors.push_back(particle.at(e));
  }
  // A mother is heavier than her daughters, so they come before her.
  std::ranges::stable_sort(
      given, {}, [](const Node& own) { return std::fmax(std::floor(median(masses_of(own))), 0); });
  const bool has_any =
      std::ranges::any_of(given, [](const Node& own) { return !masses_of(own).empty(); });
  for (auto& node : given) {
    const auto entry = std::ranges::find(draft.truth, node.name, &CardDraft::Entry::name);
    if (masses_of(node).empty()) {
      entry->remark = "the first events all lack it";
      entry->active = !has_any;
    }
    const auto pair = best_pair(nodes, same_momentum, [&](const Node& a, const Node& b) {
      return distance_from(sum_of_nodes(a, b), node);
    });
    if (!pair) {
      nodes.push_back(std::move(node));
      continue;
    }
    draft.truth.erase(entry);
    draft.resonances.push_back(join_nodes(*pair, node.name, nodes));
  }
  const auto name = [&](double mass) {
    return draft.new_name(formatted("R{:.0f}", mass / (draft.in_mev ? 1000 : 1)));
  };
  std::ranges::move(narrow_sums(std::move(nodes), name), std::back_inserter(draft.resonances));
}

}  // namespace unsmear
