#include "unsmear/reconstruction/decay_chains.hpp"

#include <algorithm>
#include <map>

#include "unsmear/base/errors.hpp"
#include "unsmear/base/text.hpp"

namespace unsmear {
namespace {

using Sight = DecayChains::Sight;

/// Works out the structure of the chains from the card and the findings.
class ChainsBuilder {
 public:
  ChainsBuilder(const Analysis& analysis, const Coordinates& coordinates, DecayChains& chains)
      : process_(analysis, coordinates.sampled, coordinates.given),
        sorted_(coordinates.mapping.sorted),
        chains_(chains) {
    chains.offsets = process_.offsets;
    chains.roots = process_.roots;
    chains.card_nodes = process_.nodes.size();
    for (const auto& [name, daughters, particles, measured_by, paired] : process_.nodes) {
      auto& node = chains.nodes.emplace_back();
      node.name = name;
      node.daughters = daughters;
      node.particles = particles;
    }
    for (const auto& object : analysis.given()) {
      const bool is_missing = chains.given.slot(object.name).is_transverse;
      chains.measures.push_back(is_missing && !object.measures.empty());
      if (!is_missing) continue;
      for (const auto& name : object.measures) {
        const auto node = std::ranges::find(process_.nodes, name, &Process::Node::name);
        for (const auto particle : node->particles) chains.nodes[particle].sight = Sight::missing;
      }
    }
  }

  void build(bool has_findings) {
    has_findings_ = has_findings;
    for (const auto root : chains_.roots) find_leaves(root);
    signatures_.resize(chains_.nodes.size());
    align(chains_.roots);
    for (const auto root : chains_.roots) {
      std::ranges::copy(chains_.nodes[root].leaves, std::back_inserter(chains_.leaves));
      for (const auto node : chains_.nodes[root].subtree) chains_.nodes[node].root = root;
    }
    for (std::size_t i = 0; i < chains_.card_nodes; ++i) {
      auto halves = halves_of(Indices(chains_.nodes[i].daughters));
      chains_.nodes[i].halves = std::move(halves);
    }
    find_exchanges(chains_.roots);
    order_roles();
  }

 private:
  /// Returns the slot whose one object measures the node, or null.
  [[nodiscard]] const Slot* measuring(std::size_t node) const {
    const auto& own = process_.nodes[node].measured_by;
    if (own.size() != 1) return nullptr;
    const Slot& slot = chains_.given.slot_at(own[0]);
    return slot.is_transverse ? nullptr : &slot;
  }

  [[nodiscard]] bool has_measured_parts(std::size_t node) const {
    return std::ranges::any_of(process_.nodes[node].daughters, [&](std::size_t daughter) {
      return measuring(daughter) != nullptr || chains_.nodes[daughter].sight == Sight::missing ||
             has_measured_parts(daughter);
    });
  }

  void find_leaves(std::size_t index) {
    auto& node = chains_.nodes[index];
    if (const Slot* slot = measuring(index); slot != nullptr && !has_measured_parts(index)) {
      node.sight = slot->kind == Slot::Kind::collection ? Sight::role : Sight::object;
      node.slot = slot - chains_.given.slots().data();
      chains_.measures[node.slot] = true;
      node.is_sharp =
          has_findings_ ? node.is_sharp : node.sight == Sight::object && node.daughters.empty();
      mark_within_leaf(index);
      return;
    }
    if (node.daughters.empty() && node.sight != Sight::missing) node.sight = Sight::unseen;
    for (const auto daughter : node.daughters) {
      chains_.nodes[daughter].mother = index;
      find_leaves(daughter);
    }
  }

  void mark_within_leaf(std::size_t index) {
    for (const auto daughter : chains_.nodes[index].daughters) {
      chains_.nodes[daughter].mother = index;
      chains_.nodes[daughter].sight = Sight::within_leaf;
      mark_within_leaf(daughter);
    }
  }

  /// Returns the two bodies of a decay into these daughters, for which it may add sums.
  Indices halves_of(const Indices& daughters) {
    if (daughters.size() <= 2) return daughters;
    const Indices others(daughters.begin() + 1, daughters.end());
    DecayChains::Node sum;
    sum.halves = halves_of(others);
    sum.sight = Sight::within_leaf;
    for (const auto other : others) {
      const auto& part = chains_.nodes[other];
      sum.name += (sum.name.empty() ? "" : " + ") + part.name;
      sum.root = part.root;
      std::ranges::copy(part.particles, std::back_inserter(sum.particles));
      std::ranges::copy(part.leaves, std::back_inserter(sum.leaves));
    }
    chains_.nodes.push_back(std::move(sum));
    return {daughters[0], chains_.nodes.size() - 1};
  }

  [[nodiscard]] const Indices* sorted_group_of(std::size_t node) const {
    const auto group = std::ranges::find_if(
        sorted_, [&](const Indices& own) { return std::ranges::count(own, node) > 0; });
    return group != sorted_.end() ? &*group : nullptr;
  }

