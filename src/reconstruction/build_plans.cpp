#include "unsmear/reconstruction/build_plans.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "unsmear/base/errors.hpp"
#include "unsmear/base/text.hpp"

namespace unsmear {
namespace {

using Sight = DecayChains::Sight;

std::string type_of(const BuildStep& step) {
  return std::visit([](const auto& map) { return map.type; }, step.maps.front());
}

class Planner {
 public:
  Planner(const DecayChains& chains, std::size_t lost_roles) : chains_(chains) {
    for (std::size_t i = 0; i < chains.roles.size(); ++i)
      is_lost_[chains.roles[i]] = (lost_roles >> i & 1U) != 0;
  }

  BuildPlan plan() && {
    const std::size_t balancing = balancing_root();
    for (const auto root : chains_.roots) add_masses(root, root == balancing);
    // What is measured comes first in all chains, so that the missing pT and the balance of the
    // event can guide the rest. Of that, the missing pT is the better guide.
    std::vector<BuildPlan> rests;
    for (const auto root : chains_.roots) {
      if (root == balancing) continue;
      auto own = place_leaves(root);
      const auto rest = std::ranges::find_if(own, [&](const auto& s) { return !is_seen(s.node); });
      plan_.insert(plan_.end(), own.begin(), rest);
      rests.emplace_back(rest, own.end());
    }
    std::ranges::stable_sort(rests, {}, [&](const BuildPlan& rest) {
      return std::ranges::count_if(rest, [&](const auto& step) { return is_lost_[step.node]; });
    });
    for (const auto& rest : rests) plan_.insert(plan_.end(), rest.begin(), rest.end());
    for (std::size_t i = 0; i < plan_.size(); ++i) find_followers(i);

    maps::Recoil recoil{{balancing}};
    for (const auto leaf : chains_.leaves) {
      if (chains_.nodes[leaf].root == balancing) continue;
      recoil.others.push_back(leaf);
      add_decays(leaf);
    }
    if (balancing != no_node) {
      plan_.push_back({{recoil}, balancing});
      add_decays(balancing);
    }
    if (!chains_.numbers.empty())
      plan_.push_back({{chains_.numbers.begin(), chains_.numbers.end()}, no_node});
    return std::move(plan_);
  }

  [[nodiscard]] std::string kind_of(const BuildPlan& plan, const BuildStep& step) const {
    if (step.node == no_node) return "plain numbers";
    const auto& node = chains_.nodes[step.node];
    std::string name = type_of(step);
    const auto* decay = step.as<maps::Decay>();
    if (step.as<maps::Mass>() != nullptr || step.as<maps::Recoil>() != nullptr || decay != nullptr)
      name += " of " + node.name;
    if (decay != nullptr && !decay->measured_by.empty()) name += ", first seen";
    if (decay != nullptr && !decay->sibling_measured_by.empty()) name += ", second seen";
    if (is_resolved(step.node)) name += ", seen";
    if (node.is_leaf()) {
      name += is_seen(step.node)             ? " in " + chains_.given.slots()[node.slot].name
              : node.sight == Sight::missing ? ", invisible"
                                             : ", lost";
    }
    for (const auto later : step.followers) {
      name += " then " + type_of(plan[later]);
      if (chains_.nodes[plan[later].node].sight == Sight::missing) name += " (invisible)";
      if (plan[later].as<maps::Ring>() != nullptr && is_seen(plan[later].node)) name += " (seen)";
    }
    return name;
  }

  /// Returns whether a resonance decays into leptons alone, all of which are seen.
  [[nodiscard]] bool is_resolved(std::size_t index) const {
    const auto& node = chains_.nodes[index];
    return node.sight == Sight::above_leaves &&
           std::ranges::all_of(node.leaves, [&](std::size_t leaf) {
             return is_seen(leaf) && chains_.nodes[leaf].is_sharp;
           });
  }

 private:
  [[nodiscard]] bool is_seen(std::size_t leaf) const {
    const auto sight = chains_.nodes[leaf].sight;
    return sight == Sight::object || (sight == Sight::role && !is_lost_[leaf]);
  }

  [[nodiscard]] std::size_t balancing_root() const {
    if (chains_.balance != DecayChains::Balance::exact) return no_node;
    return std::ranges::min(chains_.roots, {}, [&](std::size_t root) {
      const auto& leaves = chains_.nodes[root].leaves;
      return std::pair(
          std::ranges::count_if(leaves, [&](auto own) { return chains_.nodes[own].is_sharp; }),
          std::ranges::count_if(leaves, [&](auto own) { return is_seen(own); }));
    });
  }

  /// A node that `decays` in its rest frame needs the masses of all its parts.
  void add_masses(std::size_t index, bool decays) {
    const auto& node = chains_.nodes[index];
    decays = decays || node.is_leaf();
    if (decays || node.constrains) {
      plan_.push_back({{node.is_fixed ? Step(maps::FixedMass{{index}, node.mass})
                                      : maps::Mass{{index}, node.mass}},
                       index});
    }
    for (const auto part : decays ? node.halves : node.daughters) add_masses(part, decays);
  }

