#include <algorithm>
#include <optional>
#include <tuple>

#include "unsmear/io/event_file.hpp"
#include "unsmear/io/text/csv.hpp"

namespace unsmear::io {
namespace {

constexpr std::string_view delimiters = ",;\t|";
constexpr std::size_t max_bytes = std::size_t{1} << 20;
constexpr std::size_t max_lines = 100;

struct Line {
  std::string_view text;
  std::size_t end;  ///< The bytes of the file up to the next line.
};

std::vector<Line> first_lines(std::string_view head, bool whole_file) {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  std::vector<Line> lines;
  auto start = head.starts_with(byte_order_mark) ? byte_order_mark.size() : 0;
  while (start < head.size() && lines.size() < max_lines) {
    const auto stop = std::min(head.find_first_of("\r\n", start), head.size());
    if (!whole_file && stop + 1 >= head.size()) break;
    const auto end = std::min(stop + (head.substr(stop, 2) == "\r\n" ? 2 : 1), head.size());
    lines.push_back({head.substr(start, stop - start), end});
    start = end;
  }
  return lines;
}

/// A line that is not blank, as one delimiter splits it.
struct Row {
  std::size_t index;
  std::vector<std::string> cells;
  std::size_t numbers = 0;
  std::size_t texts = 0;
  bool is_comment = false;
};

std::vector<Row> split(std::span<const Line> lines, char delimiter) {
  std::vector<Row> rows;
  for (std::size_t i = 0; i < lines.size(); ++i) {
    auto line = lines[i].text;
    // NumPy and gnuplot write the header as a comment.
    const bool is_comment = begins_comment(line, delimiter);
    if (is_comment)
      line.remove_prefix(std::min(line.find_first_not_of('#', line.find('#')), line.size()));
    if (trim(line).empty()) continue;
    Row row{.index = i, .cells = split_line(line, delimiter), .is_comment = is_comment};
    for (const auto& text : row.cells) {
      const auto cell = parse_cell(text);
      row.numbers += cell.is_number() ? 1 : 0;
      row.texts += cell.kind == Cell::Kind::text ? 1 : 0;
    }
    if (!std::ranges::all_of(row.cells, &std::string::empty)) rows.push_back(std::move(row));
  }
  return rows;
}

/// How well a header fits the row below it; the greatest is best. First comes whether both have the
/// same number of cells: a ragged first row still shows where the header is, and is refused when it
/// is read.
using HeaderFit = std::tuple<bool, std::size_t, std::size_t>;

bool may_be_header(const Row& row, char delimiter) {
  if (row.texts == 0 || row.numbers > 0) return false;
  // With the wrong delimiter a whole line is one cell, or the right one ends each word.
  if (delimiter == ' ') {
    return std::ranges::none_of(row.cells, [](const std::string& cell) {
      return !cell.empty() && delimiters.contains(cell.back());
    });
  }
  if (row.cells.size() > 1) return true;
  const auto is_number = [](const std::string& word) { return parse_cell(word).is_number(); };
  return row.cells[0].find_first_of(delimiters) == std::string::npos &&
         !std::ranges::all_of(split_line(row.cells[0], ' '), is_number);
}

/// A row that could be the header, and what speaks against it.
struct HeaderChoice {
  CsvHeader header;
  std::optional<HeaderFit> fit;
  std::size_t values_above = 0;  ///< A line, from 1.
  bool is_second = false;        ///< The row above it could be the header too.

  [[nodiscard]] bool is_even() const { return fit && std::get<0>(*fit); }
};

CsvHeader header_of(const Row& row, std::span<const Line> lines, char delimiter) {
  return {delimiter, row.cells, lines[row.index].end, static_cast<std::int64_t>(row.index + 1)};
}

/// What lies above the header is dropped as a title, which must not happen to events.
bool holds_values(const Row& above, const Row& first, char delimiter) {
  if (above.numbers == 0 || above.is_comment) return false;
  // Between spaces, each number in a title is a cell.
  const bool is_title = delimiter == ' ' && above.cells.size() != first.cells.size();
  return above.texts == 0 || (above.numbers >= first.numbers && !is_title);
}

HeaderChoice choose_header(std::span<const Line> lines, std::string_view candidates) {
  HeaderChoice best;
  for (const char delimiter : candidates) {
    const auto rows = split(lines, delimiter);
    for (std::size_t i = 0; i + 1 < rows.size(); ++i) {
      const Row& row = rows[i];
      // Of several comments, only the last can be the header.
      std::size_t next = i + 1;
      while (!row.is_comment && rows[next].is_comment && next + 1 < rows.size()) ++next;
      const Row& below = rows[next];
      if (!may_be_header(row, delimiter) || below.is_comment ||
          (below.numbers == 0 && below.texts > 0)) {
        continue;
      }
      const HeaderFit fit(row.cells.size() == below.cells.size(), row.texts, below.numbers);
      if (fit <= best.fit) continue;
      best = {header_of(row, lines, delimiter), fit};
      best.is_second = i > 0 && row.texts > 1 && rows[i - 1].numbers == 0 &&
                       rows[i - 1].cells.size() == row.cells.size() &&
                       rows[i - 1].texts >= row.texts &&
                       (delimiter != ' ' || row.is_comment || !rows[i - 1].is_comment);
      for (const auto& above : std::span(rows).first(i)) {
        if (holds_values(above, below, delimiter)) best.values_above = above.index + 1;
      }
    }
  }
  return best;
}

/// Returns the header of a table without events: the last row, with at most comments and a title
/// above it.
std::optional<CsvHeader> lone_header(std::span<const Line> lines) {
  std::optional<CsvHeader> best;
  for (const char delimiter : std::string(delimiters) + ' ') {
    const auto rows = split(lines, delimiter);
    if (rows.empty() || !may_be_header(rows.back(), delimiter)) continue;
    const auto& last = rows.back();
    const bool is_alone = std::all_of(rows.begin(), rows.end() - 1, [&](const Row& above) {
      return above.is_comment ||
             (delimiter != ' ' && above.numbers == 0 && above.texts == 1 && last.texts > 1);
    });
    if (is_alone && (!best || (best->names.size() == 1 && last.cells.size() > 1))) {
      best = header_of(last, lines, delimiter);
    }
  }
  return best;
}

}  // namespace

CsvHeader find_header(const std::filesystem::path& path) {
  TextFile file(path);
  std::string head;
  file.append(head, max_bytes);
  if (head.contains('\0')) fail("it is not UTF-8 text; save it as \"CSV UTF-8\"");
  const auto lines = first_lines(head, head.size() < max_bytes);

  auto best = choose_header(lines, delimiters);
  // Spaces also stand inside cells, so they separate cells only where nothing else does.
  if (!best.is_even()) {
    if (auto spaced = choose_header(lines, " "); !best.fit || spaced.is_even()) {
      best = std::move(spaced);
    }
  }
  if (!best.fit) {
    if (head.size() < max_bytes && lines.size() < max_lines) {
      if (const auto header = lone_header(lines)) return *header;
    }
    fail(
        "its first {} lines hold no row of column names with a row of numbers below it, in cells "
        "separated by commas, semicolons, tabs or spaces",
        max_lines);
  }
  if (best.values_above > 0) {
    fail(
        "line {} looks like the header, but line {} above it holds values; keep one table with "
        "one header",
        best.header.line, best.values_above);
  }
  if (best.is_second) {
    fail("both line {} and the one above it look like the header; remove the row of units or notes",
         best.header.line);
  }
  return best.header;
}

}  // namespace unsmear::io
