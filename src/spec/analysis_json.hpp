#pragma once

#include "unsmear/base/setting.hpp"
#include "unsmear/spec/analysis.hpp"

namespace unsmear {

/// Reads a card's tables and checks all that needs no data: keys, types, ranges, and that names are
/// unique and refer to something. The method's own tables are left for it to check. Throws
/// InputError.
Analysis analysis_from_json(const Json& json);

/// Returns the card's tables, with every setting that has a value.
Json analysis_json(const Analysis& analysis);

/// Throws InputError unless expressions can refer to this name of the `setting`.
void check_name(const std::string& name, const Setting& setting);

}  // namespace unsmear
