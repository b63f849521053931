#pragma once

#include <cstddef>
#include <optional>

#include "unsmear/base/monitor.hpp"
#include "unsmear/mem/simulated_events.hpp"
#include "unsmear/mem/topology.hpp"

// Reads the events of a measurement.

namespace unsmear {

/// Where the card's expressions apply the nuisance parameter by name, these define that name: as a
/// random number for each event, or as 0, which leaves the events as they were recorded.
Analysis with_drawn_nuisance(Analysis analysis);
Analysis as_recorded(Analysis analysis);

/// All events of `analysis.data` that have their truth, until `most` are selected. Without a
/// `topology` the sides are those that fit the events.
SimulatedEvents read_simulated(Analysis analysis, const Topology* topology, std::size_t most,
                               const Monitor& monitor);

}  // namespace unsmear
