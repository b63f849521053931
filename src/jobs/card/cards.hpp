#pragma once

#include <span>
#include "unsmear/base/card_source.hpp"
#include "unsmear/spec/analysis.hpp"

namespace unsmear {

/// Returns the card with its method's own tables checked, and their defaults filled in. Throws
/// InputError, whose message starts with `where`.
Analysis checked_by_method(const Analysis& card, const std::string& where);

/// Reads and checks the card of any task that `train` takes. Throws InputError.
Analysis read_training_card(const CardSource& source, std::span<const std::string> overrides = {});

}  // namespace unsmear
