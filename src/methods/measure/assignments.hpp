#pragma once

#include <span>
#include <vector>

#include "unsmear/measure/card/measurement.hpp"
#include "unsmear/measure/topology.hpp"

namespace unsmear {

/// The ways to assign the objects of a reco event's collections to the parton-level nodes that they
/// may measure, and the reco event as the unfolding flow sees it under each. Only the integration's
/// efficiency depends on them, not its result.
class Assignments {
 public:
  /// Only a collection's hardest objects are assigned, and only in so many ways.
  static constexpr std::size_t max_candidates = 7, max_assignments = 720;

  /// Both arguments must outlive this.
  Assignments(const MeasurementAnalysis& analysis, const Topology& topology);

  /// Returns the card and the reco schema of the unfolding flow. Each collection is split into its
  /// assigned objects and the rest, and the parameters follow as plain numbers.
  [[nodiscard]] const MeasurementAnalysis& analysis() const { return analysis_; }
  [[nodiscard]] const EventSchema& schema() const { return schema_; }

  /// Returns the assignments, each as the places of its objects in the event.
  [[nodiscard]] std::vector<Indices> of(const RecoEvent& event) const;

  /// Returns whether `of` leaves some out, as the event has too many objects.
  [[nodiscard]] bool are_cut_short(const RecoEvent& event) const;

  /// Returns a row of `schema()`. `parameters` are the theory's, and then the nuisance parameter,
  /// which is 0 where it is left out.
  [[nodiscard]] std::vector<double> row(const RecoEvent& event, const Indices& assignment,
                                        std::span<const double> parameters) const;

  /// Returns the log of a relative probability that falls slowly with the mismatch to the parton
  /// event.
  [[nodiscard]] double log_plausibility(const PartonEvent& parton, const RecoEvent& event,
                                        const Indices& assignment) const;

 private:
  struct Role {
    std::size_t group;
    std::size_t node;
  };

  const Topology& topology_;
  MeasurementAnalysis analysis_;
  EventSchema schema_;
  std::vector<Role> roles_;
};

}  // namespace unsmear
