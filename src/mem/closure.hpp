#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "unsmear/mem/measurement_model.hpp"
#include "unsmear/mem/simulated_events.hpp"
#include "unsmear/validate/unfolded_sample.hpp"

// Draws from a measurement's two flows, to be compared with the selected simulated events. Those
// beyond the model's limits get the weight 0.

namespace unsmear {

/// Reco events that the transfer makes of the hard events, in slices of the true parameters, on
/// which it must not depend.
UnfoldedSample transfer_closure(const MeasurementModel& model, const SimulatedEvents& events,
                                std::size_t samples, std::uint64_t seed, const Monitor& monitor);

struct UnfoldedRows {
  std::vector<double> reco;     ///< Each event under its likeliest assignment.
  std::vector<double> samples;  ///< `samples` truth rows for each.
  /// One truth row for each event from each sampled network, with the same random numbers.
  std::vector<std::vector<double>> networks;
};

/// Hard events that the unfolding flow makes of the reco events, at their true parameters.
UnfoldedRows unfolding_closure(const MeasurementModel& model, const Assignments& assignments,
                               const SimulatedEvents& events, std::size_t samples,
                               std::uint64_t seed);

}  // namespace unsmear
