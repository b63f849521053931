#pragma once

#include <filesystem>
#include <functional>
#include <span>
#include <string>

#include "unsmear/base/json_fwd.hpp"

namespace unsmear {

/// Returns the tables of an `xsec` card, checked, for `cross_section_from_json`. The files that it
/// names lie relative to the card, and those in overrides relative to the working folder. `expand`
/// writes out their patterns before the check.
Json read_cross_section_card(const std::filesystem::path& path,
                             std::span<const std::string> overrides,
                             const std::function<void(Json&)>& expand = {});

/// Returns the same tables without the names of files, which differ between machines.
Json without_files(Json tables);

}  // namespace unsmear
