#pragma once

#include <span>
#include <vector>

#include "unsmear/base/random.hpp"
#include "unsmear/measure/card/measurement.hpp"
#include "unsmear/measure/topology.hpp"

namespace unsmear {

/// An assignment gives each role the place of an object in the event, and has a probability.
struct RankedAssignment {
  Indices assignment;
  double probability;
};

/// The ways to assign the objects of a reco event's collections to the parton-level nodes that they
/// may measure, and the reco event as the unfolding flow sees it under each. Only the integration's
/// efficiency depends on them, not its result.
class Assignments {
 public:
  /// One object that a node takes from a collection. Those of one node and group have no order,
  /// and get rising places.
  struct Role {
    std::size_t group;
    std::size_t node;

    bool operator==(const Role&) const = default;
  };

  /// Both arguments must outlive this.
  Assignments(const MeasurementAnalysis& analysis, const Topology& topology);

  /// Returns the card and the reco schema of the unfolding flow. Each collection is split into its
  /// assigned objects and the rest, and the parameters follow as plain numbers.
  [[nodiscard]] const MeasurementAnalysis& analysis() const { return analysis_; }
  [[nodiscard]] const EventSchema& schema() const { return schema_; }
  [[nodiscard]] const Topology& topology() const { return topology_; }
  [[nodiscard]] const std::vector<Role>& roles() const { return roles_; }

  /// Returns the first so many assignments.
  [[nodiscard]] std::vector<Indices> first(const RecoEvent& event, std::size_t count) const;

  /// Draws an assignment, with a probability that falls slowly with its mismatch to the parton
  /// event.
  [[nodiscard]] Indices draw(const PartonEvent& parton, const RecoEvent& event,
                             Random random) const;

  /// Returns a row of `schema()`. `parameters` are the theory's, and then the nuisance parameter,
  /// which is 0 where it is left out.
  [[nodiscard]] std::vector<double> row(const RecoEvent& event, const Indices& assignment,
                                        std::span<const double> parameters) const;

 private:
  [[nodiscard]] std::vector<Indices> list(const RecoEvent& event, std::span<const Role> roles,
                                          std::size_t count) const;

  const Topology& topology_;
  MeasurementAnalysis analysis_;
  EventSchema schema_;
  std::vector<Role> roles_;
};

}  // namespace unsmear
