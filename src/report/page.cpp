#include "unsmear/report/page.hpp"

#include <inja/inja.hpp>

#include <algorithm>
#include <cmath>
#include <set>

#include "unsmear/base/format.hpp"
#include "unsmear/base/json.hpp"
#include "unsmear/base/loss_curve.hpp"
#include "unsmear/base/printable.hpp"
#include "unsmear/base/quantile.hpp"
#include "unsmear/base/text.hpp"
#include "unsmear/base/version.hpp"
#include "unsmear/report/page_templates.hpp"
#include "unsmear/report/plotter.hpp"

namespace unsmear {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_ONLY_SERIALIZE(LossPoint, step, training, validation)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_ONLY_SERIALIZE(TrainingRecord, name, losses, best_step)

namespace {

using PageData = inja::json;

// Texts are cut after this many characters.
constexpr std::size_t max_name_length = 60, max_cell_length = 100, max_caption_length = 160,
                      max_title_length = 200, max_text_length = 2000;

/// Makes every text valid UTF-8 of limited length, or null where it is empty.
void make_printable(PageData& data) {
  if (const auto* text = data.get_ptr<const std::string*>()) {
    data = text->empty() ? PageData() : PageData(printable(*text, max_text_length));
  } else if (data.is_structured()) {
    for (auto& part : data) make_printable(part);
  }
}

/// Only the constants of page_templates.hpp are ever parsed. All other text is data.
std::string fill_template(std::string_view pattern, PageData data) {
  inja::Environment environment;
  environment.set_html_autoescape(true);
  environment.set_search_included_templates_in_files(false);
  make_printable(data);
  return environment.render(pattern, data) + "\n";
}

/// Groups the failures by kind of check, with the kinds in the order of their worst failure.
PageData failures_by_kind(const std::vector<FailedCheck>& failures) {
  constexpr std::size_t max_messages = 4;
  PageData kinds;
  for (const auto& first : failures) {
    if (&*std::ranges::find(failures, first.check, &FailedCheck::check) != &first) continue;
    PageData messages;
    std::size_t count = 0;
    for (const auto& failure : failures) {
      if (failure.check == first.check && ++count <= max_messages) {
        messages.push_back(failure.message);
      }
    }
    kinds.push_back({{"name", printable(first.check, max_name_length)},
                     {"messages", messages},
                     {"more", count - messages.size()}});
  }
  return kinds;
}

/// Returns a unique name of ASCII letters, digits, "_" and "-". `taken` holds the earlier names in
/// lower case, since some file systems ignore case.
std::string file_name(std::string_view name, std::set<std::string>& taken) {
  std::string stem;
  for (const char c : name.substr(0, 100)) {
    const bool safe =
        (c >= 'A' && c <= 'Z') || (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') || c == '-';
    if (safe || !stem.ends_with('_')) stem += safe ? c : '_';
  }
  std::string suffix;
  for (int copy = 2; !taken.insert(lower_case(stem) + suffix).second; ++copy) {
    suffix = "-" + std::to_string(copy);
  }
  return stem + suffix + ".pdf";
}

std::string report_json(Json json, const ReportContext& context) {
  json["title"] = context.title;
  json["version"] = version();
  json["warnings"] = context.warnings;
  json["trainings"] = context.trainings;
  json["facts"] = Json::array();
  for (const auto& [name, value] : context.facts)
    json["facts"].push_back({{"name", name}, {"value", value}});
  return json_text(json) + "\n";
}

/// Plots a training's losses against the step. Those that are not finite are left out.
Figure loss_figure(const TrainingRecord& record) {
  using Style = PlotSeries::Style;
  const auto& [name, losses, best_step] = record;
  PlotSeries training{Style::line, Ink::blue, "Training"};
  PlotSeries validation{Style::line, Ink::red, "Validation"};
  std::vector<double> values;
  auto last_step = static_cast<double>(std::max<std::int64_t>(best_step, 1));
  const auto add = [&](PlotSeries& series, double step, double loss) {
    last_step = std::max(last_step, step);
    if (!(std::abs(loss) < 1e30)) return;
    series.add(step, loss);
    values.push_back(loss);
  };
  for (const auto& point : losses) {
    add(training, static_cast<double>(point.step), point.training);
    add(validation, static_cast<double>(point.step), point.validation);
  }
  for (auto* series : {&training, &validation}) {
    if (series->x.size() >= 3) continue;
    series->style = Style::points;
    series->errors.resize(series->x.size());
  }

  // The first losses may be huge, and would flatten the part that matters.
  if (values.empty()) values.push_back(0);
  const double low = std::ranges::min(values);
  const double high = std::min(std::ranges::max(values), low + 3 * (quantile(values, 0.9) - low));
  const double span = std::max(high - low, 1e-3 * std::max(std::abs(low), 1.0));
  const auto best = static_cast<double>(best_step);
  const PlotSeries kept{Style::dashed_line,
                        Ink::grey,
                        "Model kept",
                        {best, best},
                        {low - 0.1 * span, low + 0.5 * span}};

  Figure figure{"loss-" + name, "Loss curve", "Training: " + name};
  figure.x = {"Step", 0, 1.04 * last_step};
  figure.main = {{"Loss", low - 0.1 * span, low + 1.1 * span}, {training, validation, kept}};
  return figure;
}

}  // namespace

TableCell two_lines(TableCell cell, std::string below) {
  cell.below = std::move(below);
  return cell;
}

ReportPage::ReportPage(const ReportContext& context) : context_(context) {
  append(page_template::start, {{"title", printable(context.title, max_title_length)}});
}

void ReportPage::append(std::string_view pattern, PageData data) {
  end_plots();
  (plots_.empty() ? html_ : plots_.back().html_after) += fill_template(pattern, std::move(data));
}

void ReportPage::add_verdict(const Verdict& verdict, std::size_t invalid_weights) {
  const auto& failures = verdict.failures;
  const auto [style, word] = !failures.empty() ? std::pair("failed", "FAIL")
                             : verdict.passed  ? std::pair("passed", "PASS")
                                               : std::pair("tolerated", "NO VERDICT");
  append(page_template::verdict,
         {{"style", style},
          {"word", word},
          {"summary", verdict.summary},
          {"kinds", failures.size() > 1 ? failures_by_kind(failures) : PageData()},
          {"left_out", invalid_weights}});
}

void ReportPage::add_context() {
  auto facts = context_.facts;
  for (auto& fact : facts) fact.first = printable(fact.first, max_name_length);
  append(page_template::context, {{"warnings", context_.warnings}, {"facts", facts}});
}

void ReportPage::add_navigation(const std::vector<std::pair<std::string, std::string>>& links) {
  append(page_template::navigation, {{"links", links}});
}

void ReportPage::add_heading(std::string_view anchor, std::string_view title,
                             const Prose& explanation) {
  append(page_template::heading, {{"anchor", anchor}, {"title", title}});
  if (!explanation.spans.empty()) add_paragraph(explanation);
}

void ReportPage::add_subheading(std::string_view title, std::string_view small_print) {
  append(page_template::subheading,
         {{"title", printable(title, max_cell_length)}, {"small", small_print}});
}

void ReportPage::add_paragraph(const Prose& prose) {
  constexpr const char* styles[] = {"plain", "bold",   "italic",   "code",
                                    "link",  "failed", "tolerated"};
  PageData spans = PageData::array();
  for (const auto& [text, style] : prose.spans) {
    spans.push_back({{"text", text}, {"style", styles[style]}});
  }
  append(page_template::paragraph, {{"spans", spans}});
}

void ReportPage::add_table(const std::vector<TableRow>& rows) {
  PageData data{{"rows", PageData::array()}};
  for (const auto& row : rows) {
    PageData& cells = data["rows"].emplace_back(PageData::array());
    for (const auto& cell : row) {
      PageData& own = cells.emplace_back();
      own["tag"] = &row == &rows.front() || &cell == &row.front() ? "th" : "td";
      own["outcome"] = cell.outcome ? outcome_name(*cell.outcome) : "";
      own["text"] = printable(cell.text, max_cell_length);
      own["small"] = printable(cell.small, max_name_length);
      own["after"] = printable(cell.after, max_cell_length);
      own["below"] = printable(cell.below, max_name_length);
    }
  }
  append(page_template::table, std::move(data));
}

void ReportPage::add_checks(const Verdict& verdict, std::span<const Check> checks) {
  PageData rows = PageData::array();
  std::vector<std::pair<std::string, std::string>> reasons;
  for (const auto& check : checks) {
    const std::vector numbers{check.p_value ? formatted("{:.2g}", *check.p_value) : "",
                              check.tolerance > 0 ? check.amount(check.tolerance) : "",
                              check.excluded && check.p_value ? check.amount(*check.excluded) : ""};
    rows.push_back({{"title", printable(check.title(), max_title_length)},
                    {"outcome", outcome_name(check.outcome)},
                    {"finding", check.statement()},
                    {"numbers", numbers}});
    const std::pair reason{check.kind, check.reason};
    if (!check.reason.empty() && std::ranges::count(reasons, reason) == 0)
      reasons.push_back(reason);
  }
  append(page_template::checks, {{"p_threshold", formatted("{:.2g}", verdict.p_threshold)},
                                 {"false_alarms", formatted("{:g}", 100 * false_alarm_rate)},
                                 {"checks", rows},
                                 {"reasons", reasons}});
}

void ReportPage::add_plot(Figure figure, bool failed) {
  plots_.push_back({std::move(figure), failed});
}

void ReportPage::add_loss_plots() {
  for (const auto& training : context_.trainings) add_plot(loss_figure(training));
}

bool ReportPage::end_plots() {
  return !plots_.empty() && !std::exchange(plots_.back().ends_grid, true);
}

RenderedReport ReportPage::finish(Json json, std::string verdict, bool with_pdfs,
                                  const Monitor& monitor) && {
  append(page_template::end, {{"version", version()}});
  const Plotter plotter;
  RenderedReport report{
      std::move(html_), report_json(std::move(json), context_), {}, std::move(verdict)};
  std::set<std::string> taken;
  for (std::size_t i = 0; i < plots_.size(); ++i) {
    monitor.stop_if_cancelled();
    const auto& [figure, failed, ends_grid, html_after] = plots_[i];
    auto [svg, pdf] = plotter.draw(figure, with_pdfs);
    const std::string name = file_name(figure.name, taken);
    const PageData data{{"name", name},
                        {"caption", printable(figure.caption, max_caption_length)},
                        {"failed", failed},
                        {"starts_grid", i == 0 || plots_[i - 1].ends_grid},
                        {"ends_grid", ends_grid}};
    report.html += fill_template(page_template::figure_start, data) + svg;
    report.html += fill_template(page_template::figure_end, data) + html_after;
    if (with_pdfs) report.pdfs.push_back({name, std::move(pdf)});
    monitor.progress({.stage = "drawing",
                      .done = static_cast<std::int64_t>(i + 1),
                      .total = static_cast<std::int64_t>(plots_.size())});
  }
  return report;
}

}  // namespace unsmear
