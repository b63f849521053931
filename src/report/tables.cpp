#include "unsmear/report/tables.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "unsmear/base/format.hpp"

namespace unsmear {
namespace {

constexpr std::size_t longest_name = 60;
constexpr std::size_t failures_shown = 4;  ///< Of each kind.

/// A cell with a number and its details. Signs repeat what the colours say.
std::string cell(CheckOutcome outcome, const std::string& number, const std::string& details) {
  const bool failed = outcome == CheckOutcome::failed;
  const bool marked = failed || outcome == CheckOutcome::tolerated;
  return formatted("<td class=\"{}\">{}{} <small>{}</small></td>",
                   marked ? outcome_name(outcome) : "",
                   failed                                       ? "✗ "
                   : marked                                     ? "~ "
                   : outcome == CheckOutcome::not_enough_events ? "? "
                                                                : "",
                   number, details);
}

constexpr const char* empty_cell = "<td><small>not enough events</small></td>";

std::string closure_cell(const ObservableResult& result) {
  if (!result.closure) return empty_cell;
  if (result.closure->degrees_of_freedom == 0) return cell(result.closure_outcome, "exact", "");
  const auto [deviation, error] = result.closure->deviations[result.closure->worst_bin];
  return cell(result.closure_outcome, formatted("{:.2f}", result.closure->chi2_per_bin()),
              formatted("({:+.1f} ± {:.1f})%", 100 * deviation, 100 * error));
}

std::string calibration_cell(const ObservableResult& result) {
  if (!result.calibration) return empty_cell;
  const auto [distance, error] = result.calibration->distance;
  return cell(result.calibration_outcome, formatted("{:.3f}", distance),
              formatted("± {:.3f}", error));
}

std::string strays_cell(const ObservableResult& result) {
  if (!result.strays) {
    return result.calibration ? "<td><small>too few samples</small></td>" : empty_cell;
  }
  const auto text = [](const Estimate& excess) {
    return formatted("({:+.1f} ± {:.1f})%", 100 * excess.value, 100 * excess.error);
  };
  return cell(result.strays_outcome, text(result.strays->truths), text(result.strays->samples));
}

std::string coverage_cell(const ObservableResult& result) {
  if (!result.coverage) return empty_cell;
  const auto [offset, error] = result.coverage->deviation;
  return cell(result.coverage_outcome, formatted("{:.1f}%", 100 * (TruthRanks::central + offset)),
              formatted("± {:.1f}", 100 * error));
}

std::string crps_cell(const ObservableResult& result) {
  if (!result.crps) return result.calibration ? "<td><small>not defined</small></td>" : empty_cell;
  return cell(CheckOutcome::passed, formatted("{:.4g}", result.crps->value),
              formatted("± {:.2g}", result.crps->error));
}

std::string table(const Validation& validation, std::string (*cell_of)(const ObservableResult&),
                  bool with_units = false) {
  std::string html = "<th>Observable</th>";
  for (const auto& region : validation.regions) {
    const bool full = &region == &validation.regions.front();
    html += formatted("<th>{}<br><small>{} events",
                      full ? "Full phase space" : escape_html(region.name, longest_name),
                      region.events);
    if (std::abs(region.effective_events - static_cast<double>(region.events)) >= 1) {
      html += formatted(", {:.0f} effective", region.effective_events);
    }
    html += "</small></th>";
  }
  const auto head = std::exchange(html, {});
  for (std::size_t i = 0; i < validation.observables.size(); ++i) {
    const auto& info = validation.observables[i];
    html += "<tr><th>" + escape_html(info.name, longest_name);
    if (with_units && !info.unit.empty()) html += " [" + escape_html(info.unit, longest_name) + "]";
    if (info.expression != info.name) {
      html += " <small>" + escape_html(info.expression, longest_name) + "</small>";
    }
    html += "</th>";
    for (const auto& region : validation.regions) html += cell_of(region.observables[i]);
    html += "</tr>\n";
  }
  return numbers_html(head, html);
}

/// By kind of check, and the kinds in the order of their worst failure.
std::string failures_html(const std::vector<FailedCheck>& failures) {
  std::string html = "<ul>";
  for (const auto& first : failures) {
    if (&*std::ranges::find(failures, first.check, &FailedCheck::check) != &first) continue;
    std::size_t count = 0;
    for (const auto& failure : failures) {
      if (failure.check == first.check && ++count <= failures_shown) {
        html += "<li>" + escape_html(failure.message) + "</li>";
      }
    }
    if (count > failures_shown) {
      html += formatted("<li><a href=\"#checks\">{} more of {}</a></li>", count - failures_shown,
                        escape_html(first.check, longest_name));
    }
  }
  return html + "</ul>";
}

}  // namespace

std::string numbers_html(const std::string& head, const std::string& rows) {
  return R"(<div class="scroll"><table class="numbers"><thead><tr>)" + head +
         "</tr></thead><tbody>\n" + rows + "</tbody></table></div>";
}

std::string numbers_table(const std::vector<std::vector<std::string>>& rows) {
  std::string head, body;
  for (const auto& title : rows.front()) head += "<th>" + escape_html(title, 100) + "</th>";
  for (const auto& row : std::span(rows).subspan(1)) {
    body += "<tr>";
    for (const auto& text : row) {
      body +=
          formatted("<{0}>{1}</{0}>", &text == &row.front() ? "th" : "td", escape_html(text, 100));
    }
    body += "</tr>\n";
  }
  return numbers_html(head, body);
}

std::string verdict_html(const Verdict& verdict, std::size_t invalid_weights) {
  const bool failed = !verdict.failures.empty();
  std::string html = formatted("<div class=\"box {}\"><strong>{}</strong><p>{}.</p>",
                               failed           ? "failed"
                               : verdict.passed ? "passed"
                                                : "tolerated",
                               failed           ? "FAIL"
                               : verdict.passed ? "PASS"
                                                : "NO VERDICT",
                               escape_html(verdict.summary));
  if (verdict.failures.size() > 1) html += failures_html(verdict.failures);
  if (invalid_weights > 0) {
    html +=
        formatted("<p>Events left out since their weight is not finite: {}.</p>", invalid_weights);
  }
  return html + "</div>";
}

std::string checks_table(const Verdict& verdict, std::span<const Check> checks) {
  std::string html = formatted(
      R"(<p>A check <span class="failed">fails</span> where its deviation is beyond the tolerance and
significant: p &lt; {:.2g}, so that a right result fails at most {:g}% of its reports. A significant
deviation within the tolerance is <span class="tolerated">tolerated</span>. A pass excludes the
stated deviation at 95% confidence; where the events are too few for that, there is no verdict.</p>
<table><tr><th>Check</th><th>Outcome</th><th>Finding</th><th>p</th><th>Tolerance</th>
<th>Excludes</th></tr>
)",
      verdict.p_threshold, 100 * false_alarm_rate);
  std::string reasons;
  for (const auto& check : checks) {
    html += formatted(
        R"(<tr><td>{0}</td><td class="{1} word">{1}</td><td>{2}</td><td class="word">{3}</td>)"
        R"(<td class="word">{4}</td><td class="word">{5}</td></tr>)"
        "\n",
        escape_html(check.title(), 200), outcome_name(check.outcome),
        escape_html(check.statement()), check.p_value ? formatted("{:.2g}", *check.p_value) : "",
        check.tolerance > 0 ? escape_html(check.amount(check.tolerance)) : "",
        check.excluded && check.p_value ? escape_html(check.amount(*check.excluded)) : "");
    const auto reason =
        formatted("<li><b>{}:</b> {}.</li>", escape_html(check.kind), escape_html(check.reason));
    if (!check.reason.empty() && reasons.find(reason) == std::string::npos) reasons += reason;
  }
  html += "</table>";
  return reasons.empty() ? html
                         : html + "<p>The reasons for the tolerances:</p><ul>" + reasons + "</ul>";
}

