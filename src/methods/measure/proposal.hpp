#pragma once

#include <optional>
#include <span>
#include <vector>

#include "unsmear/mapping/coordinates.hpp"
#include "unsmear/measure/learned_assignment.hpp"
#include "unsmear/nn/networks.hpp"

namespace unsmear {

/// A flow over parton events, in its coordinates.
struct PartonFlow {
  Coordinates coordinates;
  Flow flow;
};

/// A density over parton events to draw integration points from: flows at fixed conditions, with
/// heavy tails in their latent space, which keep the weights bounded.
class Mixture {
 public:
  Mixture() = default;
  /// Makes the density of one flow that is given nothing.
  explicit Mixture(const PartonFlow& flow) { add(flow, {}, 1); }

  /// `same_mapping` says that the row differs from the last one's only in plain numbers.
  void add(const PartonFlow& flow, std::vector<double> reco_row, double share,
           bool same_mapping = false);

  struct Points {
    std::vector<double> rows;
    /// The density is that of the whole mixture, in the measure Π d³p / 2E × δ²(Σ pT).
    std::vector<double> log_densities;
  };
  /// Leaves out draws that are no physical event. They count as points of weight 0.
  [[nodiscard]] Points draw(Random random, std::size_t count) const;

 private:
  struct Component {
    const PartonFlow* flow;
    std::vector<double> reco_row, origins;
    std::vector<float> conditions;
    bool same_mapping;
  };

  std::vector<Component> components_;
  std::vector<double> log_shares_;
};

/// The networks that draw the integration points.
struct Proposal {
  PartonFlow unfolding;  ///< q(partons | reco, parameters), under one assignment.
  /// An unconditional flow of the training's parton events, mostly the selected ones.
  PartonFlow broad;
  std::optional<LearnedAssignment> assignment;  ///< None where there is only one.
  /// Where the topology `lists_assignments`: the logit of each, from the unfolding's conditions.
  std::optional<Mlp> listed_assignment;

  /// Appends the unfolding flow's conditions, and returns the row's flags.
  std::uint8_t add_conditions(std::span<const double> row, std::vector<float>& conditions) const;

  /// Returns an event's likely assignments, the likeliest first.
  [[nodiscard]] std::vector<RankedAssignment> rank(const Assignments& assignments,
                                                   const RecoEvent& event) const;

  /// Appends the conditions of the event alone: under its likeliest assignment, at fixed
  /// parameters. Returns flags, which tell whether it lies far outside the training range.
  std::uint8_t add_event_conditions(const Assignments& assignments, const RecoEvent& event,
                                    std::span<const RankedAssignment> ranked,
                                    std::vector<float>& conditions) const;

  /// Returns the density of one event's integration points: the unfolding flow under the likely
  /// assignments, at parameters spread over their ranges, and a little of the broad flow.
  [[nodiscard]] Mixture mixture(const Assignments& assignments, const RecoEvent& event,
                                std::span<const RankedAssignment> ranked) const;
};

}  // namespace unsmear
