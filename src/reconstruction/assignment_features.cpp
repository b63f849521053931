#include "unsmear/reconstruction/assignment_features.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include "unsmear/reconstruction/feature_row.hpp"
#include "unsmear/reconstruction/matching.hpp"

namespace unsmear {
namespace {

using Sight = DecayChains::Sight;

/// Keeps the logarithm of a sum of `mass_peak`s finite.
constexpr double no_fit = 1e-4;

/// Returns 1 at the mass that a resonance's jets usually have, and falls with long tails.
double mass_peak(const DecayChains::Node& node, double mass2) {
  const double pull = mass_gap(mass2, node.reco_mass) / node.reco_width;
  const double root = 1 / (1 + pull * pull / 4);
  return root * root;
}

/// An assignment of which the first roles are chosen.
struct Prefix {
  Prefix(const DecayChains& decay_chains, const RecoObjects& reco_objects,
         const Assignment& earlier, std::size_t chosen)
      : chains(decay_chains), reco(reco_objects), objects(earlier), is_taken(reco.all.size()) {
    for (const auto role : std::span(chains.roles).subspan(chosen)) is_open[role] = true;
    for (const auto leaf : chains.leaves) {
      if (is_open[leaf] || objects[leaf] == no_object || is_taken[objects[leaf]]) continue;
      is_taken[objects[leaf]] = true;
      momenta[leaf] = reco.all[objects[leaf]].p;
    }
  }

  [[nodiscard]] FourVector sum(std::size_t node) const {
    FourVector total;
    for (const auto leaf : chains.nodes[node].leaves) total += momenta[leaf];
    return total;
  }
  [[nodiscard]] std::size_t open_in(std::size_t node) const {
    return std::ranges::count_if(chains.nodes[node].leaves, [&](auto own) { return is_open[own]; });
  }
  /// Counts the leaves that are lost or invisible.
  [[nodiscard]] std::size_t absent_in(std::size_t node) const {
    return std::ranges::count_if(chains.nodes[node].leaves, [&](std::size_t leaf) {
      return !is_open[leaf] && objects[leaf] == no_object;
    });
  }

  const DecayChains& chains;
  const RecoObjects& reco;
  const Assignment& objects;
  std::vector<bool> is_taken;
  std::array<bool, max_nodes> is_open{};
  std::array<FourVector, max_nodes> momenta;  ///< A merged jet counts for its first leaf alone.
};

/// All ways to give free jets to the open roles of one resonance, each weighted by the product of
/// the `mass_peak`s within it. A network would need many events to learn this search.
class Completions {
 public:
  /// The search costs jets^roles.
  static constexpr std::size_t max_open = 3;

  Completions(const Prefix& prefix, std::size_t resonance) : prefix_(prefix) {
    const auto& chains = prefix.chains;
    std::ranges::copy_if(chains.nodes[resonance].leaves, std::back_inserter(roles_),
                         [&](std::size_t leaf) { return prefix.is_open[leaf]; });
    for (const auto index : chains.nodes[resonance].subtree) {
      const auto& node = chains.nodes[index];
      if (!node.constrains || prefix.absent_in(index) > 0 || prefix.open_in(index) == 0) continue;
      Peak& peak = peaks_.emplace_back(&node, prefix.sum(index));
      for (std::size_t k = 0; k < roles_.size(); ++k)
        peak.takes[k] = std::ranges::count(node.leaves, roles_[k]) > 0;
    }
    sums_.resize(roles_.size() * prefix.reco.all.size());
    search<0>();
  }

  [[nodiscard]] bool has(std::size_t role) const { return std::ranges::count(roles_, role) > 0; }
  [[nodiscard]] double total() const { return total_; }
  [[nodiscard]] double with(std::size_t role, std::size_t object) const {
    return sums_[object * roles_.size() + (std::ranges::find(roles_, role) - roles_.begin())];
  }
  [[nodiscard]] double without(std::size_t object) const {
    double rest = total_;
    for (const auto role : roles_) rest -= with(role, object);
    return std::max(rest, 0.0);
  }

