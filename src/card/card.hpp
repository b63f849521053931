#pragma once

#include <filesystem>
#include <span>
#include <string>

#include "unsmear/spec/analysis.hpp"

// Overrides have the form "table.key=value", as after --set. Whatever is wrong is an InputError.

namespace unsmear {

/// An analysis card. The files that it names lie relative to the card, and those in overrides
/// relative to the working folder.
Analysis read_card(const std::filesystem::path& path, std::span<const std::string> overrides = {});

/// Changes how a trained model reads events. What the training has fixed cannot be changed.
Analysis override_reading(const Analysis& analysis, std::span<const std::string> overrides);

/// The analysis as a card that `read_card` takes.
std::string card_text(const Analysis& analysis);

}  // namespace unsmear
