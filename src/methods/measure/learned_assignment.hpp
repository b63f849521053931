#pragma once

#include "unsmear/measure/assignments.hpp"
#include "unsmear/reconstruction/assignment_network.hpp"

namespace unsmear {

/// A measurement's reco objects as the leaves of decay chains. Each role and each single object
/// that measures something is a particle, and a node that several measure is their resonance.
/// Particle i is role i.
struct ProductChains {
  explicit ProductChains(const Assignments& assignments);

  Analysis card;
  Coordinates coordinates;  ///< They have only their schemas.
  std::vector<NodeFindings> findings;
};

/// The factorised assignment of a reconstruction, for the roles of a measurement.
struct LearnedAssignment {
  /// Returns an event's likeliest assignments, in no order. Their probabilities sum to 1.
  [[nodiscard]] std::vector<RankedAssignment> rank(const Assignments& assignments,
                                                   const RecoEvent& event) const;

  DecayChains chains;
  AssignmentNetwork network;
};

/// Returns the chains whose resonances have the masses that these assignments give them. `rows` are
/// those that the topology writes for the `events`.
DecayChains derive_product_chains(const Assignments& assignments, std::span<const RecoEvent> events,
                                  const EventTable& rows, std::span<const Indices> chosen);

/// Returns an assignment as the chains have it, in their canonical order.
Assignment as_leaves(const Assignments& assignments, const RecoObjects& objects,
                     const RecoEvent& event, const Indices& assignment);

}  // namespace unsmear
