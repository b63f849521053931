#pragma once

#include <vector>

#include "unsmear/base/monitor.hpp"
#include "unsmear/event/dataset.hpp"
#include "unsmear/measure/card/measurement.hpp"
#include "unsmear/measure/topology.hpp"

namespace unsmear {

// A measurement's simulation is a `Dataset` whose truth also holds the events that fail the
// selection. Its `parameters` are the theory's, and then the nuisance parameter if there is one.

EventSchema parameter_schema(const MeasurementSpec& spec);

/// Returns the nuisance parameter of each event, or a single 0 where the card has none.
std::vector<double> nuisances_of(const MeasurementSpec& spec, const Dataset& events);

/// Where the card's expressions apply the nuisance parameter by name, these define that name: as a
/// random number for each event, or as 0, which leaves the events as they were recorded.
MeasurementAnalysis with_drawn_nuisance(MeasurementAnalysis analysis);
MeasurementAnalysis as_recorded(MeasurementAnalysis analysis);

/// Reads the events of `analysis.data` that have their truth, until `max_selected` are selected.
/// Without a `topology`, the schemas are those that fit the events.
Dataset read_simulated(MeasurementAnalysis analysis, const Topology* topology,
                       std::size_t max_selected, const Monitor& monitor);

/// Removes the `CorruptEvents`, with a warning.
void set_corrupt_aside(Dataset& events, const Analysis& analysis, const Monitor& monitor);

/// Undoes a file's rounding: gives each truth particle its one mass, and the events no total pT.
/// Returns the masses. Throws InputError where the events are too far from that.
std::vector<double> put_on_shell(EventTable& truth);

/// Returns the selected events, in tables that match row by row. Their reco rows get keys that no
/// event of the data has.
Dataset selected_events(const Dataset& events);

}  // namespace unsmear
