#pragma once

#include <algorithm>
#include <string_view>

namespace unsmear {

/// Returns whether `c` is an ASCII letter, a digit or `_`.
inline bool is_word_character(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_';
}

/// Returns whether `text` is one or more of those.
inline bool is_word(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, is_word_character);
}

/// Returns whether `text` is a word with no digit first.
inline bool is_identifier(std::string_view text) {
  return is_word(text) && (text[0] < '0' || text[0] > '9');
}

}  // namespace unsmear
