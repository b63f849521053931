#pragma once

#include "unsmear/mem/acceptance.hpp"
#include "unsmear/mem/proposal.hpp"
#include "unsmear/mem/simulated_events.hpp"
#include "unsmear/mem/transfer.hpp"

namespace unsmear {

/// The best proposal is the integrand itself, which is the posterior of the learned transfer and
/// not that of the simulation. So besides the simulated pairs, the unfolding flow learns from
/// several times as many that the acceptance and the transfer generate from the simulated hard
/// events.
///
/// `hard` has all the events, and `observed` the selected ones.
Proposal train_proposal(const Assignments& assignments, const Topology& topology,
                        const SimulatedEvents& events, std::span<const Hard> hard,
                        std::span<const Observed> observed, const Acceptance& acceptance,
                        const Transfer& transfer, Stages& stages);

}  // namespace unsmear
