#include "unsmear/base/real_numbers.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

namespace unsmear {
namespace {

bool is_decimal_digit(char c) { return c >= '0' && c <= '9'; }
bool is_sign(char c) { return c == '+' || c == '-'; }
bool is_fortran_letter(char c) { return c == 'D' || c == 'd' || c == 'Q' || c == 'q'; }

/// Returns the length of the exponent in Fortran's spelling that begins `rest`, or 0. Columns of a
/// fixed width may run together, so the -101 of 0.1-101.5 is the next number.
std::size_t fortran_exponent(std::string_view mantissa, std::string_view rest) {
  if (rest.size() < 2 || !(is_fortran_letter(rest[0]) || is_sign(rest[0]))) return 0;
  const std::size_t letter = is_fortran_letter(rest[0]) ? 1 : 0;
  const std::size_t sign = is_sign(rest[letter]) ? 1 : 0;
  const auto tail = rest.substr(letter + sign);
  const std::size_t digits = std::ranges::find_if_not(tail, is_decimal_digit) - tail.begin();
  const std::size_t length = letter + sign + digits;
  if (digits == 0 || mantissa.find_first_not_of("+-.0123456789") != std::string_view::npos ||
      rest.substr(length).starts_with('.')) {
    return 0;
  }
  const bool is_bare =
      sign == 1 && digits == 3 && rest[1] != '0' && mantissa.find('.') != std::string_view::npos;
  return letter == 1 || is_bare ? length : 0;
}

std::string in_c_spelling(std::string_view mantissa, std::string_view exponent) {
  if (is_fortran_letter(exponent[0])) exponent.remove_prefix(1);
  return std::string(mantissa).append("E").append(exponent);
}

/// Returns the length of the number in C's spelling that begins `text`, or 0.
std::size_t read_c_number(std::string_view text, double& value) {
  const std::size_t plus = text.starts_with('+') && !text.starts_with("+-") ? 1 : 0;
  const auto [end, error] = std::from_chars(text.data() + plus, text.data() + text.size(), value);
  if (error == std::errc::invalid_argument) return 0;
  const auto number = text.substr(0, end - text.data());
  if (error == std::errc::result_out_of_range) {
    const auto letter = number.find_first_of("eE");
    if (letter == std::string_view::npos) return 0;
    value = std::copysign(number[letter + 1] == '-' ? 0 : HUGE_VAL, text[0] == '-' ? -1 : 1);
  }
  return number.size();
}

}  // namespace

std::optional<double> take_real(std::string_view& text) {
  double value = 0;
  const auto length = read_c_number(text, value);
  if (length == 0) return std::nullopt;
  const auto exponent = fortran_exponent(text.substr(0, length), text.substr(length));
  if (exponent > 0) {
    read_c_number(in_c_spelling(text.substr(0, length), text.substr(length, exponent)), value);
  }
  text.remove_prefix(length + exponent);
  return value;
}

std::optional<double> parse_real(std::string_view text) {
  const auto value = take_real(text);
  return text.empty() ? value : std::nullopt;
}

std::string with_c_exponents(std::string_view text) {
  const auto may_begin_exponent = [](char before, char c) {
    return (is_fortran_letter(c) || is_sign(c)) && (is_decimal_digit(before) || before == '.');
  };
  if (std::ranges::adjacent_find(text, may_begin_exponent) == text.end()) return std::string(text);

  constexpr std::string_view separators = " \t\r\n<>";
  std::string result;
  result.reserve(text.size());
  while (!text.empty()) {
    double value = 0;
    auto length = read_c_number(text, value);
    const auto mantissa = text.substr(0, length);
    if (const auto exponent = length == 0 ? 0 : fortran_exponent(mantissa, text.substr(length))) {
      result += in_c_spelling(mantissa, text.substr(length, exponent));
      length += exponent;
    } else {
      // What is no number is copied with the rest of its word, such as the name id='1d2'.
      if (length == 0) length = std::min(text.find_first_of(separators), text.size() - 1) + 1;
      result += text.substr(0, length);
    }
    text.remove_prefix(length);
  }
  return result;
}

}  // namespace unsmear
