#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace unsmear {

/// Returns any bytes as one line of valid UTF-8. Control characters become spaces, and invalid
/// bytes and marks that reverse the text's direction become U+FFFD. An ellipsis follows `limit`
/// characters.
std::string printable(std::string_view text, std::size_t limit);

/// Returns a text such as "0.2510 ± 0.0030", with two digits of the error. The value is padded to
/// `width`.
std::string with_error(double value, double error, int width = 0);

}  // namespace unsmear