  /// Returns the leaves of a node in an order in which each completes as few resonances as it can.
  /// `completed` is set to their number for the last one.
  Indices innermost_first(std::size_t index, std::size_t& completed) const {
    const auto& node = chains_.nodes[index];
    completed = 0;
    if (node.is_leaf()) return {index};
    std::vector<std::pair<std::size_t, Indices>> parts;
    for (const auto daughter : node.daughters) {
      auto leaves = innermost_first(daughter, completed);
      parts.emplace_back(completed, std::move(leaves));
    }
    std::ranges::stable_sort(parts, std::greater(), [](const auto& part) { return part.first; });
    completed = parts.back().first + (node.constrains ? 1 : 0);
    Indices all;
    for (const auto& part : parts) std::ranges::copy(part.second, std::back_inserter(all));
    return all;
  }

  /// Returns the resonances of which the leaf is the last in this order, from the innermost.
  [[nodiscard]] Indices completed_by(std::size_t leaf, const Indices& order) const {
    Indices all = chains_.constraints_on(leaf);
    const std::span later(std::ranges::find(order, leaf) + 1, order.end());
    std::erase_if(all, [&](std::size_t mother) {
      return std::ranges::find_first_of(later, chains_.nodes[mother].leaves) != later.end();
    });
    return all;
  }

  /// Returns a resonance, and then its leaves except for those of the `part`.
  [[nodiscard]] Indices rest_of(std::size_t mother, std::size_t part) const {
    Indices rest{mother};
    std::ranges::copy_if(chains_.nodes[mother].leaves, std::back_inserter(rest), [&](auto leaf) {
      return std::ranges::count(chains_.nodes[part].leaves, leaf) == 0;
    });
    return rest;
  }

  [[nodiscard]] BuildPlan place_leaves(std::size_t root) const {
    std::size_t completed = 0;
    const Indices nested = innermost_first(root, completed);
    Indices order = nested;
    // The best measured leaves come first, unless one that cannot complete a resonance has to.
    std::ranges::stable_sort(order, {}, [&](std::size_t leaf) {
      const auto& node = chains_.nodes[leaf];
      const int rank = !is_seen(leaf) ? (is_lost_[leaf] ? 6 : 4) : node.is_sharp ? 0 : 2;
      return rank + (node.mass > chains_.scale ? 0 : 1);
    });
    const auto is_overtaxed = [&](std::size_t leaf) {
      const std::size_t count = completed_by(leaf, order).size();
      return count > 2 || (count == 1 && chains_.nodes[leaf].can_trail);
    };
    const auto put_trailing_first = [&] {
      if (std::ranges::any_of(order, is_overtaxed))
        std::ranges::stable_partition(order,
                                      [&](auto own) { return chains_.nodes[own].can_trail; });
    };
    put_trailing_first();
    if (std::ranges::any_of(order, is_overtaxed)) order = nested;
    put_trailing_first();
    if (std::ranges::any_of(order, is_overtaxed)) {
      throw InputError(
          "the decay chain of {} has more masses than its light particles can complete, which is "
          "beyond the limit; leave some of its parts out of [resonances]",
          chains_.nodes[root].name);
    }

    BuildPlan directions, steps;
    for (const auto leaf : order) {
      const Indices masses = completed_by(leaf, order);
      const maps::Map own{leaf};
      Step map = is_seen(leaf) ? Step(maps::Magnitude{own}) : maps::Particle{own};
      if (masses.size() == 1) {
        const maps::LastDaughter last{own, rest_of(masses[0], leaf)};
        map = is_seen(leaf) ? Step(maps::Solved{last}) : maps::Closing{last};
      }
      if (masses.size() == 2) {
        map = maps::Ring{own, rest_of(masses[0], leaf), rest_of(masses[1], masses[0])};
      } else if (is_seen(leaf)) {
        directions.push_back({{maps::Direction{own}}, leaf});
      }
      steps.push_back({{std::move(map)}, leaf});
    }
    directions.insert(directions.end(), steps.begin(), steps.end());
    return directions;
  }

  void find_followers(std::size_t index) {
    auto& step = plan_[index];
    if (step.as<maps::Magnitude>() == nullptr) return;
    for (std::size_t i = index + 1; i < plan_.size(); ++i) {
      const auto& later = plan_[i];
      if (chains_.nodes[later.node].root != chains_.nodes[step.node].root) continue;
      // Only other leptons can tell a lepton's pT better than its own object does.
      if (chains_.nodes[step.node].is_sharp && !chains_.nodes[later.node].is_sharp) return;
      step.followers.push_back(i);
      if (later.as<maps::Solved>() == nullptr && later.as<maps::Magnitude>() == nullptr) return;
    }
  }

