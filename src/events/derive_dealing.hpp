#pragma once

#include "unsmear/events/dealing.hpp"

namespace unsmear {

/// Finds the roles of the collections that are to be dealt; by default those that have a member to
/// spare in 1% of the events. It may reword what they measure in `analysis`, so that this holds for
/// views too. Throws InputError where the card asks for a dealing that cannot be made.
Dealing derive_dealing(Analysis& analysis, const PairedSample& sample);

}  // namespace unsmear
