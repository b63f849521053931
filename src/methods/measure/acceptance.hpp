#pragma once

#include <span>
#include <vector>

#include "unsmear/measure/scaler.hpp"
#include "unsmear/measure/topology.hpp"
#include "unsmear/nn/networks.hpp"

namespace unsmear {

/// ε(partons), the probability that a parton event passes the selection.
struct Acceptance {
  Scaler scaler;
  Mlp network;  ///< It gives the logit of ε.

  [[nodiscard]] std::vector<double> of(const Topology& topology,
                                       std::span<const PartonEvent> events) const;
};

}  // namespace unsmear
