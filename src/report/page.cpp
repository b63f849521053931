#include "unsmear/report/page.hpp"

#include <set>

#include "unsmear/base/json.hpp"
#include "unsmear/base/text.hpp"
#include "unsmear/base/version.hpp"
#include "unsmear/report/plotter.hpp"
#include "unsmear/validate/printable.hpp"

namespace unsmear {
namespace {

constexpr std::string_view head = R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
body { font: 15px/1.5 Helvetica, Arial, sans-serif; color: #1c1c1c; background: #fff;
       max-width: 1440px; margin: 0 auto; padding: 16px 28px 48px; overflow-wrap: anywhere; }
h1 { font-size: 26px; margin: 12px 0; }
h2 { font-size: 20px; margin: 40px 0 8px; border-bottom: 1px solid #ccc; }
h3 { font-size: 16px; margin: 24px 0 4px; }
p { max-width: 62em; margin: 8px 0; }
a { color: #0b5c94; text-decoration: none; }
nav a { margin-right: 18px; white-space: nowrap; }
small, figcaption { color: #5c5c5c; font-size: 12px; font-weight: normal; }
.box { border-left: 6px solid; padding: 10px 18px; margin: 14px 0; }
.box p { max-width: none; }
.box ul { margin: 6px 0; padding-left: 20px; }
.box strong { font-size: 22px; }
.passed { background: #e8f5ec; border-left-color: #1e7d45; }
.failed { background: #fbe3e0; border-left-color: #b3261e; }
.tolerated { background: #fff4d6; border-left-color: #c98a00; }
.scroll { overflow-x: auto; }
table { border-collapse: collapse; margin: 10px 0; font-size: 14px; }
th, td { padding: 3px 10px; text-align: left; vertical-align: baseline; }
.numbers { border: solid #333; border-width: 2px 0; font-variant-numeric: tabular-nums; }
.numbers thead { border-bottom: 1px solid #333; }
.numbers td, .numbers thead th + th { text-align: right; }
.numbers td { white-space: nowrap; }
.numbers th { min-width: 7em; max-width: 16em; }
.numbers tbody th { font-weight: normal; }
td.word { white-space: nowrap; }
td.failed { font-weight: bold; }
.plots { display: grid; grid-template-columns: repeat(4, 1fr); gap: 16px 12px; margin: 12px 0; }
@media (max-width: 1100px), print { .plots { grid-template-columns: repeat(2, 1fr); } }
@media (max-width: 560px) { .plots { grid-template-columns: 1fr; } }
figure { margin: 0; min-width: 0; break-inside: avoid; }
figcaption { text-align: center; }
figcaption.failed { color: #8c1d18; font-weight: bold; }
svg { display: block; width: 100%; }
svg rect { shape-rendering: crispEdges; }
</style>
)";

/// Of ASCII letters, digits, "_" and "-". `taken` holds the earlier names in lower case, since
/// some file systems ignore case.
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
  json["facts"] = json["trainings"] = Json::array();
  for (const auto& [name, value] : context.facts)
    json["facts"].push_back({{"name", name}, {"value", value}});
  for (const auto& [name, curve, best_step] : context.trainings) {
    Json losses = Json::array();
    for (const auto& [step, training, validation] : curve) {
      losses.push_back({{"step", step}, {"training", training}, {"validation", validation}});
    }
    json["trainings"].push_back({{"name", name}, {"losses", losses}, {"best_step", best_step}});
  }
  return json_text(json) + "\n";
}

}  // namespace

std::string escape_html(std::string_view text, std::size_t limit) {
  std::string html;
  for (const char c : printable(text, limit)) {
    if (std::string_view("<>&\"'").find(c) != std::string_view::npos) {
      html += "&#" + std::to_string(c) + ";";
    } else {
      html += c;
    }
  }
  return html;
}

ReportPage::ReportPage(std::string_view title) : html_{std::string(head)} {
  const std::string text = escape_html(title, 200);
  add_html("<title>" + text + "</title></head><body>\n<h1>" + text + "</h1>");
}

void ReportPage::add_html(std::string_view html) { html_.back().append(html).append("\n"); }

void ReportPage::add_plots(std::vector<PagePlot> plots) {
  add_html("<div class=\"plots\">");
  for (auto& plot : plots) {
    plots_.push_back(std::move(plot));
    html_.emplace_back();
  }
  add_html("</div>");
}

void ReportPage::add_heading(const std::string& id, const std::string& title,
                             const std::string& explanation) {
  add_html("<h2 id=\"" + id + "\">" + title + "</h2><p>" + explanation + "</p>");
}

RenderedReport ReportPage::finish(Json json, const Verdict& verdict, const ReportContext& context,
                                  bool with_pdfs, const Monitor& monitor) && {
  add_html(std::string("<p><small>unsmear ") + version() + "</small></p>");
  const Plotter plotter;
  RenderedReport report{html_.front(), report_json(std::move(json), context), {}, verdict.summary};
  std::set<std::string> taken;
  for (std::size_t i = 0; i < plots_.size(); ++i) {
    monitor.stop_if_cancelled();
    const auto& [figure, failed] = plots_[i];
    auto [svg, pdf] = plotter.draw(figure, with_pdfs);
    const std::string name = file_name(figure.name, taken);
    report.html += "<figure id=\"" + name + "\">" + svg;
    report.html += failed ? "<figcaption class=\"failed\">Failed: " : "<figcaption>";
    report.html += escape_html(figure.caption, 160) + "</figcaption></figure>\n" + html_[i + 1];
    if (with_pdfs) report.pdfs.push_back({name, std::move(pdf)});
    monitor.progress({.stage = "drawing",
                      .done = static_cast<std::int64_t>(i + 1),
                      .total = static_cast<std::int64_t>(plots_.size())});
  }
  report.html += "</body></html>\n";
  return report;
}

}  // namespace unsmear
