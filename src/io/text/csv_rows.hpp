#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "unsmear/io/text/text_file.hpp"

namespace arrow::csv {
class BlockParser;
}

namespace unsmear::io {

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
  char delimiter_;
  std::vector<std::string> names_;
  int width_;
  SpaceSqueezer squeezer_;
  std::string unparsed_;
  std::int64_t next_line_;
  std::unique_ptr<arrow::csv::BlockParser> block_;
  std::vector<std::int64_t> lines_;
  std::vector<bool> blank_;  ///< Whether each row of `block_` is blank.
};

}  // namespace unsmear::io
