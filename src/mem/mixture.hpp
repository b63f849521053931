#pragma once

#include <span>
#include <vector>

#include "unsmear/events/coordinates.hpp"
#include "unsmear/runtime/networks.hpp"

namespace unsmear {

/// A flow over hard events, in its coordinates.
struct HardFlow {
  Coordinates coordinates;
  Flow flow;
};

/// A density over hard events to draw integration points from: flows at fixed conditions, with
/// heavy tails in their latent space, which keep the weights bounded.
class Mixture {
 public:
  /// `same_chart` says that the row differs from the last one's only in plain numbers.
  void add(const HardFlow& flow, std::vector<double> reco_row, double share,
           bool same_chart = false);

  struct Points {
    std::vector<double> rows;
    /// Of the whole mixture, in the measure Π d³p / 2E × δ²(Σ pT).
    std::vector<double> log_densities;
  };
  /// Leaves out draws that are no physical event. They count as points of weight 0.
  [[nodiscard]] Points draw(Random random, std::size_t count) const;

 private:
  struct Component {
    const HardFlow* flow;
    std::vector<double> reco_row, origins;
    std::vector<float> conditions;
    bool same_chart;
  };

  std::vector<Component> components_;
  std::vector<double> log_shares_;
};

}  // namespace unsmear
