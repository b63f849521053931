#pragma once

#include <span>

#include "unsmear/measure/measurement_model.hpp"
#include "unsmear/measure/simulated_events.hpp"
#include "unsmear/measure/stages.hpp"

namespace unsmear {

/// Trains all networks of a measurement. It needs no matrix element. `background` holds selected
/// events in the signal's reco schema. The model lacks its provenance.
MeasurementModel train_measurement(MeasurementAnalysis analysis, Dataset events,
                                   const Dataset& background, FitOptions options);

/// Maximises the likelihood by expectation-maximisation, with each object's source as the hidden
/// variable. It starts from equal shares and the marginals alone, and then refines with networks.
Transfer train_transfer(const Topology& topology, std::span<const EventPair> pairs,
                        std::span<const double> weights, Stages& stages);

/// Trains the flows that draw the integration points. `partons` has all the events, and `reco` the
/// selected ones.
///
/// The best proposal is the integrand itself, which is the posterior of the learned transfer and
/// not that of the simulation. So besides the simulated pairs, the unfolding flow learns from
/// several times as many that the acceptance and the transfer generate from the parton events.
Proposal train_proposal(const Assignments& assignments, const Topology& topology,
                        const Dataset& events, std::span<const PartonEvent> partons,
                        std::vector<RecoEvent> reco, const Acceptance& acceptance,
                        const Transfer& transfer, Stages& stages);

}  // namespace unsmear
