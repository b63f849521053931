#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace unsmear {

std::string join(std::span<const std::string> words, std::string_view separator = ", ");

/// Changes the ASCII letters alone.
std::string lower_case(std::string_view text);

/// Returns the one of `known` that `name` could be a misspelling of.
std::optional<std::string> nearest(std::string_view name, std::span<const std::string> known);

/// Returns what to tell a user who wrote the unknown `name`: "did you mean 'x'?" where one of
/// `known` is near, and otherwise a list of the first few.
std::string suggest(std::string_view name, std::span<const std::string> known);

}  // namespace unsmear
