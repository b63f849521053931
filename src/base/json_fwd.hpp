#pragma once

#include <nlohmann/json_fwd.hpp>

namespace unsmear {

/// Keeps its keys in the order in which they were written. Headers that only name this type include
/// this file, as the whole library takes a second to parse.
using Json = nlohmann::ordered_json;

}  // namespace unsmear
