#include "unsmear/base/printable.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "unsmear/base/format.hpp"

namespace unsmear {
namespace {

struct Character {
  char32_t code = 0xFFFD;
  std::size_t bytes = 1;
};

Character first_character(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  const auto bytes = static_cast<std::size_t>(std::countl_one(lead));
  if (bytes == 0) return {lead, 1};
  if (bytes == 1 || bytes > 4 || bytes > text.size()) return {};
  char32_t code = lead & (0x7FU >> bytes);
  for (std::size_t i = 1; i < bytes; ++i) {
    const auto next = static_cast<unsigned char>(text[i]);
    if ((next & 0xC0) != 0x80) return {};
    code = code << 6 | (next & 0x3F);
  }
  constexpr char32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
  if (code < smallest[bytes] || code > 0x10FFFF || (code >= 0xD800 && code < 0xE000)) return {};
  return {code, bytes};
}

}  // namespace

std::string printable(std::string_view text, std::size_t limit) {
  std::string result;
  for (std::size_t count = 0; !text.empty(); ++count) {
    if (count == limit) return result + "…";
    const auto [code, bytes] = first_character(text);
    if (code < 0x20 || (code >= 0x7F && code < 0xA0) || code == 0x2028 || code == 0x2029) {
      result += ' ';
    } else if (code == 0xFFFD || (code >= 0x202A && code <= 0x202E) ||
               (code >= 0x2066 && code <= 0x2069)) {
      result += "\uFFFD";
    } else {
      result += text.substr(0, bytes);
    }
    text.remove_prefix(bytes);
  }
  return result;
}

std::string with_error(double value, double error, int width) {
  const double decimals = std::max(1 - std::floor(std::log10(error)), 0.0);
  if (!(decimals <= 8)) return formatted("{:>{}.5g} ± {:.2g}", value, width, error);
  const auto digits = static_cast<int>(decimals);
  return formatted("{:>{}.{}f} ± {:.{}f}", value, width, digits, error, digits);
}

}  // namespace unsmear