void add_checks(ReportPage& page, const Verdict& verdict, std::span<const Check> checks) {
  page.add_html("<h2 id=\"checks\">Checks</h2>" + checks_table(verdict, checks));
}

std::string context_html(const ReportContext& context) {
  std::string html;
  for (const auto& warning : context.warnings) {
    html += "<div class=\"box tolerated\"><b>Warning:</b> " + escape_html(warning) + "</div>\n";
  }
  html += "<table>";
  for (const auto& [name, value] : context.facts) {
    html += "<tr><th style=\"min-width: 11em\">" + escape_html(name, longest_name) + "</th><td>" +
            escape_html(value) + "</td></tr>\n";
  }
  return html + "</table>";
}

std::string comparison_html(std::span<const Validation> models) {
  std::string head = "<th></th>", html;
  for (const auto& model : models) {
    head += "<th>" + escape_html(model.names.samples, longest_name) + "</th>";
  }
  const auto add_row = [&](const std::string& title, const auto& cell_of) {
    html += "<tr><th>" + title + "</th>";
    for (const auto& model : models) html += cell_of(model);
    html += "</tr>\n";
  };
  const auto& first = models.front();
  for (std::size_t r = 0; r < first.regions.size(); ++r) {
    add_row("Worst closure <small>" +
                (r == 0 ? "full phase space" : escape_html(first.regions[r].name, longest_name)) +
                "</small>",
            [&](const Validation& model) {
              return closure_cell(*std::ranges::max_element(
                  model.regions[r].observables, {}, [](const ObservableResult& own) {
                    return own.closure ? own.closure->chi2_per_bin() : -1;
                  }));
            });
  }
  add_row("Worst calibration", [](const Validation& model) {
    return calibration_cell(*std::ranges::max_element(
        model.regions[0].observables, {}, [](const ObservableResult& own) {
          return own.calibration ? own.calibration->distance.value : -1;
        }));
  });
  add_row("Classifier's AUC", [](const Validation& model) -> std::string {
    if (!model.classifier || !model.classifier->roc) return empty_cell;
    const auto [auc, error] = model.classifier->roc->auc;
    return cell(model.classifier->outcome, formatted("{:.3f}", auc), formatted("± {:.3f}", error));
  });
  for (const auto i : first.featured) {
    add_row("CRPS of " + escape_html(first.observables[i].name, longest_name),
            [&](const Validation& model) { return crps_cell(model.regions[0].observables[i]); });
  }
  return numbers_html(head, html);
}

