#pragma once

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
using PlotText = std::vector<TextRun>;

PlotText operator+(PlotText left, const PlotText& right);

/// Any bytes, shown as they are and cut to a label's length. The plot fonts hold ASCII, Greek
/// letters and ±; anything else becomes "?".
PlotText plain_text(std::string_view text);

/// An expression with its functions in a physicist's notation: pt(q2) becomes p_T(q2).
PlotText expression_text(std::string_view expression);

/// The expression where it is short and has such a function, and otherwise the name.
PlotText quantity_text(std::string_view name, std::string_view expression);

PlotText chi_squared_text();

/// Such as "m(W) [GeV]".
PlotText with_unit(PlotText quantity, std::string_view unit);

}  // namespace unsmear
