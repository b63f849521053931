#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "unsmear/base/monitor.hpp"
#include "unsmear/report/figure.hpp"
#include "unsmear/report/report.hpp"

namespace unsmear {

/// Any bytes as text for an HTML element or a quoted attribute, cut after `limit` characters.
std::string escape_html(std::string_view text, std::size_t limit = 2000);

/// A figure on a page.
struct PagePlot {
  Figure figure;
  bool failed = false;  ///< Whether to mark it as showing a failed check.
};

/// A self-contained HTML page of text, tables and plots.
class ReportPage {
 public:
  explicit ReportPage(std::string_view title);

  /// The caller escapes any text in it.
  void add_html(std::string_view html);
  void add_plots(std::vector<PagePlot> plots);

  /// Draws the plots. The result has no JSON.
  [[nodiscard]] RenderedReport render(bool with_pdfs, const Monitor& monitor) const;

 private:
  std::vector<PagePlot> plots_;
  std::vector<std::string> html_;  ///< What comes before each plot, and after the last.
};

}  // namespace unsmear
