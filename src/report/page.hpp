#pragma once

#include <concepts>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>
#include "unsmear/base/json_fwd.hpp"
#include "unsmear/base/monitor.hpp"
#include "unsmear/report/figure.hpp"
#include "unsmear/report/report.hpp"
#include "unsmear/stats/check.hpp"

namespace unsmear {

/// The text of a paragraph, in spans of one style each: `"It is " + Prose(value, Prose::bold)`.
struct Prose {
  /// A `link` leads to the section whose anchor is its text.
  enum Style { plain, bold, italic, code, link, failed, tolerated };

  Prose() = default;
  Prose(const std::convertible_to<std::string_view> auto& text, Style style = plain)
      : spans{{std::string(text), style}} {}

  friend Prose operator+(Prose left, const Prose& right) {
    left.spans.insert(left.spans.end(), right.spans.begin(), right.spans.end());
    return left;
  }

  std::vector<std::pair<std::string, Style>> spans;
};

struct TableCell {
  TableCell(const std::convertible_to<std::string_view> auto& words, std::string small_print = {},
            std::optional<CheckOutcome> colour = {})
      : text(words), small(std::move(small_print)), outcome(colour) {}

  std::string text;
  std::string small;                    ///< Small print beside the text.
  std::optional<CheckOutcome> outcome;  ///< Colours the cell.
  std::string after;                    ///< Text that follows the small print.
  std::string below;                    ///< Small print on a second line.
};

using TableRow = std::vector<TableCell>;

/// Returns the cell with a second line of small print.
TableCell two_lines(TableCell cell, std::string below);

/// A self-contained HTML page of text, tables and plots. Every text may hold any bytes: the page
/// shows it as text, in valid UTF-8 and cut to a length that suits its place.
class ReportPage {
 public:
  /// Starts with the context's title. The context must outlive the page.
  explicit ReportPage(const ReportContext& context);

  /// Adds the verdict, with the worst failures of each kind of check.
  void add_verdict(const Verdict& verdict, std::size_t invalid_weights = 0);
  /// Adds the context's warnings and facts.
  void add_context();
  /// Adds links to sections, each given by its anchor and its label.
  void add_navigation(const std::vector<std::pair<std::string, std::string>>& links);
  void add_heading(std::string_view anchor, std::string_view title, const Prose& explanation = {});
  void add_subheading(std::string_view title, std::string_view small_print = {});
  void add_paragraph(const Prose& prose);
  /// Adds a table of numbers. The first row is its head, and the first column names the rows.
  void add_table(const std::vector<TableRow>& rows);
  /// Adds the rule of the verdict, and a row for each check with the reason for its tolerance.
  void add_checks(const Verdict& verdict, std::span<const Check> checks);

  /// Adds a plot to the grid of those just before it. `failed` marks it as showing a failed check.
  void add_plot(Figure figure, bool failed = false);
  /// Adds the loss curve of each of the context's trainings.
  void add_loss_plots();
  /// Makes the next plot start a new grid. Returns false where no plot came just before.
  bool end_plots();

  /// Draws the plots, and adds the context to the validation's `json`. It draws with ROOT, whose
  /// state is global, so call it on one thread at a time. Throws Cancelled where the monitor asks.
  [[nodiscard]] RenderedReport finish(Json json, std::string verdict, bool with_pdfs,
                                      const Monitor& monitor) &&;

 private:
  struct Plot {
    Figure figure;
    bool failed = false;
    bool ends_grid = false;
    std::string html_after;  ///< Up to the next plot.
  };

  /// Fills in one of the templates.
  void append(std::string_view pattern, nlohmann::json data);

  const ReportContext& context_;
  std::string html_;  ///< Up to the first plot.
  std::vector<Plot> plots_;
};

}  // namespace unsmear