 private:
  struct Peak {
    const DecayChains::Node* node;
    FourVector known;
    std::array<bool, max_open> takes{};
  };

  template <std::size_t Depth>
  void search() {
    if (Depth == roles_.size()) return weigh<Depth>();
    if constexpr (Depth < max_open) {
      const auto& starts = prefix_.reco.starts;
      const std::size_t slot = prefix_.chains.nodes[roles_[Depth]].slot;
      for (std::size_t jet = starts[slot]; jet < starts[slot + 1]; ++jet) {
        if (prefix_.is_taken[jet] || std::count(jets_.begin(), jets_.begin() + Depth, jet) > 0)
          continue;
        jets_[Depth] = jet;
        search<Depth + 1>();
      }
    }
  }

  template <std::size_t Depth>
  void weigh() {
    const auto& reco = prefix_.reco;
    double weight = 1;
    for (const auto& [node, known, takes] : peaks_) {
      FourVector sum = known;
      for (std::size_t k = 0; k != Depth; ++k) {
        if (takes[k]) sum += reco.all[jets_[k]].p;
      }
      weight *= mass_peak(*node, sum.mass2());
    }
    total_ += weight;
    for (std::size_t k = 0; k != Depth; ++k) sums_[jets_[k] * Depth + k] += weight;
  }

