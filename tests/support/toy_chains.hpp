#pragma once

#include "support/toy_decays.hpp"
#include "unsmear/reconstruction/reconstruction.hpp"

namespace unsmear::test {

/// A toy's events, and the chains that they show.
struct ToyChains {
  explicit ToyChains(const ToyDecays& toy, std::size_t count = 400)
      : events(toy.events(count, 1)),
        chains(derive_decay_chains(toy.card(), Coordinates::fit(toy.card(), events), events)) {}

  [[nodiscard]] std::size_t node(const std::string& name) const {
    return std::ranges::find(chains.nodes, name, &DecayChains::Node::name) - chains.nodes.begin();
  }
  [[nodiscard]] RecoObjects reco(std::size_t event) const { return {chains, events.reco[event]}; }

  Dataset events;
  DecayChains chains;
};

}  // namespace unsmear::test
