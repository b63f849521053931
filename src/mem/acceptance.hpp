#pragma once

#include <span>
#include <vector>

#include "unsmear/mem/scaler.hpp"
#include "unsmear/mem/stages.hpp"
#include "unsmear/mem/topology.hpp"

namespace unsmear {

/// ε(hard), the probability that a hard event passes the selection.
struct Acceptance {
  Scaler scaler;
  Mlp network;  ///< Its logit.

  [[nodiscard]] std::vector<double> of(const Topology& topology,
                                       std::span<const Hard> events) const;
};

Acceptance train_acceptance(const Topology& topology, std::span<const Hard> events,
                            std::span<const float> selected, std::span<const double> weights,
                            Stages& stages);

}  // namespace unsmear
