#include "unsmear/xsec/report/pages.hpp"

#include <algorithm>
#include <cmath>

#include "unsmear/base/format.hpp"
#include "unsmear/base/json.hpp"
#include "unsmear/base/printable.hpp"
#include "unsmear/report/page.hpp"
#include "unsmear/xsec/report/cross_section_figures.hpp"

namespace unsmear {
namespace {

using Observable = CrossSections::Observable;

/// Plots `draw(result, panel)` for every panel of every spectrum, and marks those that failed a
/// check of `check_kind`.
template <class Draw>
void add_each(ReportPage& page, const CrossSections& result, const Draw& draw,
              const std::string& check_kind = "") {
  for (const auto& observable : result.spectra()) {
    const bool has_failed = std::ranges::any_of(result.checks, [&](const Check& check) {
      return check.outcome == CheckOutcome::failed && check.kind == check_kind &&
             check.subject == observable.name;
    });
    for (const auto& panel : observable.panels()) page.add_plot(draw(result, panel), has_failed);
  }
  page.end_plots();
}

std::vector<TableRow> values_table(const CrossSections& result) {
  std::vector<TableRow> rows{{"Bin", "Value", "Unit", "total"}};
  std::vector<BinValues> errors{errors_of(result.covariance())};
  for (const auto& source : result.sources) {
    rows[0].emplace_back(source.name);
    errors.push_back(errors_of(source.covariance));
  }
  for (const auto& observable : result.observables) {
    const auto values = observable.densities(result.values);
    for (const auto i : observable.bin_indices()) {
      rows.push_back({formatted("{}: {}", i, result.bin_name(i)),
                      formatted("{:.4g}", values[i - observable.first]),
                      observable.density_unit()});
      for (const auto& own : errors) {
        const double size = std::abs(result.values[i]);
        rows.back().emplace_back(size > 0 ? formatted("{:.2f}%", 100 * own[i] / size) : "–");
      }
    }
  }
  return rows;
}

/// Returns a row for each observable and prediction, with the absolute and the normalised test.
std::vector<TableRow> comparisons_table(const CrossSections& result) {
  std::vector<TableRow> rows{
      {"Observable", "Prediction", "χ² / dof", "p", "Normalised χ² / dof", "p"}};
  for (const auto& observable : result.observables) {
    for (const auto& prediction : result.predictions) {
      TableRow row{observable.name, prediction.name};
      for (const auto* own : {&result, result.normalised.get()}) {
        row.insert(row.end(), 2, "–");
        if (own == nullptr) continue;
        for (const auto& test : own->comparisons) {
          if (test.observable != observable.name || test.prediction != prediction.name) continue;
          row[row.size() - 2] = formatted("{:.1f} / {}", test.chi2, test.degrees_of_freedom);
          row.back() = formatted("{:.2g}", test.p_value);
        }
      }
      if (!std::isnan(prediction.values[observable.first])) rows.push_back(std::move(row));
    }
  }
  return rows;
}

void add_interpretation(ReportPage& page, const CrossSections& result) {
  if (const auto& shares = result.normalised; shares && !shares->spectra().empty()) {
    page.add_heading(
        "normalised", "Normalised spectra",
        "Each spectrum over the sum of its own bins. Uncertainties of the rate cancel.");
    add_each(page, *shares, spectrum_figure);
  }
  if (result.predictions.empty()) return;
  page.add_heading(
      "predictions", "Predictions",
      "χ² takes the total covariance and the prediction's own errors. These tests "
      "are about physics, and do not enter the verdict. A dash stands where a "
      "prediction has no cross section, or where the replicas are too few for the bins.");
  page.add_table(comparisons_table(result));
}

void add_uncertainties(ReportPage& page, const CrossSections& result) {
  page.add_heading(
      "uncertainties", "Uncertainties",
      Prose("data", Prose::italic) + " and " + Prose("simulation", Prose::italic) +
          " come from the finite size of those samples, and " + Prose("training", Prose::italic) +
          " from the method's own random choices. " + Prose("prior", Prose::italic) +
          " is what the data leave open. It is large where the detector does not resolve the bins, "
          "or where the efficiency depends on something that is not measured.");
  add_each(page, result, uncertainty_figure);
  page.add_table(values_table(result));
  page.add_plot(correlation_figure("total", result.covariance()));
  for (const auto& source : result.sources) {
    if (source.kind != CrossSections::Source::Kind::statistical) continue;
    page.add_plot(correlation_figure(source.name, source.covariance));
  }
  if (!result.coverage.empty()) page.add_plot(coverage_figure(result));
}

}  // namespace

RenderedReport render_report(const CrossSections& result, const ReportContext& context,
                             bool with_pdfs, const Monitor& monitor) {
  ReportPage page(context);
  page.add_verdict(result.verdict);
  page.add_context();
  const auto total = with_error(result.values[0], errors_of(result.covariance())[0]);
  page.add_heading(
      "result", "Cross sections",
      "The fiducial cross section is " + Prose(total + " pb", Prose::bold) +
          formatted(
              ". Of {:.6g} observed events, "
              "{:.6g} are background. In the reweighted simulation, {:.1f}% of the selected events "
              "are fakes and {:.1f}% of the fiducial ones are selected; {:.1f}% of those lie where "
              "hardly any is, and are extrapolated.",
              result.observed_events, result.background_events, 100 * result.fakes,
              100 * result.efficiency, 100 * result.extrapolated));
  add_each(page, result, spectrum_figure);
  add_interpretation(page, result);
  if (!result.sources.empty()) add_uncertainties(page, result);
  page.add_heading("checks", "Checks");
  page.add_checks(result.verdict, result.checks);

  if (!result.closures.empty()) {
    page.add_heading("closure", "Closure",
                     "The whole chain on events whose truth is known. The error bars are those of "
                     "the difference, and the test takes their full covariance.");
  }
  for (const auto& closure : result.closures) {
    add_each(
        page, result,
        [&](const CrossSections&, const Observable& own) { return closure_figure(closure, own); },
        "closure on " + closure.name);
  }
  if (!result.stresses.empty()) {
    page.add_heading(
        "stress", "Stress tests",
        "The simulation with a reweighted truth acts as data, without any fluctuation. "
        "The band is the uncertainty without systematic variations.");
    add_each(page, result, stress_figure);
  }
  if (!result.cross_checks.empty()) {
    page.add_heading("cross-checks", "Cross-checks",
                     "Other unfoldings of the same events, with a fixed number of iterations. They "
                     "stay nearer to the simulation where the detector resolves little.");
    add_each(page, result, cross_check_figure);
  }
  add_convergence(page, result.adaptation);
  add_reco_agreement(page, result.adaptation.reco, result.checks);
  return std::move(page).finish(cross_sections_json(result), result.verdict.summary, with_pdfs,
                                monitor);
}

}  // namespace unsmear
