#include "unsmear/xsec/report/pages.hpp"

#include <algorithm>
#include <cmath>

#include "unsmear/base/format.hpp"
#include "unsmear/base/json.hpp"

namespace unsmear {
namespace {

using Style = PlotSeries::Style;

constexpr std::size_t max_reco_plots = 4;

Figure convergence_figure(const Adaptation& adaptation) {
  PlotSeries points{Style::points, Ink::blue};
  for (const auto& step : adaptation.convergence.steps) {
    points.add(static_cast<double>(points.x.size()), std::max(step.chi2, 1.0), 0);
  }
  Figure figure{"convergence", "The reweighting's fit", "Reco level"};
  figure.x = {"Step", -0.5, std::max(points.x.back(), 4.0) + 0.5};
  const double sums = std::max(adaptation.degrees, 1.0);
  figure.main = {{"χ" + superscript("2"), std::min(std::ranges::min(points.y), sums) / 3,
                  3 * std::max(std::ranges::max(points.y), sums), true},
                 {level(figure.x, sums, Ink::grey, "Noise alone"), points}};
  return figure;
}

Figure agreement_figure(const RecoAgreement& variable) {
  Figure figure{"reco-" + variable.name, variable.name + " at reco level",
                expression_text(variable.name)};
  figure.x = {"Bin, from low to high values", 0.5,
              static_cast<double>(variable.after.size()) + 0.5};
  figure.main.series = {level(figure.x, 1)};
  double reach = 0.05;
  const auto add = [&](const std::vector<Estimate>& ratios, Ink ink, const char* label,
                       double lean) {
    PlotSeries series{Style::points, ink, label};
    for (std::size_t i = 0; i < ratios.size(); ++i) {
      const auto [ratio, error] = ratios[i];
      if (error > 0) series.add(static_cast<double>(i) + 1 + lean, ratio, error);
    }
    reach = std::max(reach, series.reach(1));
    figure.main.series.push_back(series);
  };
  add(variable.before, Ink::orange, "As simulated", -0.12);
  add(variable.after, Ink::blue, "Reweighted", 0.12);
  reach = std::min(1.1 * reach, 1.0);
  figure.main.y = {"Data / prediction", 1 - reach, 1 + reach};
  return figure;
}

/// Plots an observable's distributions. Each series gets its bin edges here.
Figure shares_figure(const std::string& kind, const char* heading,
                     const AdaptedModel::Observable& observable, std::vector<PlotSeries> series) {
  Figure figure{kind + "-" + observable.name, observable.name, heading};
  figure.x = {with_unit(quantity_text(observable.name, observable.expression), observable.unit),
              observable.edges.front(), observable.edges.back()};
  figure.main = {{"Share of events", 0, 1e-3}, std::move(series)};
  for (auto& own : figure.main.series) {
    own.x = observable.edges;
    figure.main.y.high = std::max(figure.main.y.high, 1.08 * std::ranges::max(own.y));
  }
  return figure;
}

std::string number(double value) { return formatted("{:.5g}", value); }

void add_rounds(ReportPage& page, const AdaptedModel& result) {
  page.add_heading(
      "rounds", "Iterations",
      "After the fit, data and reweighted simulation are both unfolded. While a classifier tells "
      "the two apart in held-out events, its weights are taken up and the model is refitted.");
  std::vector<TableRow> rows{{"Iteration"}, {"Significance"}, {"Weights' spread"}};
  for (const auto& observable : result.observables) {
    if (!observable.is_shown) continue;
    rows.push_back({"Median " + observable.name});
    for (const auto& round : result.rounds) {
      rows.back().emplace_back(number(round.medians[&observable - result.observables.data()]));
    }
  }
  for (const auto& round : result.rounds) {
    rows[0].emplace_back(std::to_string(rows[0].size() - 1));
    rows[1].emplace_back(formatted("{:.1f}σ", round.significance));
    rows[2].emplace_back(formatted("{:.1f}%", 100 * round.spread));
  }
  page.add_table(rows);
}

}  // namespace

void add_convergence(ReportPage& page, const Adaptation& adaptation) {
  page.add_heading(
      "convergence", "Convergence",
      formatted("The simulation's truth is reweighted until its reco level describes the data. χ² "
                "ends at {:.0f}, where noise alone gives about {:.0f}.",
                adaptation.convergence.steps.back().chi2, adaptation.degrees));
  std::vector<TableRow> changes{{"What differs in the data", "Significance"}},
      pulls{{"Profiled source", "Fitted, in its own σ"}};
  for (const auto& [name, significance] : adaptation.changes) {
    changes.push_back({name, formatted("{:.1f}σ", significance)});
  }
  for (const auto& [name, pull] : adaptation.nuisances) {
    pulls.push_back({name, formatted("{:+.2f} ± {:.2f}", pull.value, pull.error)});
  }
  for (const auto* rows : {&changes, &pulls}) {
    if (rows->size() > 1) page.add_table(*rows);
  }
  page.add_plot(convergence_figure(adaptation));
}

void add_reco_agreement(ReportPage& page, std::span<const RecoAgreement> variables,
                        std::span<const Check> checks) {
  page.add_heading("reco", "What no reweighting explains",
                   "The reco variables that agree worst after the reweighting, in shape. A "
                   "difference that remains points to the detector model or to a background.");
  const bool failed = std::ranges::any_of(checks, [](const Check& check) {
    return check.kind == "reco mismatch" && check.outcome == CheckOutcome::failed;
  });
  for (std::size_t i = 0; i < std::min(variables.size(), max_reco_plots); ++i) {
    page.add_plot(agreement_figure(variables[i]), failed && i == 0);
  }
}

RenderedReport render_report(const AdaptedModel& result, const ReportContext& context,
                             bool with_pdfs, const Monitor& monitor) {
  std::vector<Figure> data, closure;
  std::vector<TableRow> medians{{"Median", "Simulation", "Reweighted", "Data, before",
                                 "Data, after", "Bias left", "Events between"}};
  for (const auto& own : result.observables) {
    medians.push_back({own.name, number(own.simulated.median), number(own.reweighted.median),
                       number(own.before.median), number(own.after.median),
                       formatted("{:+.2g}", own.closure.median - own.reweighted.median),
                       formatted("{:.1f}%", 100 * std::abs(own.misplaced))});
    if (!own.is_shown) continue;
    data.push_back(
        shares_figure("data", "Unfolded data", own,
                      {{Style::shaded_steps, Ink::grey, "Simulation", {}, own.simulated.shares},
                       {Style::steps, Ink::orange, "Before", {}, own.before.shares},
                       {Style::steps, Ink::blue, "After", {}, own.after.shares}}));
    closure.push_back(
        shares_figure("closure", "Reweighted simulation", own,
                      {{Style::shaded_steps, Ink::grey, "Truth", {}, own.reweighted.shares},
                       {Style::steps, Ink::blue, "Unfolded", {}, own.closure.shares}}));
  }

  ReportPage page(context);
  page.add_verdict(result.verdict);
  page.add_context();
  page.add_heading("checks", "Checks");
  page.add_checks(result.verdict, result.checks);
  page.add_heading("data", "The unfolded data",
                   result.is_changed ? "With the given model, and with the adapted one."
                                     : "Data and simulation agree, so the model is left as it is.");
  for (auto& figure : data) page.add_plot(std::move(figure));
  add_convergence(page, result.adaptation);
  add_rounds(page, result);
  page.add_heading("bias", "The bias that remains",
                   "The reweighted simulation looks like the data and has a known truth. The bias "
                   "is the median that the adapted model gives for it, less the true one. What the "
                   "detector cannot resolve, such as a narrow peak's width, is still the "
                   "simulation's, and does not show here.");
  page.add_table(medians);
  for (auto& figure : closure) page.add_plot(std::move(figure));
  add_reco_agreement(page, result.adaptation.reco, result.checks);
  return std::move(page).finish(adapted_model_json(result), result.verdict.summary, with_pdfs,
                                monitor);
}

}  // namespace unsmear
