#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "unsmear/base/json_fwd.hpp"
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
  void add_heading(const std::string& id, const std::string& title, const std::string& explanation);
  void add_plots(std::vector<PagePlot> plots);

  /// Draws the plots, and adds the context to the validation's `json`.
  [[nodiscard]] RenderedReport finish(Json json, const Verdict& verdict,
                                      const ReportContext& context, bool with_pdfs,
                                      const Monitor& monitor) &&;

 private:
  std::vector<PagePlot> plots_;
  std::vector<std::string> html_;  ///< What comes before each plot, and after the last.
};

}  // namespace unsmear
