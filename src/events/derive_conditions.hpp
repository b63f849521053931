#pragma once

#include "unsmear/events/coordinates.hpp"

namespace unsmear {

/// Chooses the conditions and fits their maps. `coordinates` has its sides and its chart, and gets
/// its `conditions`, `sentinels`, `sets` and `azimuth`.
void derive_conditions(const Analysis& analysis, const PairedSample& sample,
                       Coordinates& coordinates);

/// The same for Cartesian coordinates, whose conditions are only shifted and scaled.
void derive_cartesian_conditions(const Analysis& analysis, const PairedSample& sample,
                                 Coordinates& coordinates);

}  // namespace unsmear
