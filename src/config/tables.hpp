#pragma once

#include <filesystem>
#include <span>
#include <string>

#include "unsmear/base/card_source.hpp"
#include "unsmear/base/json_fwd.hpp"

// These functions serve all kinds of card. Overrides have the form "table.key=value", as after
// --set. Every mistake throws InputError.

namespace unsmear {

/// Reads any TOML card as JSON, in the order in which it was written, with the overrides applied.
Json read_tables(const CardSource& card, std::span<const std::string> overrides = {});

Json overridden(Json tables, std::span<const std::string> overrides);

/// Throws where the tables are plainly for another `command`, which is "train" or "simulate".
void require_card_for(std::string_view command, const Json& tables);

/// Returns a file that the card names, which lies relative to it. ":TREE" and "~/FILE" stay as they
/// are.
std::string beside_card(const std::filesystem::path& card, const std::string& file);

}  // namespace unsmear
