#include <algorithm>
#include <tuple>

#include "unsmear/io/event_file.hpp"
#include "unsmear/io/text/csv_cell.hpp"
#include "unsmear/io/text/csv_rows.hpp"

namespace unsmear::io {
namespace {

constexpr std::string_view delimiters = ",;\t|";
constexpr std::size_t most_bytes = std::size_t{1} << 20;
constexpr std::size_t most_lines = 100;

struct Line {
  std::string_view text;
  std::size_t end;  ///< The bytes of the file up to the next line.
};

std::vector<Line> first_lines(std::string_view head, bool whole_file) {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  std::vector<Line> lines;
  auto start = head.starts_with(byte_order_mark) ? byte_order_mark.size() : 0;
  while (start < head.size() && lines.size() < most_lines) {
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
};

std::vector<Row> split(std::span<const Line> lines, char delimiter) {
  std::vector<Row> rows;
  for (std::size_t i = 0; i < lines.size(); ++i) {
    if (trim(lines[i].text).empty()) continue;
    Row row{i, split_line(lines[i].text, delimiter)};
    for (const auto& text : row.cells) {
      const auto cell = parse_cell(text);
      row.numbers += cell.is_number() ? 1 : 0;
      row.texts += cell.kind == Cell::Kind::text ? 1 : 0;
    }
    if (!std::ranges::all_of(row.cells, &std::string::empty)) rows.push_back(std::move(row));
  }
  return rows;
}

/// How well `header` fits the row below it; the greatest is best. Nothing where it cannot be one.
auto fit(const Row& header, const Row& below)
    -> std::optional<std::tuple<bool, std::size_t, std::size_t>> {
  const bool holds_values = below.numbers > 0 || below.texts == 0;
  if (header.texts == 0 || header.numbers > 0 || !holds_values) return std::nullopt;
  // With the wrong delimiter a whole line is one cell.
  if (header.cells.size() == 1 && header.cells[0].find_first_of(delimiters) != std::string::npos) {
    return std::nullopt;
  }
  // A ragged first row still shows where the header is, and is refused when it is read.
  return std::tuple(header.cells.size() == below.cells.size(), header.texts, below.numbers);
}

}  // namespace

CsvHeader find_header(const std::filesystem::path& path) {
  TextFile file(path);
  std::string head;
  file.append(head, most_bytes);
  if (head.contains('\0')) fail("it is not UTF-8 text; save it as \"CSV UTF-8\"");
  const auto lines = first_lines(head, head.size() < most_bytes);

  CsvHeader best;
  decltype(fit({}, {})) best_fit;
  std::size_t values_above = 0;  // A line, from 1.
  bool second_header = false;
  for (const char delimiter : delimiters) {
    const auto rows = split(lines, delimiter);
    for (std::size_t i = 0; i + 1 < rows.size(); ++i) {
      const auto here = fit(rows[i], rows[i + 1]);
      if (here <= best_fit) continue;
      best_fit = here;
      best = {delimiter, rows[i].cells, lines[rows[i].index].end,
              static_cast<std::int64_t>(rows[i].index + 1)};
      second_header = i > 0 && rows[i].texts > 1 && rows[i - 1].numbers == 0 &&
                      rows[i - 1].cells.size() == rows[i].cells.size() &&
                      rows[i - 1].texts >= rows[i].texts;
      // What lies above the header is dropped as a title, which must not happen to events.
      values_above = 0;
      for (const auto& above : std::span(rows).first(i)) {
        if (above.numbers >= std::max<std::size_t>(rows[i + 1].numbers, 1) ||
            (above.numbers > 0 && above.texts == 0)) {
          values_above = above.index + 1;
        }
      }
    }
  }
  if (!best_fit) {
    fail(
        "its first {} lines hold no row of column names with a row of numbers below it, in cells "
        "separated by commas, semicolons or tabs",
        most_lines);
  }
  if (values_above > 0) {
    fail(
        "line {} looks like the header, but line {} above it holds values; keep one table with "
        "one header",
        best.line, values_above);
  }
  if (second_header) {
    fail("both line {} and the one above it look like the header; remove the row of units or notes",
         best.line);
  }
  // NumPy writes its header as a comment.
  if (best.names[0].starts_with("# ")) best.names[0] = trim(best.names[0].substr(2));
  return best;
}

}  // namespace unsmear::io
