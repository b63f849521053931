#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "unsmear/base/real_numbers.hpp"
#include "unsmear/io/event_file.hpp"
#include "unsmear/io/text/csv.hpp"

namespace unsmear::io {
namespace {

template <class T>
bool parse_whole(std::string_view text, T& value) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc() && end == text.data() + text.size();
}

bool is_digit(char c) { return c >= '0' && c <= '9'; }

Cell parse_word(std::string_view text) {
  constexpr std::string_view typeset_minus = "\xE2\x88\x92";
  if (text.starts_with(typeset_minus)) {
    return parse_cell("-" + std::string(text.substr(typeset_minus.size())));
  }
  const auto word = loose(text);
  if (word == "true") return {.kind = Cell::Kind::integer, .value = 1, .integer = 1};
  if (word == "false") return {.kind = Cell::Kind::integer, .value = 0, .integer = 0};
  constexpr std::array<std::string_view, 5> no_value{"na", "n/a", "#n/a", "null", "none"};
  return {.kind = std::ranges::contains(no_value, word) ? Cell::Kind::missing : Cell::Kind::text};
}

}  // namespace

Cell parse_cell(std::string_view text) {
  text = trim(text);
  if (text.empty()) return {.kind = Cell::Kind::missing};
  if (text.size() > 1 && text[0] == '+' && text[1] != '-') text.remove_prefix(1);

  Cell cell{.kind = Cell::Kind::integer};
  const auto digits = text.substr(text[0] == '-' ? 1 : 0);
  const std::size_t leading = std::ranges::find_if_not(digits, is_digit) - digits.begin();
  if (leading == digits.size()) {
    if (parse_whole(text, cell.integer)) {
      cell.value = static_cast<double>(cell.integer);
      return cell;
    }
    if (std::uint64_t large = 0; parse_whole(text, large)) {
      cell.integer = static_cast<std::int64_t>(large);
      cell.value = static_cast<double>(large);
      return cell;
    }
  } else if (digits[leading] == '.' || digits[leading] == ',') {
    cell.mark = digits[leading];
    cell.ambiguous = leading >= 1 && leading <= 3 && digits[0] != '0' &&
                     digits.size() == leading + 4 &&
                     std::ranges::all_of(digits.substr(leading + 1), is_digit);
  }

  cell.kind = Cell::Kind::real;
  std::string with_point;
  if (cell.mark == ',') {
    with_point = text;
    with_point[with_point.find(',')] = '.';
  }
  const auto value = parse_real(cell.mark == ',' ? with_point : text);
  if (!value) return parse_word(text);
  if (std::isnan(*value)) return {.kind = Cell::Kind::missing};
  cell.value = *value;
  return cell;
}

}  // namespace unsmear::io
