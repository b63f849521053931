#include "unsmear/report/plot_text.hpp"

#include <algorithm>
#include <cctype>

#include "unsmear/base/identifier.hpp"
#include "unsmear/base/printable.hpp"

namespace unsmear {
namespace {

using Font = TextRun::Font;

constexpr std::size_t max_label_length = 56;

/// The Greek alphabet, in which every letter takes two bytes, and its places in the symbol font.
constexpr std::string_view greek = "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ±";
constexpr std::string_view greek_keys = "abgdezhqiklmnxprstufcywGDQLXPSFYW\xb1";

struct Notation {
  std::string_view function;
  std::string_view letters;
  std::string_view subscript;
};

constexpr Notation notations[] = {
    {"pt", "p", "T"},    {"px", "p", "x"},       {"py", "p", "y"},   {"pz", "p", "z"},
    {"p", "p", ""},      {"mass", "m", ""},      {"m", "m", ""},     {"mt", "m", "T"},
    {"energy", "E", ""}, {"e", "E", ""},         {"et", "E", "T"},   {"ht", "H", "T"},
    {"eta", "η", ""},    {"phi", "φ", ""},       {"theta", "θ", ""}, {"rapidity", "y", ""},
    {"y", "y", ""},      {"deltar", "ΔR", ""},   {"dr", "ΔR", ""},   {"deltaphi", "Δφ", ""},
    {"dphi", "Δφ", ""},  {"deltaeta", "Δη", ""}, {"deta", "Δη", ""}};

/// Ignores case and underscores, so that delta_r and deltaR are the same.
const Notation* find_notation(std::string_view word) {
  std::string key;
  for (const char c : word) {
    if (c != '_') key += static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  }
  const auto* found = std::ranges::find(notations, key, &Notation::function);
  return found == std::end(notations) ? nullptr : found;
}

void append_characters(std::vector<TextRun>& label, std::string_view characters, Font font) {
  if (label.empty() || label.back().font != font ||
      label.back().script != TextRun::Script::normal) {
    label.push_back({.font = font});
  }
  label.back().text += characters;
}

/// Appends `text`, which must be valid UTF-8.
void typeset(std::vector<TextRun>& label, std::string_view text, Font font) {
  while (!text.empty()) {
    std::size_t bytes = 1;
    while (bytes < text.size() && (text[bytes] & 0xC0) == 0x80) ++bytes;
    const auto character = text.substr(0, bytes);
    text.remove_prefix(bytes);
    if (const auto place = greek.find(character); place != std::string_view::npos) {
      label.push_back({std::string(1, greek_keys[place / 2]), Font::symbol});
    } else if (character == "…") {
      append_characters(label, "...", font);
    } else {
      // ROOT's PDF writer does not escape a backslash, and takes "@" for the end of a line.
      append_characters(label, bytes > 1 || character == "\\" || character == "@" ? "?" : character,
                        font);
    }
  }
}

}  // namespace

void PlotText::append_plain(std::string_view text) {
  typeset(runs, printable(text, max_label_length), Font::roman);
}

PlotText superscript(std::string text) {
  PlotText label;
  label.runs.push_back({std::move(text), Font::roman, TextRun::Script::super});
  return label;
}

PlotText expression_text(std::string_view expression) {
  const std::string clean = printable(expression, max_label_length);
  PlotText label;
  for (std::string_view rest = clean; !rest.empty();) {
    const bool word = is_word_character(rest.front());
    const auto token = rest.substr(0, std::ranges::find_if(rest, [&](char c) {
                                        return is_word_character(c) != word;
                                      }) - rest.begin());
    rest.remove_prefix(token.size());
    const Notation* notation = word && rest.starts_with('(') ? find_notation(token) : nullptr;
    if (notation == nullptr) {
      typeset(label.runs, token, Font::roman);
      continue;
    }
    typeset(label.runs, notation->letters, Font::italic);
    if (!notation->subscript.empty()) {
      label.runs.push_back({std::string(notation->subscript), Font::roman, TextRun::Script::sub});
    }
  }
  return label;
}

PlotText quantity_text(std::string_view name, std::string_view expression) {
  auto label = expression_text(expression);
  if (expression.size() <= 32 && label != PlotText(expression)) return label;
  return printable(name, 32);
}

PlotText with_unit(PlotText quantity, std::string_view unit) {
  if (unit.empty()) return quantity;
  return std::move(quantity) + (" [" + printable(unit, 12) + "]");
}

}  // namespace unsmear
