#pragma once

#include <optional>
#include <span>
#include <vector>

#include "unsmear/mem/assignments.hpp"
#include "unsmear/mem/mixture.hpp"

namespace unsmear {

/// What draws the integration points.
struct Proposal {
  HardFlow unfolding;  ///< q(hard | reco, parameters), under one assignment.
  /// The logit of an assignment, from the unfolding's conditions. None where there is only one.
  std::optional<Mlp> assignment;
  /// The training events' hard momenta, mostly the selected ones'. Its reco row is {0}.
  HardFlow broad;

  static Side broad_side();

  /// The unfolding's conditions. Returns the row's flags.
  std::uint8_t add_conditions(std::span<const double> row, std::vector<float>& conditions) const;

  struct Ranked {
    Indices assignment;
    double probability;
  };
  /// An event's assignments, the likeliest first.
  [[nodiscard]] std::vector<Ranked> rank(const Assignments& assignments, const Observed& event,
                                         std::span<const double> parameters) const;

  /// The same at fixed parameters, so that it depends on the event alone.
  [[nodiscard]] std::vector<Ranked> rank(const Assignments& assignments,
                                         const Observed& event) const;

  // `ranked` is the event's ranking at those fixed parameters.

  /// The conditions of the event alone: under its likeliest assignment, at the fixed parameters.
  /// Returns flags, which tell whether it lies far outside the training range.
  std::uint8_t add_event_conditions(const Assignments& assignments, const Observed& event,
                                    std::span<const Ranked> ranked,
                                    std::vector<float>& conditions) const;

  /// The density of one event's integration points: the unfolding flow under the likely
  /// assignments, at parameters spread over their ranges, and a little of the broad flow.
  [[nodiscard]] Mixture mixture(const Assignments& assignments, const Observed& event,
                                std::span<const Ranked> ranked) const;
};

}  // namespace unsmear
