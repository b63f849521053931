#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "unsmear/base/json_fwd.hpp"
#include "unsmear/spec/analysis.hpp"

namespace unsmear {

/// Throws InputError for a definition that `overrides` have set in `card`, but that the rest of it
/// does not use. `also_read` are the command's own expressions, which may use the definitions too.
void refuse_unread_definitions(std::string_view command, const Json& card,
                               std::span<const std::string> overrides,
                               std::span<const std::string> also_read = {});

/// Refuses unread definitions in a model's card, and also a change to a key among `unread`, such as
/// "slices". `data.files` is always unread, as each command is given its files. Keys that only
/// describe a file are not listed, so that one set of overrides serves every command on that file.
void refuse_unread_settings(std::string_view command, const Analysis& trained,
                            std::span<const std::string> overrides, std::vector<std::string> unread,
                            std::span<const std::string> also_read = {});

}  // namespace unsmear
