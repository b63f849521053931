#pragma once

#include <span>

#include "unsmear/mem/stages.hpp"
#include "unsmear/mem/transfer.hpp"

namespace unsmear {

/// Maximum likelihood by expectation-maximisation, with each object's origin as the hidden
/// variable. It starts from equal shares and the marginals alone, and then refines with networks.
Transfer train_transfer(const Topology& topology, std::span<const Pair> pairs,
                        std::span<const double> weights, Stages& stages);

}  // namespace unsmear
