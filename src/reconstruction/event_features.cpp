#include "unsmear/reconstruction/event_features.hpp"

#include <algorithm>
#include <cmath>

#include "unsmear/reconstruction/feature_row.hpp"
#include "unsmear/reconstruction/recoil.hpp"

namespace unsmear {
namespace {

using Sight = DecayChains::Sight;

const RecoObject* object_of(const RecoObjects& reco, const MatchedEvent& event, std::size_t leaf) {
  return event.objects[leaf] != no_object ? &reco.all[event.objects[leaf]] : nullptr;
}

/// Returns the directions of the leaves in the rest frames of their roots, reached through that of
/// the event. Spin correlations are correlations of these.
std::array<ThreeVector, max_nodes> spin_analysers(const DecayChains& chains,
                                                  const MatchedEvent& event) {
  std::array<ThreeVector, max_nodes> all;
  const auto total = chains.total(event.p);
  for (const auto root : chains.roots) {
    const auto frame = event.p[root].seen_from(total);
    for (const auto leaf : chains.nodes[root].leaves) {
      if (leaf != root)
        all[leaf] = event.p[leaf].seen_from(total).seen_from(frame).momentum().unit();
    }
  }
  return all;
}

void add_leaf(const DecayChains& chains, const RecoObjects& reco, const MatchedEvent& event,
              std::size_t leaf, FeatureRow& row) {
  const auto& node = chains.nodes[leaf];
  const double log_pt = std::log(event.p[leaf].pt() + 1e-3);
  const auto& direction = event.directions[leaf];
  row.add({log_pt, std::abs(direction.eta)});
  if (!node.is_fixed) row.add({std::log(event.p[leaf].mass() + mass_offset)});
  if (node.sight != Sight::role && node.sight != Sight::object) return;
  const RecoObject* own = object_of(reco, event, leaf);
  row.add({own != nullptr ? log_pt - own->log_pt : 0,
           own != nullptr ? std::sqrt(std::sqrt(own->distance2(direction))) : 0});
  if (node.sight == Sight::object) return;
  row.add_attributes(reco, node.slot, own);
  double nearness = 0;
  for (const auto& other : reco.in(node.slot)) {
    if (&other != own) nearness = std::max(nearness, 1 / (other.distance2(direction) + 0.3));
  }
  const bool is_merged =
      own != nullptr && takers_of(chains, event.objects, event.objects[leaf]) > 1;
  row.add({own == nullptr ? 1.0 : is_merged ? -1.0 : 0.0, nearness});
}

void add_balance(const DecayChains& chains, const RecoObjects& reco, const MatchedEvent& event,
                 FeatureRow& row) {
  const SpareJets spare(chains, reco, event.objects);
  const auto total = chains.total(event.p);
  FourVector missing = reco.missing, unclustered = reco.total * -1;
  for (const auto leaf : chains.leaves) {
    if (event.objects[leaf] != no_object) continue;
    (chains.nodes[leaf].sight == Sight::missing ? missing : unclustered) += event.p[leaf] * -1;
  }
  // The total is the spare jets' recoil, plus what the seen leaves exceed their objects by, less
  // what is left of the missing and the unclustered pT.
  const FourVector excess = total + spare.sum + unclustered + missing;
  LocalFrame frame(reco.total - spare.sum, total);
  frame.z = total.pz < 0 ? -1 : 1;
  row.add({std::log(total.mass() + 1), std::abs(total.rapidity()), std::log(total.pt() + 1),
           std::min(spare.count, 3.0), row.squashed(spare.scalar_sum),
           row.squashed((reco.total - spare.sum).pt()), row.squashed(reco.total.pt())});
  for (const auto& p : {total, total + spare.sum, missing, unclustered, excess, missing - excess}) {
    row.add_transverse(frame, p);
    row.add({row.squashed(p.pt())});
  }
  if (std::ranges::count(chains.nodes, Sight::missing, &DecayChains::Node::sight) > 0) {
    const LocalFrame along_missing(reco.missing, missing);
    row.add({row.squashed(reco.missing.pt())});
    row.add_transverse(along_missing, missing);
    row.add_transverse(along_missing, excess);
  }
  row.add_bystanders(reco, frame);
  row.add_orientation(frame);
}

void add_truth_numbers(const DecayChains& chains, const double* built, FeatureRow& row) {
  for (const auto& number : chains.numbers) {
    if (number.node < chains.sampled.width()) row.add({std::asinh(built[number.node])});
  }
}

/// Returns the node that would take the place of `node` if a and b were exchanged.
std::size_t after_exchange(const DecayChains& chains, std::size_t a, std::size_t b,
                           std::size_t node) {
  const Indices &one = chains.nodes[a].subtree, &other = chains.nodes[b].subtree;
  for (std::size_t i = 0; i < one.size(); ++i) {
    if (one[i] == node) return other[i];
    if (other[i] == node) return one[i];
  }
  return node;
}

}  // namespace

std::vector<LabelChoice> label_choices(const DecayChains& chains) {
  std::vector<LabelChoice> all;
  for (std::size_t i = 0; i < chains.exchanges.size(); ++i) {
    const auto& [members, is_sorted] = chains.exchanges[i];
    for (std::size_t place = 0; !is_sorted && place + 1 < members.size(); ++place)
      all.push_back({i, place});
  }
  return all;
}

std::size_t describe_labels(const DecayChains& chains, const RecoObjects& reco, const double* built,
                            const MatchedEvent& event, LabelChoice choice,
                            std::vector<float>& features) {
  FeatureRow row(chains, features);
  const auto& members = chains.exchanges[choice.exchange].members;
  const auto options = std::span(members).subspan(choice.place);
  for (const auto member : options) {
    const auto& p = event.p[member];
    row.add_one_hot(members[choice.place], chains.card_nodes);
    row.add({std::log(p.pt() + 1), p.rapidity(), std::abs(p.rapidity()), row.squashed(p.mass()),
             helicity_cosine(chains, event.p, member)});
    // A label may show in a jet's tag, in the mass of a pair, or in a number such as a flavour.
    for (const auto leaf : chains.leaves) {
      const std::size_t own = after_exchange(chains, options[0], member, leaf);
      row.add({row.squashed((p + event.p[own]).mass()), row.squashed(event.p[own].pt())});
      const auto& node = chains.nodes[leaf];
      if (node.sight == Sight::role || node.sight == Sight::object)
        row.add_attributes(reco, node.slot, object_of(reco, event, own));
    }
    row.add_numbers(reco);
    add_truth_numbers(chains, built, row);
  }
  return options.size();
}

std::size_t true_label(const DecayChains& chains, const MatchedEvent& event, LabelChoice choice) {
  const auto options = std::span(chains.exchanges[choice.exchange].members).subspan(choice.place);
  return std::ranges::find(options, options[0], [&](auto own) { return event.labels[own]; }) -
         options.begin();
}

void take_label(const DecayChains& chains, LabelChoice choice, std::size_t option,
                MatchedEvent& event) {
  const auto& members = chains.exchanges[choice.exchange].members;
  if (option > 0) event.exchange(chains, members[choice.place], members[choice.place + option]);
}

void finish_truth(const DecayChains& chains, const double* built, MatchedEvent& event) {
  if (chains.balance == DecayChains::Balance::recoiled)
    undo_recoil(chains, built + chains.sampled.width(), event);
  for (const auto& [members, is_sorted] : chains.exchanges) {
    for (auto place = members.begin(); is_sorted && place != members.end(); ++place) {
      const auto hardest = std::ranges::max_element(
          place, members.end(), {}, [&](std::size_t own) { return event.p[own].pt(); });
      if (hardest != place) event.exchange(chains, *place, *hardest);
    }
  }
}

void describe_event(const DecayChains& chains, const RecoObjects& reco, const double* built,
                    const MatchedEvent& canonical, const MatchedEvent& finished,
                    std::vector<float>& features) {
  FeatureRow row(chains, features);
  for (const auto leaf : chains.leaves) add_leaf(chains, reco, canonical, leaf, row);
  for (std::size_t i = 0; i < chains.card_nodes; ++i) {
    const auto& node = chains.nodes[i];
    const auto& siblings =
        node.mother != no_node ? chains.nodes[node.mother].daughters : chains.roots;
    if (siblings.size() > 2 || i != siblings.back())
      row.add({helicity_cosine(chains, canonical.p, i)});
    if (node.is_leaf()) continue;
    const auto& p = canonical.p[i];
    row.add({std::log(p.pt() + 1), std::abs(p.rapidity())});
    if (!node.is_fixed) row.add({mass_gap(p.mass2(), node.mass)});
    // Radiation within a decay moves its jets, but not their sum.
    FourVector shift;
    for (const auto leaf : node.leaves) {
      const RecoObject* own = object_of(reco, canonical, leaf);
      const bool is_invisible = chains.nodes[leaf].sight == Sight::missing;
      const auto takers = takers_of(chains, canonical.objects, canonical.objects[leaf]);
      if (own != nullptr) shift += canonical.p[leaf] - own->p * (1.0 / static_cast<double>(takers));
      if (own == nullptr && !is_invisible) shift += canonical.p[leaf];
    }
    row.add_shift(LocalFrame(p, shift), shift, p);
    const double along = shift.pz * p.e - shift.e * p.pz;
    row.add({row.squashed(std::abs(along) / p.transverse_mass())});
  }
  add_balance(chains, reco, canonical, row);
  add_truth_numbers(chains, built, row);

  for (const auto& [members, is_sorted] : chains.exchanges) {
    if (!is_sorted) row.add({helicity_cosine(chains, finished.p, members.front())});
  }
  const bool has_recoiled = chains.balance == DecayChains::Balance::recoiled;
  for (std::size_t i = 0; i < chains.card_nodes; ++i) {
    const bool is_sorted = std::ranges::any_of(chains.exchanges, [&](const auto& own) {
      return own.is_sorted && std::ranges::count(own.members, i) > 0;
    });
    if (!has_recoiled && !is_sorted) continue;
    const auto& p = finished.p[i];
    row.add({std::log(p.pt() + 1), std::abs(p.rapidity())});
    if (!has_recoiled) continue;
    const auto source =
        std::ranges::find(canonical.labels, finished.labels[i]) - canonical.labels.begin();
    const auto& moved = canonical.p[source];
    row.add({row.squashed(p.pt() - moved.pt()), separation(p, moved)});
  }
  const auto analysers = spin_analysers(chains, finished);
  for (const auto a : chains.leaves) {
    for (const auto b : chains.leaves) {
      const std::size_t first = chains.nodes[a].root, second = chains.nodes[b].root;
      if (first < second && first != a && second != b) row.add({analysers[a].dot(analysers[b])});
    }
  }
}

}  // namespace unsmear
