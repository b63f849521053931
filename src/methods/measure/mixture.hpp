#pragma once

#include <span>
#include <vector>

#include "unsmear/mapping/coordinates.hpp"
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

}  // namespace unsmear
