#pragma once

#include <limits>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "unsmear/io/text/text_file.hpp"

namespace arrow::csv {
class BlockParser;
}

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

/// Where and how a file's table is written.
struct CsvHeader {
  char delimiter = ',';            ///< A space stands for any run of spaces and tabs.
  std::vector<std::string> names;  ///< One for each cell of a row; some may be empty.
  std::size_t bytes = 0;           ///< The offset of the first row below the header.
  std::int64_t line = 0;           ///< The header's line, counted from 1.
};

/// Picks the delimiter and the header row from the file's first lines, or throws.
CsvHeader find_header(const std::filesystem::path& path);

/// Returns whether a line is a comment. With a delimiter other than spaces, a space must follow the
/// #, since a cell may well be #1.
bool begins_comment(std::string_view text, char delimiter);

/// Returns the cells of one line, without quotes and outer spaces.
std::vector<std::string> split_line(std::string_view line, char delimiter);

/// Leaves one space between the cells of a table that is aligned with spaces and tabs, and none
/// around its rows. The text may come in pieces.
class SpaceSqueezer {
 public:
  void append(std::string_view piece, std::string& text);

 private:
  bool in_row_ = false, in_quotes_ = false, after_space_ = false;
};

/// The rows below a header, a block at a time. Blank rows and comments are left out, and a ragged
/// row throws.
class CsvRows {
 public:
  /// `header` must outlive this.
  CsvRows(const std::filesystem::path& path, const CsvHeader& header);
  ~CsvRows();

  /// Returns false at the end.
  bool next_block();

  /// Returns the line of each of the block's rows.
  [[nodiscard]] std::span<const std::int64_t> lines() const { return lines_; }

  /// Returns the cells of one column of the block.
  [[nodiscard]] std::vector<std::string_view> column(std::size_t index) const;

 private:
  bool read_more();
  void blank_comments(bool last);
  void parse(bool last);
  void drop_blank_rows();

  TextFile file_;
  const CsvHeader& header_;
  SpaceSqueezer squeezer_;
  std::string unparsed_;
  std::int64_t next_line_;
  std::unique_ptr<arrow::csv::BlockParser> block_;
  std::vector<std::int64_t> lines_;
  std::vector<bool> blank_;  ///< Whether each row of `block_` is blank.
};

}  // namespace unsmear::io
