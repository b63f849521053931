#include <algorithm>
#include <cmath>

#include "unsmear/base/errors.hpp"
#include "unsmear/base/quantile.hpp"
#include "unsmear/base/resample.hpp"
#include "unsmear/event/rounding.hpp"
#include "unsmear/reconstruction/recoil.hpp"

namespace unsmear {
namespace {

using Sight = DecayChains::Sight;
using Balance = DecayChains::Balance;

/// Returns half the width of the central 68%, or NaN without any values.
double half_width(const std::vector<double>& values) {
  return (quantile(values, 0.84) - quantile(values, 0.16)) / 2;
}

/// Returns the width of a normal distribution whose peak is as high as that of the values. A
/// narrow resonance on a continuum is narrow by this measure.
double peak_width(std::vector<double> values) {
  std::ranges::sort(values);
  const std::size_t fifth = values.size() / 5;
  double shortest = INFINITY;
  for (std::size_t i = 0; i + fifth < values.size(); ++i)
    shortest = std::min(shortest, values[i + fifth] - values[i]);
  return 2 * shortest;
}

/// Some thousands of events, matched with no more exchanges than those of sorted particles.
class Survey {
 public:
  Survey(const Analysis& analysis, const Coordinates& coordinates, const Dataset& all)
      : chains(analysis, coordinates, Balance::none), mapping_(coordinates.mapping) {
    constexpr std::size_t max_examined = 10000;
    sample_ = all.take(evenly_spaced(all.size(), max_examined));
    chains.fit_input_maps(sample_.reco);
    for (std::size_t e = 0; e < sample_.size(); ++e) {
      truths_.push_back(MatchedEvent::of(chains, sample_.truth[e]));
      recos_.emplace_back(chains, sample_.reco[e]);
    }
    if (mapping_.conserves_pt()) follow_recoils();
    for (std::size_t e = 0; e < sample_.size(); ++e) truths_[e].match(chains, recos_[e]);
  }

  [[nodiscard]] std::vector<NodeFindings> findings() const {
    std::vector<NodeFindings> all;
    for (std::size_t i = 0; i < chains.card_nodes; ++i) {
      auto& own = all.emplace_back(examine(i));
      while (own.kind < i && !are_of_one_kind(i, own.kind, own, all[own.kind])) ++own.kind;
      if (own.is_fixed) own.mass = all[own.kind].mass;
    }
    for (const auto root : chains.roots) std::ignore = limit_constraints(root, all);
    return all;
  }

  [[nodiscard]] double typical_pt() const {
    std::vector<double> pts;
    for (const auto& truth : truths_) {
      for (const auto leaf : chains.leaves) pts.push_back(truth.p[leaf].pt());
    }
    return median(pts);
  }

  /// Returns the share of the events in which a collection has more objects than roles.
  [[nodiscard]] double share_with_spare_jets() const {
    return share_of([&](std::size_t e) {
      return std::ranges::any_of(chains.roles, [&](std::size_t role) {
        const std::size_t slot = chains.nodes[role].slot;
        return std::ssize(recos_[e].in(slot)) > std::ranges::count_if(chains.roles, [&](auto r) {
                 return chains.nodes[r].slot == slot;
               });
      });
    });
  }

  /// Returns the share of the events in which a role has another jet than the card's order gives
  /// it. Sorted particles may have their jets in any order.
  [[nodiscard]] double share_out_of_order(const Process& process) const {
    const auto fits = [&](std::size_t role, const RecoObject& jet) {
      const Indices own{chains.given.slots()[jet.slot].place(jet.index)};
      const auto has_it = [&](std::size_t node) { return process.nodes[node].measured_by == own; };
      return has_it(role) || std::ranges::any_of(mapping_.sorted, [&](const Indices& group) {
               return std::ranges::count(group, role) > 0 && std::ranges::any_of(group, has_it);
             });
    };
    return share_of([&](std::size_t e) {
      return std::ranges::any_of(chains.roles, [&](std::size_t role) {
        const auto object = truths_[e].objects[role];
        return object != no_object && !fits(role, recos_[e].all[object]);
      });
    });
  }

  DecayChains chains;