  /// Returns the places of a node's objects among a `PartialEvent`'s shares, if it has them all.
  [[nodiscard]] Indices measuring(std::size_t node) const {
    Indices places;
    for (const auto leaf : chains_.nodes[node].leaves) {
      if (!is_seen(leaf)) return {};
      places.push_back(4 * leaf);
    }
    return places;
  }

  void add_decays(std::size_t index) {
    const auto& halves = chains_.nodes[index].halves;
    if (halves.empty()) return;
    plan_.push_back(
        {{maps::Decay{{index, measuring(halves[0])}, halves, measuring(halves[1])}}, index});
    for (const auto half : halves) add_decays(half);
  }

  const DecayChains& chains_;
  std::array<bool, max_nodes> is_lost_{};
  BuildPlan plan_;
};

std::vector<Axis> axes_of(const BuildStep& step) {
  return PhaseSpaceMapping{.steps = step.maps}.axes();
}

}  // namespace

BuildPlans::BuildPlans(const DecayChains& chains) : roles_(chains.roles) {
  for (std::size_t lost = 0; lost < std::size_t{1} << roles_.size(); ++lost) {
    auto& plan = plans_.emplace_back(Planner(chains, lost).plan());
    const Planner planner(chains, lost);
    for (auto& step : plan) {
      auto axes = axes_of(step);
      if (axes.empty()) continue;
      auto name = planner.kind_of(plan, step);
      step.kind = std::ranges::find(kinds_, name, &StepKind::name) - kinds_.begin();
      if (step.kind < kinds_.size()) continue;
      const bool is_mass = step.as<maps::Mass>() != nullptr;
      kinds_.push_back(
          {std::move(name), std::move(axes), is_mass || step.node == no_node,
           is_mass && chains.nodes[step.node].constrains && !planner.is_resolved(step.node)});
    }
  }
}

const BuildPlan& BuildPlans::of(const Assignment& objects) const {
  std::size_t lost = 0;
  for (std::size_t i = 0; i < roles_.size(); ++i)
    lost |= objects[roles_[i]] == no_object ? std::size_t{1} << i : 0;
  return plans_[lost];
}

PartialEvent::PartialEvent(const DecayChains& chains, const RecoObjects& reco_objects,
                           const Assignment& assignment, double* result)
    : reco(&reco_objects),
      objects(assignment),
      spare(chains, reco_objects, assignment),
      event{.result = result} {
  for (const auto leaf : chains.leaves) {
    if (objects[leaf] == no_object) continue;
    estimates[leaf] =
        object(leaf)->p * (1.0 / static_cast<double>(takers_of(chains, objects, objects[leaf])));
    estimates[leaf].store(&shares[4 * leaf]);
  }
}

bool PartialEvent::advance(const BuildStep& step, const double* coordinates) {
  event.given = shares.data();
  bool is_physical = true;
  const auto place = [&](std::size_t node) {
    estimates[node] = event.p[node];
    placed |= 1U << node;
    is_physical = is_physical && event.p[node].is_finite();
  };
  const auto take = [&]<class Map>(const Map& map) {
    is_physical = map.decode(std::exchange(coordinates, coordinates + map.size), event);
    if constexpr (std::is_same_v<Map, maps::Direction>) {
      auto& own = estimates[map.node];
      own = FourVector::on_shell(event.p[map.node].momentum() * own.pt(), own.mass());
    } else if constexpr (std::is_same_v<Map, maps::Decay>) {
      std::ranges::for_each(map.daughters, place);
    } else if constexpr (!std::is_same_v<Map, maps::Mass> &&
                         !std::is_same_v<Map, maps::FixedMass> &&
                         !std::is_same_v<Map, maps::Number>) {
      place(map.node);
    }
  };
  for (const auto& map : step.maps) std::visit(take, map);
  return is_physical;
}

MatchedEvent PartialEvent::finished(const DecayChains& chains) const {
  MatchedEvent whole{event.p};
  whole.sum_leaves(chains);
  return whole;
}

maps::Event event_to_encode(const DecayChains& chains, const MatchedEvent& truth, const double* row,
                            const PartialEvent& partial) {
  maps::Event event{.given = partial.shares.data(), .source = row, .p = truth.p};
  for (std::size_t i = chains.card_nodes; i < chains.nodes.size(); ++i)
    event.p[i] = event.sum(chains.nodes[i].particles);
  return event;
}

double encode_step(const BuildStep& step, maps::Event& event, double* coordinates) {
  double log_volume = 0;
  const auto take = [&](const auto& map) {
    log_volume += std::log(map.encode(event, std::exchange(coordinates, coordinates + map.size)));
  };
  for (const auto& map : step.maps) std::visit(take, map);
  return log_volume;
}

}  // namespace unsmear
