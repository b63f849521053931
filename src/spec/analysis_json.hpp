#pragma once

#include "unsmear/base/json_fwd.hpp"
#include "unsmear/spec/analysis.hpp"

namespace unsmear {

/// Reads a card's tables and checks all that needs no data: keys, types, ranges, and that names are
/// unique and refer to something. Throws InputError.
Analysis analysis_from_json(const Json& json);

/// The same tables, with every setting that has a value.
Json analysis_json(const Analysis& given);

}  // namespace unsmear
