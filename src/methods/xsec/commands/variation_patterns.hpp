#pragma once

#include "unsmear/base/json_fwd.hpp"
#include "unsmear/xsec/commands.hpp"

namespace unsmear {

/// Writes out the patterns in an `xsec` card's tables (card/patterns.hpp), by looking into the
/// files that it names. The card then means the same without those files, as `merge` needs it to.
void expand_patterns(Json& card, const XsecOptions& options);

}  // namespace unsmear
