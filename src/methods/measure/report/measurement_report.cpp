#include "unsmear/measure/report/measurement_report.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "unsmear/base/format.hpp"
#include "unsmear/base/json.hpp"
#include "unsmear/base/quantile.hpp"
#include "unsmear/report/page.hpp"
#include "unsmear/stats/json_values.hpp"
#include "unsmear/unfold/report/unfolding_figures.hpp"

namespace unsmear {
namespace {

constexpr std::size_t max_closure_plots = 32, max_in_slice = 4;

using Style = PlotSeries::Style;

PlotText symbol(const Ensemble& ensemble) {
  return ensemble.parameter == "alpha" ? "α" : ensemble.parameter;
}

PlotText axis_title(std::string_view prefix, const Ensemble& ensemble) {
  return prefix + with_unit(symbol(ensemble), ensemble.degrees ? "deg" : "");
}

Figure at_truth(std::string_view kind, std::string_view caption, const Ensemble& ensemble) {
  return {formatted("{}-{}-{:g}", kind, ensemble.parameter, ensemble.truth),
          formatted("{} at {} = {:g}", caption, ensemble.parameter, ensemble.truth),
          "True " + symbol(ensemble) +
              formatted(" = {:g}, {} events", ensemble.truth, ensemble.events)};
}

/// Plots a histogram of positive values, in bins that are even in their logarithm.
Figure decade_figure(const std::string& name, const std::string& title,
                     std::vector<double> values) {
  constexpr std::size_t bins = 30;
  for (double& value : values) value = std::log10(std::max(value, 1e-6));
  const double low = std::ranges::min(values) - 0.1, high = std::ranges::max(values) + 0.1;
  PlotSeries series{Style::shaded_steps, Ink::blue, {}, {}, std::vector<double>(bins)};
  for (std::size_t i = 0; i <= bins; ++i) {
    series.x.push_back(std::pow(10, std::lerp(low, high, static_cast<double>(i) / bins)));
  }
  for (const double value : values)
    ++series.y[static_cast<std::size_t>((value - low) / (high - low) * bins)];
  Figure figure{name, title, "Integration"};
  figure.note = formatted("Median {:.4g}", std::pow(10, median(values)));
  figure.x = {title, series.x.front(), series.x.back(), true};
  figure.main = {{"Events", 0, 1.1 * std::ranges::max(series.y)}, {series}};
  return figure;
}

/// Plots the expected reco-level and parton-level curves, near the truth or over the whole scan.
Figure likelihood_figure(const Ensemble& ensemble, bool whole) {
  Figure figure =
      at_truth(whole ? "scan" : "likelihood", whole ? "Whole scan" : "Likelihood", ensemble);
  const double reach = whole ? INFINITY : 1.6 * ensemble.reco_width + std::abs(ensemble.bias.value);
  figure.x = {axis_title("", ensemble), std::max(ensemble.values.front(), ensemble.truth - reach),
              std::min(ensemble.values.back(), ensemble.truth + reach)};
  const double top = whole ? 1.05 * std::max({std::ranges::max(ensemble.reco),
                                              std::ranges::max(ensemble.parton), 1.0})
                           : 5;
  figure.main.y = {"-Δ log L", 0, top};
  const auto add = [&](Style style, Ink ink, const char* label, const std::vector<double>& curve) {
    PlotSeries series{style, ink, label};
    for (std::size_t i = 0; i < curve.size(); ++i) {
      const double x = ensemble.values[i];
      if (x < figure.x.low || x > figure.x.high || curve[i] > top) continue;
      series.add(x, curve[i]);
    }
    if (series.x.size() > 1) figure.main.series.push_back(series);
  };
  for (const auto& curve : ensemble.sampled) {
    add(Style::line, Ink::sky, &curve == &ensemble.sampled[0] ? "Sampled networks" : "", curve);
  }
  add(Style::dashed_line, Ink::black, "Parton level", ensemble.parton);
  add(Style::line, Ink::blue, "Reco level", ensemble.reco);
  if (!whole) figure.main.series.push_back(level(figure.x, 0.5));
  return figure;
}

/// Plots the best values at reco level against those at parton level.
Figure best_fit_figure(const Ensemble& ensemble) {
  constexpr std::size_t bins = 30;
  Figure figure = at_truth("best-fits", "Best fits", ensemble);
  figure.heading = symbol(ensemble) + formatted(" = {:g}", ensemble.truth);
  const double low = std::max(ensemble.values.front(), ensemble.truth - 2 * ensemble.reco_width);
  const double high = std::min(ensemble.values.back(), ensemble.truth + 2 * ensemble.reco_width);
  std::vector<double> edges;
  for (std::size_t i = 0; i <= bins; ++i)
    edges.push_back(std::lerp(low, high, static_cast<double>(i) / bins));
  Histogram2D histogram(edges, edges);
  for (std::size_t i = 0; i < ensemble.reco_best.size(); ++i) {
    histogram.fill(ensemble.parton_best[i], ensemble.reco_best[i], 1);
  }
  figure.x = {axis_title("Parton-level best ", ensemble), low, high};
  figure.main = {{axis_title("Reco-level best ", ensemble), low, high},
                 {{Style::dashed_line, Ink::grey, {}, {low, high}, {low, high}}}};
  figure.map = {
      {"Pseudo-experiments", 0.5, std::max(std::ranges::max(histogram.contents), 10.0), true},
      bins,
      histogram.contents};
  return figure;
}

std::vector<TableRow> ensembles_table(const std::vector<Ensemble>& ensembles) {
  const auto share = [](std::optional<double> value) {
    return value ? formatted("{:.1f}%", 100 * *value) : "–";
  };
  const auto offset = [](const Estimate& own) {
    return formatted("{:+.3g} ± {:.2g}", own.value, own.error);
  };
  std::vector<TableRow> rows{
      {"Truth", "Outcome", "Events drawn from", two_lines("68% width", "parton level"),
       "Fit − truth", "Fit − parton-level fit", "Training uncertainty",
       two_lines("Coverage", "68% (parton level), 95%"),
       two_lines("Level that covers", "0.5, 1.92"), two_lines("Wrong sign", "parton level")}};
  for (const auto& e : ensembles) {
    TableCell outcome(outcome_name(e.outcome));
    if (e.outcome == CheckOutcome::failed) outcome.outcome = e.outcome;
    TableCell coverage(share(e.coverage_68), "(" + share(e.parton_coverage_68) + ")");
    coverage.after = ", " + share(e.coverage_95);
    rows.push_back(
        {formatted("{} = {:g}", e.parameter, e.truth), outcome, formatted("{:.0f}", e.pool_events),
         TableCell(formatted("{:.3g}", e.reco_width), formatted("{:.3g}", e.parton_width)),
         offset(e.bias), offset(e.shift),
         e.training_error ? formatted("{:.2g}", *e.training_error) : "–", coverage,
         formatted("{:.2f}, {:.2f}", e.level_68, e.level_95),
         TableCell(share(e.wrong_sign), share(e.parton_wrong_sign))});
  }
  return rows;
}

void add_fits(ReportPage& page, const std::vector<Ensemble>& ensembles) {
  page.add_heading(
      "fit", "Pseudo-experiments",
      formatted(
          "Each has {} events, drawn from the integrated ones after reweighting them to the true "
          "value, and fits the signal's shape alone, at the plain levels of Wilks. The coverage "
          "here includes the chance offset of those events. The ",
          ensembles[0].events) +
          Prose("checks", Prose::link) + " judge the bias and the intervals' length apart.");
  page.add_table(ensembles_table(ensembles));
  for (const auto& ensemble : ensembles) {
    page.add_plot(likelihood_figure(ensemble, false), ensemble.outcome == CheckOutcome::failed);
    page.add_plot(likelihood_figure(ensemble, true));
    page.add_plot(best_fit_figure(ensemble));
    page.end_plots();
  }
}

void add_integration(ReportPage& page, const IntegrationDiagnostics& integration) {
  page.add_heading(
      "integration", "Integration",
      formatted("{} events were integrated, aiming at {:g}%; {} of them are flagged and left "
                "out. All points of the scan share an event's integration points, so most of "
                "its error cancels in the fit.",
                integration.errors.size() + integration.flagged, 100 * integration.precision,
                integration.flagged));
  std::vector<double> percents, efficiencies;
  for (std::size_t i = 0; i < integration.errors.size(); ++i) {
    percents.push_back(100 * integration.errors[i]);
    efficiencies.push_back(100 * integration.effective_points[i] / integration.points[i]);
  }
  page.add_plot(decade_figure("integration-error", "Relative error [%]", percents));
  page.add_plot(decade_figure("integration-points", "Points", integration.points));
  page.add_plot(decade_figure("integration-effective-points", "Effective points",
                              integration.effective_points));
  page.add_plot(
      decade_figure("integration-efficiency", "Effective over all points [%]", efficiencies));
}

void add_closure(ReportPage& page, const Validation& validation, std::string_view kind,
                 std::size_t region, std::size_t max_plots) {
  const auto& results = validation.regions[region].observables;
  std::vector<std::size_t> order(results.size());
  std::iota(order.begin(), order.end(), 0);
  // A slice shows where it closes worst.
  if (region > 0) {
    std::ranges::stable_sort(order, std::greater(), [&](std::size_t i) {
      return results[i].closure ? results[i].closure->chi2_per_bin() : 0;
    });
  }
  order.resize(validation.regions[region].events > 0 ? std::min(order.size(), max_plots) : 0);
  for (const auto i : order) {
    page.add_plot(histogram_figure(validation, region, i, kind),
                  kind == "transfer" && results[i].closure_outcome == CheckOutcome::failed);
  }
  page.end_plots();
}

void add_flows(ReportPage& page, const MeasurementValidation& validation) {
  page.add_heading(
      "transfer", "The transfer flow",
      "Reco events drawn from the simulated parton events, against the simulation's own. Objects "
      "are taken as massless. The band is the spread of sampled networks.");
  add_closure(page, validation.transfer, "transfer", 0, max_closure_plots);
  page.add_heading(
      "slices", "The transfer flow in bins of the parameters",
      validation.transfer.regions.size() == 1
          ? "All events have the same parameters."
          : "The transfer is taken not to depend on them. Each bin shows the observables that "
            "close worst in it.");
  for (std::size_t region = 1; region < validation.transfer.regions.size(); ++region) {
    add_closure(page, validation.transfer, "transfer", region, max_in_slice);
  }
  page.add_heading(
      "unfolding", "The unfolding flow",
      "It draws the integration points, so a flaw in it costs time but does not bias the fit.");
  add_closure(page, validation.unfolding, "unfolding", 0, max_closure_plots);
}

Json ensemble_json(const Ensemble& e) {
  return {{"parameter", e.parameter},
          {"truth", e.truth},
          {"outcome", outcome_name(e.outcome)},
          {"events", e.events},
          {"pool_events", e.pool_events},
          {"reco_width", e.reco_width},
          {"hard_width", e.parton_width},
          {"bias", json_of(e.bias)},
          {"shift", json_of(e.shift)},
          {"training_error", json_of(e.training_error)},
          {"coverage_68", e.coverage_68},
          {"coverage_95", e.coverage_95},
          {"hard_coverage_68", e.parton_coverage_68},
          {"centred_coverage_68", json_of(e.centred_coverage)},
          {"hard_centred_coverage_68", e.parton_centred_coverage},
          {"level_68", e.level_68},
          {"level_95", e.level_95},
          {"wrong_sign", json_of(e.wrong_sign)},
          {"hard_wrong_sign", json_of(e.parton_wrong_sign)},
          {"values", e.values},
          {"reco", e.reco},
          {"hard", e.parton},
          {"sampled", e.sampled},
          {"reco_best", e.reco_best},
          {"hard_best", e.parton_best}};
}

Json measurement_json(const MeasurementValidation& validation) {
  Json json = checks_json(validation.verdict, validation.checks);
  json["ensembles"] = Json::array();
  for (const auto& ensemble : validation.ensembles) {
    json["ensembles"].push_back(ensemble_json(ensemble));
  }
  const auto& integration = validation.integration;
  json["integration"] = {{"precision", integration.precision},
                         {"flagged", integration.flagged},
                         {"errors", integration.errors},
                         {"points", integration.points},
                         {"effective_points", integration.effective_points}};
  json["transfer"] = validation_json(validation.transfer);
  json["unfolding"] = validation_json(validation.unfolding);
  return json;
}

}  // namespace

RenderedReport render_report(const MeasurementValidation& validation, const ReportContext& context,
                             bool with_pdfs, const Monitor& monitor) {
  ReportPage page(context);
  page.add_verdict(validation.verdict);
  page.add_context();
  page.add_navigation({{"fit", "Pseudo-experiments"},
                       {"integration", "Integration"},
                       {"transfer", "Transfer"},
                       {"slices", "Bins of the parameters"},
                       {"unfolding", "Unfolding"},
                       {"training", "Training"},
                       {"checks", "Checks"}});
  add_fits(page, validation.ensembles);
  add_integration(page, validation.integration);
  add_flows(page, validation);

  page.add_heading("training", "Training", "The loss of each network.");
  page.add_loss_plots();
  page.add_heading("checks", "Checks");
  page.add_checks(validation.verdict, validation.checks);
  return std::move(page).finish(measurement_json(validation), validation.verdict.summary, with_pdfs,
                                monitor);
}

}  // namespace unsmear
