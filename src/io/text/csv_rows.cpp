#include <arrow/csv/parser.h>

#include <algorithm>
#include <limits>

#include "unsmear/io/event_file.hpp"
#include "unsmear/io/text/csv.hpp"

namespace unsmear::io {
namespace {

arrow::csv::ParseOptions options_for(char delimiter) {
  auto options = arrow::csv::ParseOptions::Defaults();
  options.delimiter = delimiter;
  // They must be counted, for messages to name the right line.
  options.ignore_empty_lines = false;
  return options;
}

void check_parsed(const arrow::Status& status) {
  if (!status.ok()) fail("{}", first_line(status.message()));
}

template <class Visit>
void visit_column(const arrow::csv::BlockParser& block, std::size_t column, Visit visit) {
  check_parsed(block.VisitColumn(
      static_cast<int>(column), [&](const std::uint8_t* data, std::uint32_t size, bool /*quoted*/) {
        visit(std::string_view(reinterpret_cast<const char*>(data), size));
        return arrow::Status::OK();
      }));
}

}  // namespace

bool begins_comment(std::string_view text, char delimiter) {
  if (delimiter != ' ') return text.starts_with("# ") || text == "#";
  text = trim(text);
  return text.starts_with('#') && !text.starts_with("#N/A");
}

void SpaceSqueezer::append(std::string_view piece, std::string& text) {
  for (const char c : piece) {
    if (!in_quotes_ && (c == ' ' || c == '\t')) {
      after_space_ = true;
      continue;
    }
    const bool ends_row = c == '\n' || c == '\r';
    if (after_space_ && in_row_ && !ends_row) text += ' ';
    text += c;
    in_quotes_ = !ends_row && in_quotes_ != (c == '"');
    in_row_ = !ends_row;
    after_space_ = false;
  }
}

std::vector<std::string> split_line(std::string_view line, char delimiter) {
  if (trim(line).empty()) return {};
  std::string squeezed;
  if (delimiter == ' ') {
    SpaceSqueezer().append(line, squeezed);
    line = squeezed;
  }
  arrow::csv::BlockParser parser(options_for(delimiter), -1, -1, 1);
  std::uint32_t used = 0;
  check_parsed(parser.ParseFinal(line, &used));
  std::vector<std::string> cells;
  for (int i = 0; i < parser.num_cols(); ++i) {
    visit_column(parser, i, [&](std::string_view cell) { cells.emplace_back(trim(cell)); });
  }
  return cells;
}

CsvRows::CsvRows(const std::filesystem::path& path, const CsvHeader& header)
    : file_(path), header_(header), next_line_(header.line + 1) {
  file_.append(unparsed_, header.bytes);
  unparsed_.clear();
}

CsvRows::~CsvRows() = default;

bool CsvRows::next_block() {
  do {
    if (unparsed_.size() > TextFile::longest_record) {
      fail("line {} never ends; a quote may be left open", next_line_);
    }
    bool more = read_more();
    while (more && unparsed_.empty()) more = read_more();
    if (unparsed_.empty()) return false;
    if (unparsed_.contains('\0')) fail("it is corrupt after line {}", next_line_ - 1);
    blank_comments(!more);
    parse(!more);
    drop_blank_rows();
  } while (lines_.empty());
  return true;
}

bool CsvRows::read_more() {
  const auto count = std::max(std::size_t{1} << 18, unparsed_.size());
  if (header_.delimiter != ' ') return file_.append(unparsed_, count);
  std::string piece;
  const bool more = file_.append(piece, count);
  squeezer_.append(piece, unparsed_);
  return more;
}

/// Turns the comments into blank lines before Arrow sees them, since a quote in one would take the
/// rows below it along.
void CsvRows::blank_comments(bool last) {
  const std::string_view text = unparsed_;
  for (auto at = text.find('#'); at != std::string_view::npos; at = text.find('#', at + 1)) {
    if (at > 0 && text[at - 1] != '\n' && text[at - 1] != '\r') continue;
    const auto end = text.find_first_of("\r\n", at);
    if (end == std::string_view::npos && !last) return;
    const auto line = text.substr(at, end - at);
    if (!begins_comment(line, header_.delimiter)) continue;
    // Joined tables repeat their header as a comment.
    const auto names = split_line(line.substr(1), header_.delimiter);
    if (names != header_.names && std::ranges::is_permutation(names, header_.names)) {
      fail("the comment '{}' is a second header, with the columns in another order", excerpt(line));
    }
    unparsed_.replace(at, line.size(), line.size(), ' ');
  }
}

void CsvRows::parse(bool last) {
  std::vector<std::int64_t> skipped;
  std::string ragged;
  auto options = options_for(header_.delimiter);
  options.invalid_row_handler = [&](const arrow::csv::InvalidRow& row) {
    if (row.text.find_first_not_of(std::string{header_.delimiter, ' ', '\t', '\r', '\n'}) ==
        std::string_view::npos) {
      skipped.push_back(row.number);
      return arrow::csv::InvalidRowResult::Skip;
    }
    ragged = formatted("line {} has {} cells, but the header has {}: '{}'", row.number,
                       row.actual_columns, row.expected_columns, excerpt(row.text));
    return arrow::csv::InvalidRowResult::Error;
  };
  block_ = std::make_unique<arrow::csv::BlockParser>(options, header_.names.size(), next_line_,
                                                     std::numeric_limits<std::int32_t>::max());
  std::string_view text = unparsed_;
  // Half of a CRLF would count as a line.
  if (!last && text.ends_with('\r')) text.remove_suffix(1);
  std::uint32_t used = 0;
  const auto status = last ? block_->ParseFinal(text, &used) : block_->Parse(text, &used);
  if (!ragged.empty()) fail("{}", ragged);
  check_parsed(status);
  if (last && used == 0) fail("line {} is incomplete", next_line_);
  unparsed_.erase(0, used);

  lines_.clear();
  for (int i = 0; i < block_->total_num_rows(); ++i, ++next_line_) {
    if (!std::ranges::binary_search(skipped, next_line_)) lines_.push_back(next_line_);
  }
}

void CsvRows::drop_blank_rows() {
  blank_.assign(lines_.size(), true);
  for (std::size_t column = 0; column < header_.names.size() && std::ranges::contains(blank_, true);
       ++column) {
    visit_column(*block_, column, [&, row = std::size_t{0}](std::string_view cell) mutable {
      if (!trim(cell).empty()) blank_[row] = false;
      ++row;
    });
  }
  std::size_t kept = 0;
  for (std::size_t row = 0; row < blank_.size(); ++row) {
    if (!blank_[row]) lines_[kept++] = lines_[row];
  }
  lines_.resize(kept);
}

std::vector<std::string_view> CsvRows::column(std::size_t index) const {
  std::vector<std::string_view> cells;
  cells.reserve(lines_.size());
  visit_column(*block_, index, [&, row = std::size_t{0}](std::string_view cell) mutable {
    if (!blank_[row++]) cells.push_back(cell);
  });
  return cells;
}

}  // namespace unsmear::io
