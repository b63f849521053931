#include "unsmear/tag/report/tagger_report.hpp"

#include "unsmear/base/format.hpp"
#include "unsmear/base/text.hpp"
#include "unsmear/report/page.hpp"
#include "unsmear/stats/json_values.hpp"
#include "unsmear/tag/checks/tagger_checks.hpp"

namespace unsmear {
namespace {

/// Returns a table's head: the columns `before`, then `each` for every spectrum.
TableRow head_of(TableRow before, const TableRow& each,
                 std::span<const ProtectedSpectrum> spectra) {
  for (const auto& spectrum : spectra) {
    for (const auto& title : each) before.push_back(two_lines(title, spectrum.name));
  }
  return before;
}

/// Returns the head of a table whose rows come from `cut_row`.
TableRow cut_head(TableRow before, const TaggerValidation& validation) {
  before.emplace_back("Outcome");
  return head_of(std::move(before), {TableCell("JSD", "random cut"), "Sculpting"},
                 validation.spectra);
}

/// Appends the rejection, the outcome and every spectrum's sculpting to a row.
TableRow cut_row(TableRow row, const CutResult& cut, CheckOutcome outcome) {
  const auto [rejection, error] = cut.rejection();
  row.push_back(rejection > 0 ? TableCell(formatted("{:.1f} ± {:.1f}", rejection, error))
                              : TableCell("", "no background passes"));
  row.emplace_back(outcome_name(outcome), "", outcome);
  for (const auto& own : cut.sculpting) {
    if (cut.events >= EfficiencyVariation::min_expected) {
      row.emplace_back(formatted("{:.4f} ± {:.4f}", own.jsd.value, own.jsd.error),
                       formatted("{:.4f}", own.chance.value));
      row.emplace_back(formatted("{:.1f}", own.ratio()));
    } else {
      row.insert(row.end(), 2, "–");
    }
  }
  return row;
}

std::vector<TableRow> results_table(const TaggerValidation& validation) {
  std::vector<TableRow> rows{cut_head(
      {"Tagger", "Method", "λ", "AUC", rejection_name(validation.efficiency)}, validation)};
  for (const auto& tagger : validation.taggers) {
    rows.push_back(cut_row(
        {tagger.name, tagger.method, tagger.lambda ? formatted("{:g}", *tagger.lambda) : "–",
         formatted("{:.4f} ± {:.4f}", tagger.auc.value, tagger.auc.error)},
        tagger.cut, tagger.outcome));
  }
  return rows;
}

std::vector<TableRow> correlations_table(const TaggerValidation& validation) {
  const auto spectra = std::span(validation.spectra).first(validation.taggers[0].dependence.size());
  std::vector<TableRow> rows{
      head_of({"Tagger"}, {"Pearson", TableCell("Distance", "shuffled")}, spectra)};
  for (const auto& tagger : validation.taggers) {
    rows.push_back({tagger.name});
    for (const auto& [pearson, distance, by_chance] : tagger.dependence) {
      rows.back().emplace_back(pearson ? formatted("{:+.4f}", *pearson) : "–");
      rows.back().emplace_back(formatted("{:.4f}", distance), formatted("{:.4f}", by_chance));
    }
  }
  return rows;
}

std::vector<TableRow> working_points_table(const TaggerValidation& validation,
                                           const TaggerResult& tagger) {
  std::vector<TableRow> rows{
      cut_head({"Working point", "Score from", "Signal efficiency", "Rejection"}, validation)};
  for (const auto& [percent, cut, outcome] : tagger.working_points) {
    rows.push_back(
        cut_row({formatted("{}", percent), formatted("{}", cut.score),
                 formatted("({:.1f} ± {:.1f})%", 100 * cut.signal.value, 100 * cut.signal.error)},
                cut, outcome));
  }
  return rows;
}

Prose rules_text(const TaggerValidation& validation) {
  return formatted(
             "Each cut keeps {:g}% of these signal events. JSD is the Jensen-Shannon divergence, "
             "in bits, between the passing and the failing background. A random cut leaves some "
             "too, and sculpting is the ratio of the two, so about 1 means that none is visible. "
             "The outcome is that of the cut's ",
             100 * validation.efficiency) +
         Prose("checks", Prose::link) + ".";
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

Json cut_json(const CutResult& cut, CheckOutcome outcome, const TaggerValidation& validation) {
  Json json;
  json["score"] = cut.score;
  json["outcome"] = outcome_name(outcome);
  json["signal_efficiency"] = json_of(cut.signal);
  json["background_efficiency"] = json_of(cut.background);
  json["rejection"] = cut.background.value > 0 ? json_of(cut.rejection()) : Json();
  for (std::size_t s = 0; s < cut.sculpting.size(); ++s) {
    const auto& own = cut.sculpting[s];
    Json& entry = json["spectra"][validation.spectra[s].name];
    entry["jsd"] = json_of(own.jsd);
    entry["random_cut"] = json_of(own.chance);
    entry["sculpting"] = own.ratio();
    entry["tolerance"] = validation.tolerance.value_or(default_jsd_tolerance);
    entry["passing"] = json_of(own.passing);
    entry["efficiency"] = json_of(own.efficiency);
  }
  return json;
}

Json tagger_json(const TaggerResult& tagger, const TaggerValidation& validation) {
  Json json = checks_json(tagger.verdict, tagger.checks);
  json["name"] = tagger.name;
  json["method"] = tagger.method;
  json["lambda"] = json_of(tagger.lambda);
  json["summary"] = tagger.verdict.summary;
  json["auc"] = json_of(tagger.auc);
  json["cut"] = cut_json(tagger.cut, tagger.outcome, validation);
  for (std::size_t s = 0; s < tagger.dependence.size(); ++s) {
    Json& entry = json["correlations"][validation.spectra[s].name];
    entry["pearson"] = json_of(tagger.dependence[s].pearson);
    entry["distance"] = tagger.dependence[s].distance;
    entry["distance_by_chance"] = tagger.dependence[s].distance_by_chance;
  }
  for (const auto& [percent, cut, outcome] : tagger.working_points) {
    json["working_points"][std::to_string(percent)] = cut_json(cut, outcome, validation);
  }
  json["roc"]["signal"] = tagger.roc_signal;
  json["roc"]["background"] = tagger.roc_background;
  return json;
}

Json validation_json(const TaggerValidation& validation) {
  Json json;
  json["verdict"]["passed"] = validation.verdict.passed;
  json["verdict"]["summary"] = validation.verdict.summary;
  json["efficiency"] = validation.efficiency;
  for (const auto& [name, expression, edges, is_close_up, signal, background, ceiling] :
       validation.spectra) {
    Json& entry = json["spectra"][name];
    entry["edges"] = edges;
    entry["signal"] = signal;
    entry["background"] = background;
    for (const auto& [rejection, jsd] : ceiling) {
      entry["random_cuts"].push_back({{"rejection", rejection}, {"jsd", json_of(jsd)}});
    }
  }
  for (const auto& tagger : validation.taggers) {
    json["taggers"].push_back(tagger_json(tagger, validation));
  }
  return json;
}

}  // namespace

RenderedReport render_report(const TaggerValidation& validation, const ReportContext& context,
                             bool with_pdfs, const Monitor& monitor) {
  const auto all = series_of(validation);
  const bool compares = !validation.is_scan && all.size() > 1;
  ReportPage page(context);
  std::vector<std::string> verdicts;
  for (const auto& tagger : validation.taggers) {
    if (!compares) break;
    Verdict named = tagger.verdict;
    verdicts.push_back(named.summary = tagger.name + ": " + named.summary);
    page.add_verdict(named);
  }
  if (!compares) page.add_verdict(validation.verdict);
  page.add_context();

  page.add_heading("results", "Rejection and sculpting", rules_text(validation));
  page.add_plot(rejection_figure(all));
  for (std::size_t s = 0; s < validation.spectra.size(); ++s) {
    page.add_plot(trade_off_figure(validation, all, s));
    // A close-up's outer bins hold nearly all of the background.
    if (!validation.spectra[s].is_close_up) page.add_plot(shape_figure(validation, all, s));
    page.add_plot(flatness_figure(validation, all, s));
  }
  if (validation.is_scan) {
    page.add_paragraph(
        "Where a plot has one curve for a method, that is its highest rejection within the "
        "tolerance, or else its least sculpting. These events chose it, so judge it on others.");
  }
  page.add_table(results_table(validation));

  page.add_heading("correlations", "Correlations",
                   "Between the score and the protected variables, in the background. Pearson's "
                   "sees only a linear trend. The distance correlation sees any dependence, and "
                   "falls to its value for shuffled scores where there is none.");
  page.add_table(correlations_table(validation));

  page.add_heading("working-points", "Working points",
                   "Cuts that the model holds, each named for the percentage of the training's "
                   "signal that it keeps. " +
                       Prose("unsmear tag MODEL FILE --working-point 50", Prose::code) +
                       " applies one; any of 1 to 99 will do.");
  for (const auto& series : all) {
    if (all.size() > 1) page.add_subheading(series.shown->name);
    page.add_table(working_points_table(validation, *series.shown));
  }
  for (const auto& series : all) {
    for (std::size_t s = 0; s < validation.spectra.size(); ++s) {
      page.add_plot(efficiency_figure(validation, *series.shown, s));
    }
  }

  page.add_heading("checks", "Checks", checks_text(validation));
  for (const auto& series : all) {
    if (all.size() > 1) page.add_subheading(series.shown->name);
    page.add_checks(series.shown->verdict, series.shown->checks);
  }

  if (!context.trainings.empty()) {
    page.add_heading(
        "training", "Training",
        "The loss of each network. Against an adversary it is the cross entropy alone.");
    page.add_loss_plots();
  }
  return std::move(page).finish(validation_json(validation),
                                compares ? join(verdicts, "\n") : validation.verdict.summary,
                                with_pdfs, monitor);
}

}  // namespace unsmear
