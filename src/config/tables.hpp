#pragma once

#include <filesystem>
#include <span>
#include <string>

#include "unsmear/base/json_fwd.hpp"

// These functions serve all kinds of card. Overrides have the form "table.key=value", as after
// --set. Every mistake throws InputError.

namespace unsmear {

/// While it lives, its `name` is a card, wherever a file may be one. With no slash in the name, the
/// files that it names lie relative to the working folder. Use cards from one thread at a time.
class MemoryCard {
 public:
  MemoryCard(std::filesystem::path name, std::string toml);
  ~MemoryCard();
  MemoryCard(const MemoryCard&) = delete;
  MemoryCard& operator=(const MemoryCard&) = delete;

 private:
  std::filesystem::path name_;
};

/// Reads any TOML card as JSON, in the order in which it was written, with the overrides applied.
Json read_tables(const std::filesystem::path& path, std::span<const std::string> overrides = {});

Json overridden(Json tables, std::span<const std::string> overrides);

/// Throws where the tables are plainly for another `command`, which is "train" or "simulate".
void require_card_for(std::string_view command, const Json& tables);

/// Returns a file that the card names, which lies relative to it. ":TREE" and "~/FILE" stay as they
/// are.
std::string beside_card(const std::filesystem::path& card, const std::string& file);

}  // namespace unsmear
