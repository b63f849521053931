#include "unsmear/reconstruction/reco_objects.hpp"

#include <algorithm>
#include <cmath>

namespace unsmear {

RecoObjects::RecoObjects(const DecayChains& chains, const double* given) : row(given) {
  using Sight = DecayChains::Sight;
  const auto& slots = chains.given.slots();
  const auto add_input = [&](std::size_t map, std::size_t place) {
    constexpr double largest = 6;
    inputs.push_back(static_cast<float>(
        std::clamp(chains.input_maps[map].to_normal(row[place]), -largest, largest)));
  };
  for (const auto& slot : slots) {
    for (std::size_t i = 0; !slot.has_particles() && i < slot.size; ++i)
      add_input(slot.place(i), slot.place(i));
  }
  numbers = inputs.size();

  for (std::size_t s = 0; s < slots.size(); ++s) {
    const Slot& slot = slots[s];
    starts.push_back(all.size());
    const std::size_t count = slot.kind == Slot::Kind::collection ? slot.objects_in(row)
                              : slot.has_particles()              ? 1
                                                                  : 0;
    for (std::size_t i = 0; i < count; ++i) {
      const auto p = slot.particle(row, i);
      const double pt = std::max(p.pt(), 1e-6);
      all.push_back({EtaPhi::of(p), p, pt, std::log(pt), s, i, inputs.size()});
      for (std::size_t a = 0; a < slot.attributes.size(); ++a)
        add_input(slot.attribute_place(0, a), slot.attribute_place(i, a));
    }
    std::ranges::stable_sort(std::span(all).subspan(starts.back()), std::greater(),
                             &RecoObject::pt);
  }
  starts.push_back(all.size());

  for (auto& object : all) {
    double least = INFINITY;
    for (std::size_t j = 0; j < all.size(); ++j) {
      const double distance = object.distance2(all[j]);
      if (&all[j] == &object || slots[all[j].slot].is_transverse || distance >= least) continue;
      least = distance;
      object.neighbour = j;
    }
  }

  fixed.fill(no_object);
  for (const auto leaf : chains.leaves) {
    const auto& node = chains.nodes[leaf];
    if (node.sight == Sight::object) fixed[leaf] = static_cast<std::uint16_t>(starts[node.slot]);
  }
  for (const auto& object : all) {
    if (!chains.measures[object.slot]) continue;
    total += object.p;
    if (slots[object.slot].is_transverse) missing += object.p;
  }
}

SpareJets::SpareJets(const DecayChains& chains, const RecoObjects& reco,
                     const Assignment& objects) {
  for (std::size_t i = 0; i < reco.all.size(); ++i) {
    const auto& jet = reco.all[i];
    if (!chains.measures[jet.slot] || chains.given.slots()[jet.slot].is_transverse ||
        takers_of(chains, objects, i) > 0) {
      continue;
    }
    if (hardest == nullptr || jet.pt > hardest->pt) hardest = &jet;
    sum += jet.p;
    scalar_sum += jet.pt;
    ++count;
  }
}

}  // namespace unsmear
