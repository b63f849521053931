#pragma once

#include <format>
#include <string>
#include <string_view>

namespace unsmear {

/// Calls std::vformat, which is so compiled once. Inlined, it adds 60 kB of code and seconds to
/// each file's build.
std::string vformatted(std::string_view pattern, std::format_args args);

/// Returns what std::format would, and checks the pattern at compile time as that does.
template <class... Args>
std::string formatted(std::format_string<Args...> pattern, Args&&... args) {
  return vformatted(pattern.get(), std::make_format_args(args...));
}

}  // namespace unsmear
