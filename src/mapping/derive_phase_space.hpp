#pragma once

#include "unsmear/event/dataset.hpp"
#include "unsmear/mapping/phase_space.hpp"

namespace unsmear {

/// Chooses coordinates for the card's process. The sample shows which masses are fixed, whether pT
/// is conserved, which particles are identical and how well each is measured.
PhaseSpaceMapping derive_phase_space(const Analysis& analysis, const Dataset& sample);

/// Returns the card's ranges and cuts alone: a mapping that can say what it `admits`, and nothing
/// else.
PhaseSpaceMapping phase_space_limits(const Analysis& analysis, const EventSchema& sampled,
                                     const EventSchema& given);

}  // namespace unsmear
