#pragma once

#include <cstdint>
#include <limits>
#include <string_view>

namespace unsmear::io {

/// What one cell of a table holds.
struct Cell {
  enum class Kind { missing, integer, real, text };

  Kind kind = Kind::text;
  double value = std::numeric_limits<double>::quiet_NaN();
  std::int64_t integer = 0;  ///< Unsigned ones keep their bit pattern.
  /// The point or comma in the cell, which `value` takes for the decimal mark, or 0.
  char mark = 0;
  /// Whether that mark could also separate thousands, as in 1.234.
  bool ambiguous = false;

  [[nodiscard]] bool is_number() const { return kind == Kind::integer || kind == Kind::real; }
};

/// Reads numbers with either decimal mark and any exponent of C or Fortran, true and false, and the
/// usual words for no value.
Cell parse_cell(std::string_view text);

}  // namespace unsmear::io
