#pragma once

#include <format>
#include <string>
#include <string_view>

namespace unsmear {

/// std::vformat, compiled once. Inlined, it adds 60 kB of code and seconds to each file's build.
std::string vformatted(std::string_view pattern, std::format_args args);

/// Use this in place of std::format, whose patterns it takes and checks at compile time.
template <class... Args>
std::string formatted(std::format_string<Args...> pattern, Args&&... args) {
  return vformatted(pattern.get(), std::make_format_args(args...));
}

}  // namespace unsmear
