#pragma once

#include <span>

#include "unsmear/mapping/coordinates.hpp"
#include "unsmear/mapping/reco_profile.hpp"

namespace unsmear {

/// Returns the profile that a model keeps of its training events, with a joint view that is fitted
/// to them. `conditions` has a row for each weight.
RecoProfile training_profile(const Coordinates& coordinates, std::span<const float> conditions,
                             std::span<const double> weights);

}  // namespace unsmear
