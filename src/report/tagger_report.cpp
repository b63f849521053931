#include "unsmear/report/tagger_report.hpp"

#include "unsmear/base/format.hpp"
#include "unsmear/base/json.hpp"
#include "unsmear/base/text.hpp"
#include "unsmear/report/loss_plots.hpp"
#include "unsmear/report/page.hpp"
#include "unsmear/report/tables.hpp"
#include "unsmear/report/tagger_figures.hpp"
#include "unsmear/stats/efficiency_variation.hpp"
#include "unsmear/validate/tagger_checks.hpp"

namespace unsmear {
namespace {

constexpr std::size_t longest_tagger_name = 60;

/// A table whose columns are `before`, then `each` for every spectrum.
std::string table_html(std::span<const ProtectedSpectrum> spectra,
                       const std::vector<std::string>& before, const std::vector<std::string>& each,
                       const std::string& rows) {
  std::string html;
  for (const auto& title : before) html += "<th>" + title + "</th>";
  for (const auto& spectrum : spectra) {
    for (const auto& title : each) {
      html += "<th>" + title + "<br><small>" + escape_html(spectrum.name, longest_tagger_name) +
              "</small></th>";
    }
  }
  return numbers_html(html, rows);
}

/// The rejection, the outcome, and the cells of `sculpting_titles` for every spectrum.
std::string cut_cells(const CutResult& cut, CheckOutcome outcome) {
  const auto [rejection, error] = cut.rejection();
  std::string html = rejection > 0 ? formatted("<td>{:.1f} ± {:.1f}</td>", rejection, error)
                                   : "<td><small>no background passes</small></td>";
  const bool has_events = cut.events >= EfficiencyVariation::fewest_expected;
  html += formatted("<td class=\"{0}\">{0}</td>", outcome_name(outcome));
  for (const auto& own : cut.sculpting) {
    html += has_events ? formatted("<td>{:.4f} ± {:.4f} <small>{:.4f}</small></td><td>{:.1f}</td>",
                                   own.jsd.value, own.jsd.error, own.chance.value, own.ratio())
                       : "<td>–</td><td>–</td>";
  }
  return html;
}

const std::vector<std::string> sculpting_titles{"JSD <small>random cut</small>", "Sculpting"};

std::string results_html(const TaggerValidation& validation) {
  std::string rows;
  for (const auto& tagger : validation.taggers) {
    rows += formatted("<tr><th>{}</th><td>{}</td><td>{}</td><td>{:.4f} ± {:.4f}</td>{}</tr>\n",
                      escape_html(tagger.name, longest_tagger_name), escape_html(tagger.method),
                      tagger.lambda ? formatted("{:g}", *tagger.lambda) : "–", tagger.auc.value,
                      tagger.auc.error, cut_cells(tagger.cut, tagger.outcome));
  }
  return table_html(
      validation.spectra,
      {"Tagger", "Method", "λ", "AUC", rejection_name(validation.efficiency), "Outcome"},
      sculpting_titles, rows);
}

std::string correlations_html(const TaggerValidation& validation) {
  std::string rows;
  for (const auto& tagger : validation.taggers) {
    rows += "<tr><th>" + escape_html(tagger.name, longest_tagger_name) + "</th>";
    for (const auto& [pearson, distance, by_chance] : tagger.dependence) {
      rows += formatted("<td>{}</td><td>{:.4f} <small>{:.4f}</small></td>",
                        pearson ? formatted("{:+.4f}", *pearson) : "–", distance, by_chance);
    }
    rows += "</tr>\n";
  }
  return table_html(std::span(validation.spectra).first(validation.taggers[0].dependence.size()),
                    {"Tagger"}, {"Pearson", "Distance <small>shuffled</small>"}, rows);
}

std::string working_points_html(const TaggerValidation& validation, const TaggerResult& tagger) {
  std::string rows;
  for (const auto& [percent, cut, outcome] : tagger.working_points) {
    rows += formatted("<tr><th>{}</th><td>{}</td><td>({:.1f} ± {:.1f})%</td>{}</tr>\n", percent,
                      cut.score, 100 * cut.signal.value, 100 * cut.signal.error,
                      cut_cells(cut, outcome));
  }
  return table_html(validation.spectra,
                    {"Working point", "Score from", "Signal efficiency", "Rejection", "Outcome"},
                    sculpting_titles, rows);
}

std::string rules_text(const TaggerValidation& validation) {
  return formatted(
      "Each cut keeps {:g}% of these signal events. JSD is the Jensen-Shannon divergence, in bits, "
      "between the passing and the failing background. A random cut leaves some too, and sculpting "
      "is the ratio of the two, so about 1 means that none is visible. The outcome is that of the "
      "cut's <a href=\"#checks\">checks</a>.",
      100 * validation.efficiency);
}

std::string checks_text(const TaggerValidation& validation) {
  const double jsd = validation.tolerance.value_or(default_jsd_tolerance);
  return formatted(
      "The tolerance is a JSD of {:g}, whatever the number of events. At a tight cut that is a "
      "background efficiency which varies by {:.2g}% of its mean, as a root mean square over the "
      "bins. One bin, or the region under the signal's peak, may be off by three times as much. "
      "A tagger fails where any of its cuts does.",
      jsd, 100 * variation_at(jsd, 0));
}

}  // namespace

RenderedReport render_report(const TaggerValidation& validation, const ReportContext& context,
                             bool with_pdfs, const Monitor& monitor) {
  const auto all = series_of(validation);
  const bool compares = !validation.is_scan && all.size() > 1;
  ReportPage page(context.title);
  std::vector<std::string> verdicts;
  for (const auto& tagger : validation.taggers) {
    if (!compares) break;
    Verdict named = tagger.verdict;
    verdicts.push_back(named.summary = tagger.name + ": " + named.summary);
    page.add_html(verdict_html(named));
  }
  if (!compares) page.add_html(verdict_html(validation.verdict));
  page.add_html(context_html(context));

  page.add_heading("results", "Rejection and sculpting", rules_text(validation));
  std::vector<PagePlot> plots{{rejection_figure(all)}};
  for (std::size_t s = 0; s < validation.spectra.size(); ++s) {
    plots.push_back({trade_off_figure(validation, all, s)});
    // A close-up's outer bins hold nearly all of the background.
    if (!validation.spectra[s].is_close_up) plots.push_back({shape_figure(validation, all, s)});
    plots.push_back({flatness_figure(validation, all, s)});
  }
  page.add_plots(std::exchange(plots, {}));
  if (validation.is_scan) {
    page.add_html(
        "<p>Where a plot has one curve for a method, that is its highest rejection within the "
        "tolerance, or else its least sculpting. These events chose it, so judge it on "
        "others.</p>");
  }
  page.add_html(results_html(validation));

  page.add_heading("correlations", "Correlations",
                   "Between the score and the protected variables, in the background. Pearson's "
                   "sees only a linear trend. The distance correlation sees any dependence, and "
                   "falls to its value for shuffled scores where there is none.");
  page.add_html(correlations_html(validation));

  page.add_heading("working-points", "Working points",
                   "Cuts that the model holds, each named for the percentage of the training's "
                   "signal that it keeps. <code>unsmear tag MODEL FILE --working-point 50</code> "
                   "applies one; any of 1 to 99 will do.");
  for (const auto& series : all) {
    const TaggerResult& tagger = *series.shown;
    if (all.size() > 1)
      page.add_html("<h3>" + escape_html(tagger.name, longest_tagger_name) + "</h3>");
    page.add_html(working_points_html(validation, tagger));
    for (std::size_t s = 0; s < validation.spectra.size(); ++s) {
      plots.push_back({efficiency_figure(validation, tagger, s)});
    }
  }
  page.add_plots(std::move(plots));

  page.add_heading("checks", "Checks", checks_text(validation));
  for (const auto& series : all) {
    if (all.size() > 1) {
      page.add_html("<h3>" + escape_html(series.shown->name, longest_tagger_name) + "</h3>");
    }
    page.add_html(checks_table(series.shown->verdict, series.shown->checks));
  }

  if (!context.trainings.empty()) {
    page.add_heading(
        "training", "Training",
        "The loss of each network. Against an adversary it is the cross entropy alone.");
    page.add_plots(loss_plots(context));
  }
  const Verdict verdict = compares ? Verdict{.summary = join(verdicts, "\n")} : validation.verdict;
  return std::move(page).finish(validation_json(validation), verdict, context, with_pdfs, monitor);
}

}  // namespace unsmear
