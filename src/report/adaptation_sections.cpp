#include "unsmear/report/adaptation_sections.hpp"

#include <algorithm>
#include <cmath>

#include "unsmear/base/format.hpp"
#include "unsmear/report/tables.hpp"

namespace unsmear {
namespace {

using Style = PlotSeries::Style;

constexpr std::size_t reco_plots = 4;

Figure convergence_figure(const Adaptation& adaptation) {
  PlotSeries points{Style::points, Ink::blue};
  for (const auto& step : adaptation.convergence.steps) {
    points.x.push_back(static_cast<double>(points.x.size()));
    points.y.push_back(std::max(step.chi2, 1.0));
    points.errors.push_back(0);
  }
  Figure figure{"convergence", "The reweighting's fit", plain_text("Reco level")};
  figure.x = {plain_text("Step"), -0.5, std::max(points.x.back(), 4.0) + 0.5};
  const double sums = std::max(adaptation.degrees, 1.0);
  figure.main = {{chi_squared_text(), std::min(std::ranges::min(points.y), sums) / 3,
                  3 * std::max(std::ranges::max(points.y), sums), true},
                 {PlotSeries{Style::dashed_line,
                             Ink::grey,
                             plain_text("Noise alone"),
                             {figure.x.low, figure.x.high},
                             {sums, sums}},
                  points}};
  return figure;
}

Figure agreement_figure(const RecoAgreement& variable) {
  Figure figure{"reco-" + variable.name, variable.name + " at reco level",
                expression_text(variable.name)};
  figure.x = {plain_text("Bin, from low to high values"), 0.5,
              static_cast<double>(variable.after.size()) + 0.5};
  figure.main.series = {level(figure.x, 1)};
  double reach = 0.05;
  const auto add = [&](const std::vector<Estimate>& ratios, Ink ink, const char* label,
                       double lean) {
    PlotSeries series{Style::points, ink, plain_text(label)};
    for (std::size_t i = 0; i < ratios.size(); ++i) {
      if (!(ratios[i].error > 0)) continue;
      series.x.push_back(static_cast<double>(i) + 1 + lean);
      series.y.push_back(ratios[i].value);
      series.errors.push_back(ratios[i].error);
      reach = std::max(reach, std::abs(ratios[i].value - 1) + ratios[i].error);
    }
    figure.main.series.push_back(series);
  };
  add(variable.before, Ink::orange, "As simulated", -0.12);
  add(variable.after, Ink::blue, "Reweighted", 0.12);
  reach = std::min(1.1 * reach, 1.0);
  figure.main.y = {plain_text("Data / prediction"), 1 - reach, 1 + reach};
  return figure;
}

}  // namespace

void add_convergence(ReportPage& page, const Adaptation& adaptation) {
  page.add_heading(
      "convergence", "Convergence",
      formatted("The simulation's truth is reweighted until its reco level describes the data. χ² "
                "ends at {:.0f}, where noise alone gives about {:.0f}.",
                adaptation.convergence.steps.back().chi2, adaptation.degrees));
  std::vector<std::vector<std::string>> changes{{"What differs in the data", "Significance"}},
      pulls{{"Profiled source", "Fitted, in its own σ"}};
  for (const auto& [name, significance] : adaptation.changes) {
    changes.push_back({name, formatted("{:.1f}σ", significance)});
  }
  for (const auto& [name, pull] : adaptation.nuisances) {
    pulls.push_back({name, formatted("{:+.2f} ± {:.2f}", pull.value, pull.error)});
  }
  for (const auto* rows : {&changes, &pulls}) {
    if (rows->size() > 1) page.add_html(numbers_table(*rows));
  }
  page.add_plots({PagePlot{convergence_figure(adaptation)}});
}

void add_reco_agreement(ReportPage& page, std::span<const RecoAgreement> variables,
                        std::span<const Check> checks) {
  page.add_heading("reco", "What no reweighting explains",
                   "The reco variables that agree worst after the reweighting, in shape. A "
                   "difference that remains points to the detector model or to a background.");
  const bool failed = std::ranges::any_of(checks, [](const Check& check) {
    return check.kind == "reco mismatch" && check.outcome == CheckOutcome::failed;
  });
  std::vector<PagePlot> plots(std::min(variables.size(), reco_plots));
  for (std::size_t i = 0; i < plots.size(); ++i) {
    plots[i] = {agreement_figure(variables[i]), failed && i == 0};
  }
  page.add_plots(std::move(plots));
}

}  // namespace unsmear
