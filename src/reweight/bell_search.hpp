#pragma once

#include <span>
#include <vector>

#include "unsmear/reweight/peaks.hpp"

namespace unsmear {

/// Returns the whole distribution as a bell, if its density falls towards both sides. Where it has
/// clear valleys, so is each part between them that holds none of the `narrow` peaks.
std::vector<Peak> find_bells(std::span<const double> values, std::span<const double> weights,
                             std::span<const Peak> narrow);

}  // namespace unsmear
