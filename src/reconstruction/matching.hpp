#pragma once

#include "unsmear/reconstruction/reco_objects.hpp"

namespace unsmear {

/// A jet this near to a parton, in ΔR, is its jet.
inline constexpr double matching_cone = 0.4;

/// A whole truth event, with the reco objects of its leaves.
struct MatchedEvent {
  /// Takes the momenta of a sampled row, and matches nothing yet.
  static MatchedEvent of(const DecayChains& chains, const double* row);

  /// Sets each resonance that lies above the leaves to their sum.
  void sum_leaves(const DecayChains& chains);

  /// Exchanges two nodes of one `Exchange`, with all that descends from them.
  void exchange(const DecayChains& chains, std::size_t a, std::size_t b);

  /// Gives each role the nearest jet within the `matching_cone`, or none. Two may get the same one,
  /// which has merged them. It then puts exchangeable nodes into their *canonical* order: by their
  /// jets' falling pT with lost ones last, and else by their own pT. So an event has one assignment
  /// and one order, however it was labelled. Returns whether it had that order already.
  bool match(const DecayChains& chains, const RecoObjects& reco);

  std::array<FourVector, max_nodes> p;
  std::array<EtaPhi, max_nodes> directions;  ///< `match` sets those of the leaves.
  Assignment objects;
  std::array<std::uint8_t, max_nodes> labels;  ///< The node that each was before any exchange.
};

/// Returns the first object that a role may take after the `earlier` ones have chosen, if the
/// assignment is to be canonical.
std::size_t first_canonical_object(const DecayChains& chains, const Assignment& earlier,
                                   std::size_t role);

}  // namespace unsmear
