#pragma once

#include <optional>
#include <string>
#include <string_view>

// Real numbers in text, as C and Fortran write them. Fortran marks the exponent of a double with a
// D, as in 1.5D+00, and leaves out the letter where the exponent has three digits, as in 0.1-101.

namespace unsmear {

/// Reads the number at the start of `text` and removes it from there. It may have a plus sign, or
/// be a NaN or infinite. Beyond the range of a double it is zero or infinite.
std::optional<double> take_real(std::string_view& text);

/// Returns the number that is the whole of `text`.
std::optional<double> parse_real(std::string_view text);

/// Writes each of Fortran's exponents with an E, for libraries that would read 1.5D+02 as 1.5.
std::string with_c_exponents(std::string_view text);

}  // namespace unsmear
