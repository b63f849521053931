#include <algorithm>
#include <array>

#include "unsmear/io/event_file.hpp"
#include "unsmear/io/numbers.hpp"
#include "unsmear/io/text/csv.hpp"

namespace unsmear::io {
namespace {

/// How a column uses the point, or the comma.
struct MarkUse {
  std::string example;   ///< Empty where it does not.
  bool decimal = false;  ///< Some cell shows that it does not separate thousands.
};

/// What all the cells of a column have in common.
struct Survey {
  bool numbers = false, real = false, gaps = false, negative = false, beyond_int64 = false;
  std::string text;              ///< The first cell that is not a number.
  std::array<MarkUse, 2> marks;  ///< The point and the comma.

  void add(std::string_view written, std::int64_t line) {
    const auto cell = parse_cell(written);
    const auto example = [&] { return formatted("'{}' in line {}", excerpt(written), line); };
    if (cell.kind == Cell::Kind::text) {
      if (text.empty()) text = example();
      return;
    }
    numbers = numbers || cell.is_number();
    real = real || cell.kind == Cell::Kind::real;
    gaps = gaps || cell.kind == Cell::Kind::missing;
    negative = negative || cell.value < 0;
    beyond_int64 = beyond_int64 || (cell.value > 0 && cell.integer < 0);
    if (cell.mark == 0) return;
    auto& use = marks[cell.mark == ',' ? 1 : 0];
    if (use.example.empty()) use.example = example();
    use.decimal = use.decimal || !cell.ambiguous;
  }

  [[nodiscard]] Storage storage() const {
    if (!numbers || real || (negative && beyond_int64)) return Storage::float64;
    const auto whole = beyond_int64 ? Storage::uint64 : Storage::int64;
    return gaps ? nullable(whole) : whole;
  }
};

/// Returns what a column holds that is not plainly numbers, or nothing.
std::string obstacle(const Survey& column, std::span<const Survey> all, char delimiter) {
  if (!column.text.empty()) return "text, such as " + column.text;
  const auto& [point, comma] = column.marks;
  if (!point.example.empty() && !comma.example.empty()) {
    return formatted("both {} and {}; use one decimal mark and no thousands separators",
                     point.example, comma.example);
  }
  const std::size_t mark = point.example.empty() ? 1 : 0;
  if (column.marks[mark].example.empty() || column.marks[mark].decimal) return "";

  // The other columns decide, or else the custom that semicolons go with decimal commas.
  const auto shown = [&](std::size_t which) {
    return std::ranges::any_of(
        all, [&](const Survey& other) { return other.text.empty() && other.marks[which].decimal; });
  };
  const std::size_t usual = delimiter == ';' ? 1 : 0;
  if (!shown(1 - mark) && (shown(mark) || mark == usual)) return "";
  return formatted(
      "numbers such as {}, whose mark may separate decimals or thousands; save them "
      "with no thousands separators and with more or fewer than three decimals",
      column.marks[mark].example);
}

bool is_total(std::string_view cell) {
  constexpr std::array<std::string_view, 6> words{"total", "totals", "grand total",
                                                  "sum",   "mean",   "average"};
  auto word = loose(cell);
  if (word.ends_with(':')) word.pop_back();
  return std::ranges::contains(words, word);
}

/// Reads the file twice. Only the whole of a column tells its type and its decimal mark, and a bad
/// row is then refused before any work is spent.
class CsvFile final : public EventFile {
 public:
  explicit CsvFile(const std::filesystem::path& path)
      : header_(find_header(path)), rows_(path, header_) {
    const auto surveys = survey(path);
    contents_.loose_names = true;
    for (std::size_t i = 0; i < surveys.size(); ++i) {
      const auto& name = header_.names[i];
      if (name.empty()) continue;
      const auto holds = std::ranges::count(header_.names, name) > 1
                             ? "two sets of values, as the header has that name twice"
                             : obstacle(surveys[i], surveys, header_.delimiter);
      if (!holds.empty()) {
        contents_.skipped.push_back({name, holds});
        continue;
      }
      if (!surveys[i].numbers) contents_.valueless.insert(name);
      contents_.aliases.emplace(loose(name), cells_.size());
      contents_.schema.push_back({.name = name, .storage = surveys[i].storage()});
      cells_.push_back(i);
    }
    if (contents_.schema.empty() && total_ > 0) {
      fail("it has no column of numbers; '{}' holds {}", contents_.skipped.at(0).name,
           contents_.skipped.at(0).holds);
    }
    // "PT" must not stand in for a "pt" that cannot be read.
    for (const auto& other : contents_.skipped) contents_.aliases.erase(loose(other.name));
  }

  std::size_t read(std::span<const std::size_t> columns, std::size_t most,
                   std::span<Column> into) override {
    if (used_ == rows_.lines().size()) {
      if (!rows_.next_block()) return 0;
      used_ = 0;
    }
    const auto count = std::min(most, rows_.lines().size() - used_);
    for (std::size_t i = 0; i < columns.size(); ++i) {
      const bool integers = contents_.schema[columns[i]].storage != Storage::float64;
      const auto cells = rows_.column(cells_[columns[i]]);
      for (const auto written : std::span(cells).subspan(used_, count)) {
        const auto cell = parse_cell(written);
        if (cell.kind == Cell::Kind::text) fail("it changed while it was read");
        into[i].values.push_back(cell.value);
        if (integers) into[i].integers.push_back(cell.integer);
      }
    }
    used_ += count;
    return count;
  }

 private:
  std::vector<Survey> survey(const std::filesystem::path& path) {
    std::vector<Survey> surveys(header_.names.size());
    std::optional<std::int64_t> summary_line;
    total_ = 0;
    for (CsvRows rows(path, header_); rows.next_block();) {
      const auto lines = rows.lines();
      summary_line.reset();
      for (std::size_t i = 0; i < surveys.size(); ++i) {
        const auto cells = rows.column(i);
        for (std::size_t row = 0; row < cells.size(); ++row) {
          surveys[i].add(cells[row], lines[row]);
          if (!surveys[i].text.empty() && swallows_rows(cells[row])) {
            fail("a quote in line {} is not closed", lines[row]);
          }
        }
        if (is_total(cells.back())) summary_line = lines.back();
      }
      total_ = total_.value_or(0) + std::ssize(lines);
    }
    if (summary_line) fail("line {} is a summary and not an event; remove it", *summary_line);
    return surveys;
  }

  bool swallows_rows(std::string_view cell) const {
    return cell.find_first_of("\r\n") != std::string_view::npos &&
           std::ranges::count(cell, header_.delimiter) + 1 >= std::ssize(header_.names);
  }

  CsvHeader header_;  ///< It must be declared before `rows_`, which refers to it.
  CsvRows rows_;
  std::vector<std::size_t> cells_;  ///< For each column of the schema, its place in a row.
  std::size_t used_ = 0;            ///< Rows of the present block.
};

}  // namespace

std::unique_ptr<EventFile> open_csv(const std::filesystem::path& path) {
  return std::make_unique<CsvFile>(path);
}

}  // namespace unsmear::io
