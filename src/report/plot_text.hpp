#pragma once

#include <concepts>
#include <string>
#include <string_view>
#include <vector>

namespace unsmear {

/// Characters that share a font and a baseline.
struct TextRun {
  enum class Font { roman, italic, symbol };
  enum class Script { normal, sub, super };

  std::string text;  ///< ASCII. In the symbol font one letter, such as "h" for η.
  Font font = Font::roman;
  Script script = Script::normal;

  bool operator==(const TextRun&) const = default;
};

/// A label in a plot. It is already typeset, so that no markup language ever sees a user's text.
struct PlotText {
  PlotText() = default;
  /// Shows any bytes as they are, cut to a label's length. The plot fonts hold ASCII, Greek letters
  /// and ±; anything else becomes "?".
  PlotText(const std::convertible_to<std::string_view> auto& text) { append_plain(text); }

  [[nodiscard]] bool empty() const { return runs.empty(); }
  bool operator==(const PlotText&) const = default;

  friend PlotText operator+(PlotText left, const PlotText& right) {
    left.runs.insert(left.runs.end(), right.runs.begin(), right.runs.end());
    return left;
  }

  std::vector<TextRun> runs;

 private:
  void append_plain(std::string_view text);
};

/// Returns ASCII text as an exponent.
PlotText superscript(std::string text);

/// Returns an expression with its functions in a physicist's notation: pt(q2) becomes p_T(q2).
PlotText expression_text(std::string_view expression);

/// Returns the expression where it is short and has such a function, and otherwise the name.
PlotText quantity_text(std::string_view name, std::string_view expression);

/// Returns a label such as "m(W) [GeV]".
PlotText with_unit(PlotText quantity, std::string_view unit);

}  // namespace unsmear