 private:
  /// Moves the truths if their reco events recoil. That shows in the fit's gain, which chance alone
  /// takes to about 4, or in a boost that makes up for most of the spare jets' pT.
  void follow_recoils() {
    constexpr double min_gain = 7, min_slope = 0.5;
    auto moved = truths_;
    double gain = 0, product = 0, squares = 1e-9;
    for (std::size_t e = 0; e < moved.size(); ++e) {
      const RecoilFit fit(chains, recos_[e], moved[e]);
      gain += fit.gain() / static_cast<double>(moved.size());
      fit.best().apply(chains, moved[e]);
      moved[e].match(chains, recos_[e]);
      const auto spare = SpareJets(chains, recos_[e], moved[e].objects).sum;
      for (const auto root : chains.roots)
        product -= moved[e].p[root].px * spare.px + moved[e].p[root].py * spare.py;
      squares += spare.px * spare.px + spare.py * spare.py;
    }
    const bool recoils = gain > min_gain || product > min_slope * squares;
    chains.balance = recoils ? Balance::recoiled : Balance::exact;
    if (recoils) truths_ = std::move(moved);
  }

  [[nodiscard]] double share_of(const auto& holds) const {
    double count = 0;
    for (std::size_t e = 0; e < sample_.size(); ++e) count += holds(e) ? 1 : 0;
    return count / static_cast<double>(sample_.size());
  }

  /// Returns the sum of the objects of the node's leaves, or nothing unless each has its own.
  [[nodiscard]] std::optional<FourVector> measured(std::size_t node, std::size_t e) const {
    FourVector sum;
    const auto& objects = truths_[e].objects;
    for (const auto leaf : chains.nodes[node].leaves) {
      if (objects[leaf] == no_object || takers_of(chains, objects, objects[leaf]) > 1) return {};
      sum += recos_[e].all[objects[leaf]].p;
    }
    return chains.nodes[node].leaves.empty() ? std::nullopt : std::optional(sum);
  }

  /// Returns the largest share of the events in which a leaf is slower than the rest of a resonance
  /// is along its direction.
  [[nodiscard]] double share_trailing(std::size_t leaf) const {
    double largest = 0;
    for (auto above = chains.nodes[leaf].mother; above != no_node;
         above = chains.nodes[above].mother) {
      largest = std::max(largest, share_of([&](std::size_t e) {
                           const auto p = truths_[e].p[leaf], rest = truths_[e].p[above] - p;
                           return p.momentum().dot(p.momentum()) * rest.e <
                                  p.momentum().dot(rest.momentum()) * p.e;
                         }));
    }
    return largest;
  }

  [[nodiscard]] NodeFindings examine(std::size_t node) const {
    std::vector<double> masses, reco_masses, pt_errors;
    for (std::size_t e = 0; e < sample_.size(); ++e) {
      const auto& p = truths_[e].p[node];
      masses.push_back(std::log(p.mass() + mass_offset));
      const auto seen = measured(node, e);
      if (!seen) continue;
      reco_masses.push_back(std::log(seen->mass() + mass_offset));
      pt_errors.push_back(std::log(seen->pt() / p.pt()));
    }
    constexpr std::size_t min_measured = 20;
    constexpr double sharp = 0.06, broad = 0.1, poor_resolution = 0.3;
    const bool is_measured = reco_masses.size() >= min_measured;
    const auto fixed = mapping_.fixed_mass(node);
    NodeFindings own{fixed.value_or(mapping_.typical_mass(node)), fixed.has_value()};
    // A broad system, such as a pair of tops, says too little of its parts to decide one of them.
    own.constrains = chains.nodes[node].sight == Sight::above_leaves &&
                     (own.is_fixed || peak_width(masses) < broad);
    own.can_trail = chains.nodes[node].is_leaf() && share_trailing(node) > max_trailing;
    own.is_sharp = is_measured && half_width(pt_errors) < sharp;
    own.reco_mass = is_measured ? std::exp(median(reco_masses)) : own.mass;
    own.reco_width = is_measured ? std::max(half_width(reco_masses), 1e-3) : poor_resolution;
    return own;
  }

  /// Returns whether an attribute of the two roles' jets differs by half its standard deviation.
  [[nodiscard]] bool have_unlike_jets(std::size_t a, std::size_t b) const {
    const Slot& slot = chains.given.slots()[chains.nodes[a].slot];
    for (std::size_t k = 0; k < slot.attributes.size(); ++k) {
      std::array<double, 2> sums{}, counts{1e-9, 1e-9};
      double squares = 0;
      for (std::size_t e = 0; e < sample_.size(); ++e) {
        for (const std::size_t side : {0, 1}) {
          const auto object = truths_[e].objects[side == 0 ? a : b];
          if (object == no_object) continue;
          const double value = recos_[e].inputs[recos_[e].all[object].attributes + k];
          sums[side] += value;
          squares += value * value;
          ++counts[side];
        }
      }
      const double count = counts[0] + counts[1], mean = (sums[0] + sums[1]) / count;
      const double gap = sums[0] / counts[0] - sums[1] / counts[1];
      if (4 * gap * gap > squares / count - mean * mean + 1e-9) return true;
    }
    return false;
  }