  /// Gives the nodes signatures that exchangeable ones share, and sorts the siblings by them.
  void align(Indices& siblings) {
    for (const auto index : siblings) {
      auto& node = chains_.nodes[index];
      align(node.daughters);
      std::string& signature = signatures_[index];
      if (const Indices* group = sorted_group_of(index))
        signature = formatted("sorted {} ", std::ranges::find(*group, index) - group->begin());
      const bool is_unique = node.is_leaf() && node.sight != Sight::role;
      signature += is_unique
                       ? formatted("node {:02}(", index)
                       : formatted("kind {:02} {} {}(", node.kind, node.slot, node.constrains);
      node.subtree = {index};
      if (node.is_leaf()) node.leaves = {index};
      for (const auto daughter : node.daughters) {
        signature += signatures_[daughter];
        std::ranges::copy(chains_.nodes[daughter].subtree, std::back_inserter(node.subtree));
        std::ranges::copy(chains_.nodes[daughter].leaves, std::back_inserter(node.leaves));
      }
      signature += ")";
    }
    std::ranges::stable_sort(siblings, {}, [&](std::size_t node) { return signatures_[node]; });
  }

  void find_exchanges(const Indices& siblings) {
    std::map<std::string, Indices> alike;
    for (const auto node : siblings) {
      if (const Indices* group = sorted_group_of(node)) {
        if (group->front() == node) chains_.exchanges.push_back({*group, true});
      } else if (chains_.nodes[node].sight != Sight::within_leaf) {
        alike[signatures_[node]].push_back(node);
      }
    }
    for (const auto& [signature, members] : alike) {
      if (members.size() > 1) chains_.exchanges.push_back({members, false});
    }
    for (const auto node : siblings) find_exchanges(chains_.nodes[node].daughters);
  }

  // The daughters of the outer resonances choose first, as a top's b quark is easier to find than
  // its W's quarks. Partons without a mother choose last, among what the decays have left.
  void order_roles() {
    std::ranges::copy_if(chains_.leaves, std::back_inserter(chains_.roles), [&](std::size_t leaf) {
      return chains_.nodes[leaf].sight == Sight::role;
    });
    if (chains_.roles.size() > DecayChains::max_roles) {
      throw InputError(
          "the collections in [reco] measure {} particles, but at most {} can be assigned; unfold "
          "fewer, or set collections.order = \"given\"",
          chains_.roles.size(), DecayChains::max_roles);
    }
    chains_.listed_roles = chains_.roles;
    std::ranges::sort(chains_.listed_roles, {},
                      [&](std::size_t role) { return process_.nodes[role].measured_by[0]; });
    std::ranges::stable_sort(chains_.roles, {}, [&](std::size_t node) {
      std::size_t depth = 0;
      while ((node = chains_.nodes[node].mother) != no_node) ++depth;
      return depth > 0 ? depth : max_nodes;
    });
    for (const auto& [members, is_sorted] : chains_.exchanges) {
      if (!is_sorted) continue;
      // The members of a sorted group choose in the group's own order.
      Indices own;
      std::ranges::copy_if(members, std::back_inserter(own), [&](std::size_t member) {
        return chains_.nodes[member].sight == Sight::role;
      });
      auto next = own.begin();
      for (auto& role : chains_.roles) {
        if (std::ranges::count(own, role) > 0) role = *next++;
      }
    }
  }

  const Process process_;
  const std::vector<Indices>& sorted_;
  DecayChains& chains_;
  std::vector<std::string> signatures_;
  bool has_findings_ = false;
};

}  // namespace

DecayChains::DecayChains(const Analysis& analysis, const Coordinates& coordinates,
                         Balance own_balance, std::span<const NodeFindings> findings)
    : balance(own_balance),
      numbers(coordinates.mapping.all<maps::Number>()),
      sampled(coordinates.sampled),
      given(coordinates.given) {
  ChainsBuilder builder(analysis, coordinates, *this);
  for (std::size_t i = 0; i < card_nodes; ++i) {
    NodeFindings& own = nodes[i];
    own = i < findings.size() ? findings[i] : NodeFindings{.kind = i};
  }
  builder.build(!findings.empty());
  for (std::size_t i = 0; balance == Balance::recoiled && i < recoil_numbers; ++i)
    numbers.push_back({{sampled.width() + i}});
}

Indices DecayChains::constraints_on(std::size_t node) const {
  Indices all;
  while ((node = nodes[node].mother) != no_node) {
    if (nodes[node].constrains) all.push_back(node);
  }
  return all;
}

Indices DecayChains::input_places() const {
  Indices places = given.number_places();
  for (const auto& slot : given.slots()) {
    for (std::size_t a = 0; a < slot.attributes.size(); ++a)
      places.push_back(slot.attribute_place(0, a));
  }
  return places;
}

void DecayChains::fit_input_maps(const EventTable& reco) {
  input_maps.assign(given.width(), {});
  for (const auto place : input_places()) {
    const Slot& slot = given.slot_at(place);
    std::vector<double> values;
    for (std::size_t e = 0; e < reco.size(); ++e) {
      const double* row = reco[e];
      const std::size_t count = slot.kind == Slot::Kind::collection ? slot.objects_in(row) : 1;
      for (std::size_t i = 0; i < count; ++i) values.push_back(row[place + i * slot.stride()]);
    }
    input_maps[place] = QuantileMap::fit(values, {}, QuantileMap::PointMasses::keep_continuous);
  }
}

std::array<std::size_t, 2> DecayChains::two_mothers(std::size_t node) const {
  const std::size_t mother = nodes[node].mother;
  return {mother, mother != no_node ? nodes[mother].mother : no_node};
}

}  // namespace unsmear