std::string checks_html(const Validation& validation) {
  // These kinds have tables of their own, so the list holds only the most severe of each.
  constexpr std::array<std::string_view, 4> tabled{"closure", "calibration", "coverage", "strays"};
  std::vector<Check> listed;
  for (const auto& check : validation.checks) {
    const auto severity = [](const Check& own) {
      return std::tuple(own.outcome == CheckOutcome::failed, own.is_required, own.severity());
    };
    const auto same = std::ranges::find(listed, check.kind, &Check::kind);
    if (same == listed.end() || std::ranges::count(tabled, check.kind) == 0) {
      listed.push_back(check);
    } else if (severity(check) > severity(*same)) {
      *same = check;
    }
  }
  return formatted(
      R"({}<p>Of closure, calibration, coverage and strays, that list has the worst, and these tables have
all: <span class="failed">✗ failed</span>, <span class="tolerated">~ tolerated</span>, or ? without a
verdict.</p>
<h3>Closure</h3><p>χ² per bin of unfolded against truth, about 1 for an exact posterior, and the
largest relative deviation, in up to {} bins of equal population.</p>{}
<h3>Calibration</h3><p>The largest distance of the calibration curve from the diagonal.</p>{}
<h3>Coverage</h3><p>How often the central 68% of an event's samples hold its truth.</p>{}
<h3>Strays</h3><p>The excess of truths that lie far from all their samples, and in small type that of
samples that lie farther out than truths do.</p>{}
<h3>CRPS</h3><p>The continuous ranked probability score. It is smaller for a posterior that is
sharper and still right, so it compares models; it does not enter the verdict.</p>{})",
      checks_table(validation.verdict, listed), validation.rules.closure_bins,
      table(validation, closure_cell), table(validation, calibration_cell),
      table(validation, coverage_cell), table(validation, strays_cell),
      table(validation, crps_cell, true));
}

}  // namespace unsmear