  [[nodiscard]] bool are_of_one_kind(std::size_t a, std::size_t b, const NodeFindings& first,
                                     const NodeFindings& second) const {
    const auto &one = chains.nodes[a], &other = chains.nodes[b];
    if (one.sight != other.sight || one.slot != other.slot || first.is_fixed != second.is_fixed ||
        one.particles.size() != other.particles.size()) {
      return false;
    }
    // The masses of light quarks are a generator's convention.
    constexpr double heaviest_light = 2;
    const bool are_light = one.sight == Sight::role && !first.is_sharp &&
                           std::max(first.mass, second.mass) < heaviest_light;
    const double tolerance = first.is_fixed ? 1e-4 : one.daughters.empty() ? 0.2 : 0.03;
    return (are_light || std::abs(first.mass - second.mass) <= tolerance * first.mass) &&
           (one.sight != Sight::role || !have_unlike_jets(a, b));
  }

  /// One particle can complete two resonances, and no more. Returns how many the node's last
  /// particle must complete.
  [[nodiscard]] std::size_t limit_constraints(std::size_t index,
                                              std::vector<NodeFindings>& all) const {
    const auto& node = chains.nodes[index];
    if (node.is_leaf()) return 0;
    std::size_t fewest = max_nodes;
    for (const auto daughter : node.daughters)
      fewest = std::min(fewest, limit_constraints(daughter, all));
    if (fewest == 2 && all[index].is_fixed) {
      throw InputError(
          "resonances.{} has one mass in all events, and decays only into resonances of "
          "resonances, which is beyond the limit; leave some of those out of [resonances]",
          node.name);
    }
    const bool can_be_completed =
        !std::ranges::all_of(node.leaves, [&](std::size_t leaf) { return all[leaf].can_trail; });
    if (!can_be_completed && all[index].is_fixed) {
      throw InputError(
          "resonances.{} has one mass in all events, and only heavy and slow parts, which is "
          "beyond "
          "the limit; set collections.order = \"given\", or list a part's daughters in its place",
          node.name);
    }
    all[index].constrains = all[index].constrains && fewest < 2 && can_be_completed;
    return fewest + (all[index].constrains ? 1 : 0);
  }

  /// Even a b quark trails its W now and then, where it is far too soft for a jet.
  static constexpr double max_trailing = 0.002;

  const PhaseSpaceMapping& mapping_;
  Dataset sample_;
  std::vector<RecoObjects> recos_;
  std::vector<MatchedEvent> truths_;
};

}  // namespace

DecayChains derive_decay_chains(const Analysis& analysis, const Coordinates& coordinates,
                                const Dataset& sample) {
  const Survey survey(analysis, coordinates, sample);
  DecayChains chains(analysis, coordinates, survey.chains.balance, survey.findings());
  chains.input_maps = survey.chains.input_maps;
  chains.scale = std::max(survey.typical_pt() / 3, 1e-3);
  return chains;
}

bool needs_reconstruction(const Analysis& analysis, const Coordinates& coordinates,
                          const Dataset& sample) {
  const auto& slots = coordinates.given.slots();
  const bool may_need_it =
      analysis.collections.order || std::ranges::any_of(slots, [](const Slot& slot) {
        return slot.is_transverse || slot.kind == Slot::Kind::collection;
      });
  if (analysis.task != Task::unfold || analysis.network.method != NetworkMethod::flow ||
      analysis.collections.order == ObjectOrder::given || !may_need_it) {
    return false;
  }
  const Survey survey(analysis, coordinates, sample);
  const auto& chains = survey.chains;
  if (analysis.collections.order && chains.roles.empty()) {
    throw InputError(
        "collections.order is \"classifier\", but no collection in [reco] measures anything; say "
        "what one does, as in jets = {{ from = \"Jet\", measures = \"W\" }}");
  }
  // Where the whole truth is at rest, a missing pT tells nothing that the other objects do not.
  const bool has_missing =
      chains.balance != Balance::exact &&
      std::ranges::count(chains.nodes, Sight::missing, &DecayChains::Node::sight) > 0;
  return analysis.collections.order || has_missing || survey.share_with_spare_jets() >= 0.01 ||
         survey.share_out_of_order({analysis, chains.sampled, chains.given}) >= 0.05;
}

}  // namespace unsmear
