#pragma once

#include <optional>
#include <span>
#include <vector>

#include "unsmear/measure/assignments.hpp"
#include "unsmear/measure/mixture.hpp"

namespace unsmear {

/// The networks that draw the integration points.
struct Proposal {
  PartonFlow unfolding;  ///< q(partons | reco, parameters), under one assignment.
  /// The logit of an assignment, from the unfolding's conditions. None where there is only one.
  std::optional<Mlp> assignment;
  /// An unconditional flow of the training's parton events, mostly the selected ones.
  PartonFlow broad;

  /// Appends the unfolding flow's conditions, and returns the row's flags.
  std::uint8_t add_conditions(std::span<const double> row, std::vector<float>& conditions) const;

  struct Ranked {
    Indices assignment;
    double probability;
  };
  /// Returns an event's assignments, the likeliest first. Without `parameters` it takes fixed ones,
  /// so that the ranking depends on the event alone.
  [[nodiscard]] std::vector<Ranked> rank(const Assignments& assignments, const RecoEvent& event,
                                         std::span<const double> parameters = {}) const;

  // `ranked` is the event's ranking at those fixed parameters.

  /// Appends the conditions of the event alone: under its likeliest assignment, at the fixed
  /// parameters. Returns flags, which tell whether it lies far outside the training range.
  std::uint8_t add_event_conditions(const Assignments& assignments, const RecoEvent& event,
                                    std::span<const Ranked> ranked,
                                    std::vector<float>& conditions) const;

  /// Returns the density of one event's integration points: the unfolding flow under the likely
  /// assignments, at parameters spread over their ranges, and a little of the broad flow.
  [[nodiscard]] Mixture mixture(const Assignments& assignments, const RecoEvent& event,
                                std::span<const Ranked> ranked) const;
};

}  // namespace unsmear
