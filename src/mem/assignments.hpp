#pragma once

#include <span>
#include <vector>

#include "unsmear/mem/topology.hpp"

namespace unsmear {

/// The ways to deal a reco event's collection members to the hard nodes that they may measure, and
/// the reco event as the unfolding flow sees it under each. Only the integration's efficiency
/// depends on them, not its result.
class Assignments {
 public:
  /// Both must outlive this.
  Assignments(const Analysis& analysis, const Topology& topology);

  /// The card and the reco side of the unfolding flow. Each collection is split into the members
  /// that are dealt out and the rest, and the parameters follow as plain numbers.
  [[nodiscard]] const Analysis& analysis() const { return analysis_; }
  [[nodiscard]] const Side& side() const { return side_; }

  /// Each lists the places of the objects that are dealt out.
  [[nodiscard]] std::vector<Indices> of(const Observed& event) const;

  [[nodiscard]] std::vector<double> row(const Observed& event, const Indices& assignment,
                                        std::span<const double> parameters, double nuisance) const;

  /// The log of a relative probability that falls slowly with the mismatch to the hard event.
  [[nodiscard]] double log_plausibility(const Hard& hard, const Observed& event,
                                        const Indices& assignment) const;

 private:
  struct Role {
    std::size_t group;
    std::size_t source;
  };

  const Topology& topology_;
  Analysis analysis_;
  Side side_;
  std::vector<Role> roles_;
};

}  // namespace unsmear
