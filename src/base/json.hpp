#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

#include "unsmear/base/json_fwd.hpp"

namespace unsmear {

/// Parses JSON. Throws Json::exception on bad syntax, and InputError on nesting deeper than 32
/// levels.
Json parse_json(std::string_view text);

/// Returns the JSON as text. Bytes that are not UTF-8, as in some file names, become the
/// replacement character.
std::string json_text(const Json& json, int indent = -1);

}  // namespace unsmear
