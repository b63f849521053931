#pragma once

#include "unsmear/event/dataset.hpp"

namespace unsmear {

/// Throws InputError where an object is no closer to what it `measures` in its own event than in
/// any other, as when truth and reco are shifted by a row. So it does where that holds for all
/// objects in one stretch of the events. It takes about 500 events to tell.
void check_pairing(const Analysis& analysis, const Dataset& sample);

}  // namespace unsmear
