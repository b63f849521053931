#include "unsmear/report/cross_section_report.hpp"

#include <algorithm>
#include <cmath>

#include "unsmear/base/format.hpp"
#include "unsmear/base/json.hpp"
#include "unsmear/report/adaptation_sections.hpp"
#include "unsmear/report/cross_section_figures.hpp"
#include "unsmear/report/tables.hpp"
#include "unsmear/validate/printable.hpp"

namespace unsmear {
namespace {

using Observable = CrossSections::Observable;

template <class Draw>
void add_each(ReportPage& page, const CrossSections& result, const Draw& draw,
              const std::string& check_kind = "") {
  std::vector<PagePlot> plots;
  for (const auto& observable : result.spectra()) {
    const bool has_failed = std::ranges::any_of(result.checks, [&](const Check& check) {
      return check.outcome == CheckOutcome::failed && check.kind == check_kind &&
             check.subject == observable.name;
    });
    for (const auto& panel : observable.panels()) plots.push_back({draw(panel), has_failed});
  }
  page.add_plots(std::move(plots));
}

std::string values_table(const CrossSections& result) {
  std::vector<std::vector<std::string>> rows{{"Bin", "Value", "Unit", "total"}};
  std::vector<BinValues> errors{errors_of(result.covariance())};
  for (const auto& source : result.sources) {
    rows[0].push_back(source.name);
    errors.push_back(errors_of(source.covariance));
  }
  for (const auto& observable : result.observables) {
    const auto values = observable.densities(result.values);
    for (const auto i : observable.places()) {
      rows.push_back({formatted("{}: {}", i, result.bin_name(i)),
                      formatted("{:.4g}", values[i - observable.first]),
                      observable.density_unit()});
      for (const auto& own : errors) {
        const double size = std::abs(result.values[i]);
        rows.back().push_back(size > 0 ? formatted("{:.2f}%", 100 * own[i] / size) : "–");
      }
    }
  }
  return numbers_table(rows);
}

/// A row for each observable and prediction, with the absolute and the normalised test.
std::string comparisons_table(const CrossSections& result) {
  std::vector<std::vector<std::string>> rows{
      {"Observable", "Prediction", "χ² / dof", "p", "Normalised χ² / dof", "p"}};
  for (const auto& observable : result.observables) {
    for (const auto& prediction : result.predictions) {
      std::vector row{observable.name, prediction.name};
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
  return numbers_table(rows);
}

void add_interpretation(ReportPage& page, const CrossSections& result) {
  if (const auto& shares = result.normalised; shares && !shares->spectra().empty()) {
    page.add_heading(
        "normalised", "Normalised spectra",
        "Each spectrum over the sum of its own bins. Uncertainties of the rate cancel.");
    add_each(page, *shares, [&](const Observable& own) { return spectrum_figure(*shares, own); });
  }
  if (result.predictions.empty()) return;
  page.add_heading(
      "predictions", "Predictions",
      "χ² takes the total covariance and the prediction's own errors. These tests "
      "are about physics, and do not enter the verdict. A dash stands where a "
      "prediction has no cross section, or where the replicas are too few for the bins.");
  page.add_html(comparisons_table(result));
}

void add_uncertainties(ReportPage& page, const CrossSections& result) {
  page.add_heading(
      "uncertainties", "Uncertainties",
      "<i>data</i> and <i>simulation</i> come from the finite size of those samples, and "
      "<i>training</i> from the method's own random choices. <i>prior</i> is what the data leave "
      "open. It is large "
      "where the detector does not resolve the bins, or where the efficiency depends on something "
      "that is not measured.");
  add_each(page, result, [&](const Observable& own) { return uncertainty_figure(result, own); });
  page.add_html(values_table(result));
  std::vector plots{PagePlot{correlation_figure("total", result.covariance())}};
  for (const auto& source : result.sources) {
    if (source.kind != CrossSections::Source::Kind::statistical) continue;
    plots.push_back({correlation_figure(source.name, source.covariance)});
  }
  if (!result.coverage.empty()) plots.push_back({coverage_figure(result)});
  page.add_plots(std::move(plots));
}

}  // namespace

RenderedReport render_report(const CrossSections& result, const ReportContext& context,
                             bool with_pdfs, const Monitor& monitor) {
  ReportPage page(context.title);
  page.add_html(verdict_html(result.verdict) + context_html(context));
  page.add_heading(
      "result", "Cross sections",
      formatted(
          "The fiducial cross section is <b>{} pb</b>. Of {:.6g} observed events, "
          "{:.6g} are background. In the reweighted simulation, {:.1f}% of the selected events "
          "are fakes and {:.1f}% of the fiducial ones are selected; {:.1f}% of those lie where "
          "hardly any is, and are extrapolated.",
          with_error(result.values[0], errors_of(result.covariance())[0]), result.observed_events,
          result.background_events, 100 * result.fakes, 100 * result.efficiency,
          100 * result.extrapolated));
  add_each(page, result, [&](const Observable& own) { return spectrum_figure(result, own); });
  add_interpretation(page, result);
  if (!result.sources.empty()) add_uncertainties(page, result);
  add_checks(page, result.verdict, result.checks);

  if (!result.closures.empty()) {
    page.add_heading("closure", "Closure",
                     "The whole chain on events whose truth is known. The error bars are those of "
                     "the difference, and the test takes their full covariance.");
  }
  for (const auto& closure : result.closures) {
    add_each(
        page, result, [&](const Observable& own) { return closure_figure(closure, own); },
        "closure on " + closure.name);
  }
  if (!result.stresses.empty()) {
    page.add_heading(
        "stress", "Stress tests",
        "The simulation with a reweighted truth acts as data, without any fluctuation. "
        "The band is the uncertainty without systematic variations.");
    add_each(page, result, [&](const Observable& own) { return stress_figure(result, own); });
  }
  if (!result.cross_checks.empty()) {
    page.add_heading("cross-checks", "Cross-checks",
                     "Other unfoldings of the same events, with a fixed number of iterations. They "
                     "stay nearer to the simulation where the detector resolves little.");
    add_each(page, result, [&](const Observable& own) { return cross_check_figure(result, own); });
  }
  add_convergence(page, result.adaptation);
  add_reco_agreement(page, result.adaptation.reco, result.checks);
  return std::move(page).finish(cross_sections_json(result), result.verdict, context, with_pdfs,
                                monitor);
}

}  // namespace unsmear
