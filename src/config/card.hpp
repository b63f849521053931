#pragma once

#include <span>
#include <string>

#include "unsmear/base/card_source.hpp"
#include "unsmear/spec/analysis.hpp"

// Overrides have the form "table.key=value", as after --set. Whatever is wrong is an InputError.

namespace unsmear {

/// Reads an analysis card. The files that it names lie relative to the card, and those in overrides
/// relative to the working folder.
Analysis read_card(const CardSource& source, std::span<const std::string> overrides = {});

/// The card keys that a method lets overrides change after the training, beside those that say how
/// events are read.
struct OpenKeys {
  /// Keys such as "tagger.jsd". A `*` stands for every entry of a table.
  std::vector<std::string> keys;
  std::string listed = "observables, slices";  ///< The refusal of any other key lists these.
};

/// Changes how a trained model reads events. What the training has fixed cannot be changed.
Analysis override_reading(const Analysis& analysis, std::span<const std::string> overrides,
                          const OpenKeys& open = {});

/// Throws the InputError for an override of what the training has fixed.
[[noreturn]] void refuse_fixed_change(const OpenKeys& open);

/// Returns the analysis as a card that `read_card` takes.
std::string card_text(const Analysis& analysis);

}  // namespace unsmear