  const Prefix& prefix_;
  Indices roles_;
  std::vector<Peak> peaks_;
  std::array<std::size_t, max_open> jets_{};
  std::vector<double> sums_;
  double total_ = 0;
};

/// Adds the completions of the outermost resonances that can be searched.
void find_completions(const Prefix& prefix, const Indices& siblings,
                      std::vector<Completions>& all) {
  for (const auto index : siblings) {
    const auto& node = prefix.chains.nodes[index];
    const std::size_t open = prefix.open_in(index);
    if (open == 0 || node.is_leaf()) continue;
    if (node.constrains && open <= Completions::max_open && prefix.absent_in(index) == 0) {
      all.emplace_back(prefix, index);
    } else {
      find_completions(prefix, node.daughters, all);
    }
  }
}

/// Adds how well the missing pT fits the invisible leaves. Each whose two masses and siblings are
/// known lies on a circle, which is taken as a normal distribution with the same moments.
void add_missing_fit(const Prefix& prefix, FeatureRow& row) {
  const auto& chains = prefix.chains;
  FourVector rest = prefix.reco.missing;
  double xx = chains.scale * chains.scale, yy = xx, xy = 0, worst = 0, circles = 0, distance = 0;
  bool has_invisible = false;
  for (const auto leaf : chains.leaves) {
    if (chains.nodes[leaf].sight != Sight::missing) continue;
    has_invisible = true;
    const Indices masses = chains.constraints_on(leaf);
    if (masses.size() < 2 || prefix.open_in(masses[1]) > 0 || prefix.absent_in(masses[1]) > 1) {
      xx += 9 * chains.scale * chains.scale;
      yy += 9 * chains.scale * chains.scale;
      continue;
    }
    const auto inner = prefix.sum(masses[0]);
    const maps::MassCircle circle(inner, prefix.sum(masses[1]) - inner,
                                  chains.nodes[masses[0]].mass, chains.nodes[masses[1]].mass,
                                  chains.nodes[leaf].mass);
    rest += circle.centre * -1;
    for (const auto& axis : {circle.first, circle.second}) {
      xx += axis.px * axis.px / 2;
      yy += axis.py * axis.py / 2;
      xy += axis.px * axis.py / 2;
    }
    worst = std::max(worst, std::abs(circle.cosine));
    ++circles;
    // The nearest of twelve points on the last circle, to what the others leave.
    double least = INFINITY;
    for (const auto& [cos, sin] : {std::pair{1.0, 0.0},
                                   {0.866, 0.5},
                                   {0.5, 0.866},
                                   {0.0, 1.0},
                                   {-0.5, 0.866},
                                   {-0.866, 0.5}}) {
      const auto step = circle.first * cos + circle.second * sin;
      for (const auto& gap : {rest - step, rest + step})
        least = std::min(least, gap.px * gap.px + gap.py * gap.py);
    }
    distance = std::sqrt(least);
  }
  if (!has_invisible) return;
  const double determinant = xx * yy - xy * xy;
  const double chi2 =
      (yy * rest.px * rest.px - 2 * xy * rest.px * rest.py + xx * rest.py * rest.py) / determinant;
  row.add({std::sqrt(chi2), std::log(determinant), std::min(worst, 3.0), circles,
           row.squashed(distance)});
}

void add_masses(const Prefix& before, std::size_t role, const FourVector& jet, FeatureRow& row) {
  for (const auto mother : before.chains.two_mothers(role)) {
    if (mother == no_node) {
      row.add_zeros(7);
      continue;
    }
    const auto& node = before.chains.nodes[mother];
    const auto known = before.sum(mother), sum = known + jet;
    const std::size_t absent = before.absent_in(mother);
    const bool is_whole = absent == 0 && before.open_in(mother) == 1 && jet.e > 0;
    row.add({mass_gap(sum.mass2(), node.reco_mass), is_whole ? mass_peak(node, sum.mass2()) : 0,
             static_cast<double>(absent), separation(known, jet),
             jet.pt() / (jet.pt() + known.pt() + 1e-9), row.squashed(sum.pt()),
             std::abs(beam_velocity(sum))});
  }
}

void add_leaf_object(const Prefix& whole, std::size_t leaf, FeatureRow& row) {
  const auto& node = whole.chains.nodes[leaf];
  if (node.sight != Sight::role && node.sight != Sight::object) return;
  const auto number = whole.objects[leaf];
  const RecoObject* own = number != no_object ? &whole.reco.all[number] : nullptr;
  row.add_attributes(whole.reco, node.slot, own);
  if (own == nullptr) return row.add_one_hot(0, 6);
  const bool is_by_spare = own->neighbour != no_object && !whole.is_taken[own->neighbour];
  row.add({0, takers_of(whole.chains, whole.objects, number) > 1 ? 1.0 : 0.0, row.squashed(own->pt),
           std::abs(own->eta), node.is_sharp ? 0 : own->p.mass() / own->pt,
           is_by_spare ? 1 / (own->distance2(whole.reco.all[own->neighbour]) + 0.3) : 0});
}

void add_resonance(const Prefix& whole, std::size_t index, FeatureRow& row) {
  const auto& node = whole.chains.nodes[index];
  const auto sum = whole.sum(index), first = whole.sum(node.daughters.front()), rest = sum - first;
  const std::size_t absent = whole.absent_in(index);
  // A spare jet may be radiation from the decay, or the jet of a parton that counts as lost.
  double with_spare = 0;
  for (std::size_t i = 0; i < whole.reco.all.size(); ++i) {
    const auto& jet = whole.reco.all[i];
    if (!whole.is_taken[i] && !whole.chains.given.slots()[jet.slot].is_transverse)
      with_spare = std::max(with_spare, mass_peak(node, (sum + jet.p).mass2()));
  }
  const double gap = mass_gap(sum.mass2(), node.reco_mass);
  row.add({absent == 0 ? gap : 0, absent == 0 ? 0 : gap,
           absent == 0 ? mass_peak(node, sum.mass2()) : 0, with_spare, row.squashed(sum.pt()),
           std::abs(beam_velocity(sum)), separation(first, rest),
           (first.pt() - rest.pt()) / (first.pt() + rest.pt() + 1e-9),
           row.squashed(LocalFrame(sum, {}).along(whole.reco.total))});
  if (node.mother == no_node) return;
  const bool has_axis = absent == 0 && first.e > 0 && rest.e > 0;
  row.add({has_axis ? cosine_in(sum, first, whole.sum(node.mother)) : 0});
}

void add_leftovers(const Prefix& whole, FeatureRow& row) {
  const auto& chains = whole.chains;
  const auto& reco = whole.reco;
  const SpareJets spare(chains, reco, whole.objects);
  FourVector system;
  double absent = 0;
  for (const auto root : chains.roots) {
    system += whole.sum(root);
    absent += static_cast<double>(whole.absent_in(root));
  }
  row.add({absent, spare.count, row.squashed(spare.scalar_sum), row.squashed(reco.total.pt()),
           row.squashed((reco.total - spare.sum).pt()), row.squashed(system.mass()),
           std::abs(beam_velocity(system)), row.squashed(spare.sum.mass()),
           spare.hardest != nullptr ? std::abs(spare.hardest->eta) : 0});
  for (std::size_t slot = 0; slot < chains.measures.size(); ++slot) {
    for (std::size_t a = 0; a < chains.given.slots()[slot].attributes.size(); ++a) {
      double largest = -3;
      for (std::size_t i = reco.starts[slot]; i < reco.starts[slot + 1]; ++i) {
        if (!whole.is_taken[i])
          largest = std::max<double>(largest, reco.inputs[reco.all[i].attributes + a]);
      }
      row.add({largest});
    }
  }
  row.add_numbers(reco);
  add_missing_fit(whole, row);
}

}  // namespace

void describe_assignment(const DecayChains& chains, const RecoObjects& reco,
                         const Assignment& objects, std::vector<float>& features) {
  const Prefix whole(chains, reco, objects, chains.roles.size());
  thread_local std::vector<float> parts;
  parts.clear();
  FeatureRow part(chains, parts);
  std::array<std::size_t, max_nodes + 1> starts{};
  const std::size_t count = chains.roots.size();
  for (std::size_t r = 0; r < count; ++r) {
    for (const auto index : chains.nodes[chains.roots[r]].subtree) {
      add_leaf_object(whole, index, part);
      if (chains.nodes[index].sight == Sight::above_leaves) add_resonance(whole, index, part);
    }
    part.flush();
    starts[r + 1] = parts.size();
  }
  add_leftovers(whole, part);
  part.flush();

  // Exchangeable roots are neighbours, and each of them takes the places of the first.
  const auto follows_its_like = [&](std::size_t r) {
    return std::ranges::any_of(chains.exchanges, [&](const auto& exchange) {
      const auto member = std::ranges::find(exchange.members, chains.roots[r]);
      return !exchange.is_sorted && member != exchange.members.begin() &&
             member != exchange.members.end();
    });
  };
  FeatureRow row(chains, features);
  for (std::size_t r = 0; r < count; ++r) {
    std::size_t first = r;
    while (follows_its_like(first)) --first;
    row.add_one_hot(r, count);
    for (std::size_t other = 0; other < count; ++other) {
      if (other == first) {
        row.add_all(std::span(parts).first(starts[r + 1]).subspan(starts[r]));
      } else if (!follows_its_like(other)) {
        row.add_zeros(starts[other + 1] - starts[other]);
      }
    }
    row.add_all(std::span(parts).subspan(starts[count]));
  }
}

ObjectFeatures describe_objects(const DecayChains& chains, const RecoObjects& reco) {
  ObjectFeatures all{reco.all.size()};
  const Prefix none(chains, reco, reco.fixed, 0);
  std::vector<Completions> completions;
  find_completions(none, chains.roots, completions);
  FeatureRow row(chains, all.objects), pairs(chains, all.pairs);
  for (std::size_t i = 0; i < reco.all.size(); ++i) {
    const auto& object = reco.all[i];
    const bool is_jet = chains.given.slots()[object.slot].kind == Slot::Kind::collection;
    const double mass = is_jet ? std::floor(object.p.mass()) : 0;
    row.add_one_hot(object.slot, chains.measures.size());
    row.add({object.log_pt, std::abs(object.eta), std::sqrt(mass / object.pt),
             static_cast<double>(reco.in(object.slot).size())});
    for (std::size_t slot = 0; slot < chains.measures.size(); ++slot)
      row.add_attributes(reco, slot, slot == object.slot ? &object : nullptr);
    row.add_numbers(reco);
    row.add_orientation({object.p, {}});
    for (const auto role : chains.roles) {
      const bool fits = chains.nodes[role].slot == object.slot;
      const auto own = std::ranges::find_if(completions, [&](auto& c) { return c.has(role); });
      const std::size_t root = chains.nodes[role].root;
      row.add({!fits ? 0
               : own != completions.end()
                   ? std::log(own->with(role, i) + no_fit)
                   : mass_gap((none.sum(root) + object.p).mass2(), chains.nodes[root].reco_mass)});
    }

    for (const auto& other : std::span(reco.all).first(i)) {
      const auto sum = object.p + other.p;
      double peak = 0;
      for (const auto& node : chains.nodes) {
        if (node.constrains && node.leaves.size() == 2)
          peak = std::max(peak, mass_peak(node, sum.mass2()));
      }
      pairs.add({0, std::log(sum.mass() + 1), std::sqrt(object.distance2(other)),
                 std::abs(object.eta - other.eta), pairs.squashed(sum.pt()), peak});
    }
    pairs.add_one_hot(0, 6);
  }
  row.flush();
  pairs.flush();
  return all;
}

RoleOptions::RoleOptions(const DecayChains& chains, const RecoObjects& reco,
                         const Assignment& earlier, std::size_t chosen) {
  const std::size_t role = chains.roles[chosen], slot = chains.nodes[role].slot;
  const Prefix before(chains, reco, earlier, chosen);
  std::vector<Completions> completions;
  find_completions(before, chains.roots, completions);
  for (std::size_t jet = std::max(reco.starts[slot], first_canonical_object(chains, earlier, role));
       jet < reco.starts[slot + 1]; ++jet) {
    objects.push_back(static_cast<std::uint16_t>(jet));
  }
  objects.push_back(no_object);
  for (std::size_t jet = reco.starts[slot]; jet < reco.starts[slot + 1]; ++jet) {
    if (!before.is_taken[jet]) free.push_back(static_cast<std::uint16_t>(jet));
  }
  for (const auto leaf : chains.nodes[chains.nodes[role].root].leaves) {
    if (!before.is_open[leaf] && earlier[leaf] != no_object) relatives.push_back(earlier[leaf]);
  }
  FourVector system{0, reco.missing.px, reco.missing.py, 0};
  double lost = 0;
  for (const auto root : chains.roots) {
    system += before.sum(root);
    lost += static_cast<double>(before.absent_in(root));
  }

  FeatureRow row(chains, features);
  Assignment with_it = earlier;
  Prefix after(chains, reco, with_it, chosen);
  after.is_open[role] = false;
  for (const auto object : objects) {
    const bool is_lost = object == no_object, is_merged = !is_lost && before.is_taken[object];
    const FourVector jet = is_lost || is_merged ? FourVector{} : reco.all[object].p;
    row.add_one_hot(chosen, chains.roles.size());
    row.add({is_lost ? 1.0 : 0.0, is_merged ? 1.0 : 0.0,
             static_cast<double>(std::ranges::count(relatives, object)), lost,
             static_cast<double>(free.size()),
             static_cast<double>(std::ranges::lower_bound(free, object) - free.begin())});
    add_masses(before, role, jet, row);

    double own = no_fit, own_total = no_fit, others = 1, others_total = 1;
    for (const auto& ways : completions) {
      if (ways.has(role)) {
        own += jet.e > 0 ? ways.with(role, object) : 0;
        own_total += ways.total();
      } else {
        others *= no_fit + (jet.e > 0 ? ways.without(object) : ways.total());
        others_total *= no_fit + ways.total();
      }
    }
    row.add({std::log(own), std::log(own_total), std::log(others / others_total),
             std::log(others_total), row.squashed((system + jet).pt()),
             row.squashed((system + jet).mass()),
             jet.e > 0 ? std::abs(beam_velocity(jet) - beam_velocity(system)) : 0});
    with_it[role] = object;
    after.momenta[role] = jet;
    add_missing_fit(after, row);
  }
}

}  // namespace unsmear
