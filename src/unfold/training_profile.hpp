#pragma once

#include <span>

#include "unsmear/events/coordinates.hpp"
#include "unsmear/events/reco_profile.hpp"

namespace unsmear {

/// The profile that a model keeps of its training events, with a joint view that is fitted to them.
/// `conditions` has a row for each weight.
RecoProfile training_profile(const Coordinates& coordinates, std::span<const float> conditions,
                             std::span<const double> weights);

}  // namespace unsmear
