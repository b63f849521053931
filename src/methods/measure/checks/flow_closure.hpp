#pragma once

#include <cstdint>

#include "unsmear/base/monitor.hpp"
#include "unsmear/measure/measurement_model.hpp"
#include "unsmear/unfold/checks/unfolded_sample.hpp"

namespace unsmear {

// These draw from a measurement's two flows, for a comparison with the selected simulated `events`.
// An event beyond the model's limits gets the weight 0.

/// Returns the reco events that the transfer makes of the parton events, in slices of the true
/// parameters, on which it must not depend.
UnfoldedSample transfer_closure(const MeasurementModel& model, const Dataset& events,
                                std::size_t samples, std::uint64_t seed, const Monitor& monitor);

/// Returns the parton events that the unfolding flow makes of the reco events, at their true
/// parameters. `analysis` names the observables.
UnfoldedSample unfolding_closure(const MeasurementModel& model, const MeasurementAnalysis& analysis,
                                 const Dataset& events, std::size_t samples, std::uint64_t seed);

}  // namespace unsmear
