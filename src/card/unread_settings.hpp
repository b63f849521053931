#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "unsmear/spec/analysis.hpp"

namespace unsmear {

/// Throws InputError for an override of a model's card that `command` would pass over: one that
/// changes a key among `unread`, such as "observables" or "data.keep", or a definition that the
/// rest of the card does not use. `data.files` is always unread, as each command is given its
/// files. `also_read` are the command's own expressions, which may use the definitions too.
void refuse_unread_settings(std::string_view command, const Analysis& trained,
                            std::span<const std::string> overrides, std::vector<std::string> unread,
                            std::span<const std::string> also_read = {});

}  // namespace unsmear
