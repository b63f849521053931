#include "unsmear/report/adaptation_report.hpp"

#include <algorithm>

#include "unsmear/base/format.hpp"
#include "unsmear/base/json.hpp"
#include "unsmear/report/adaptation_sections.hpp"
#include "unsmear/report/tables.hpp"

namespace unsmear {
namespace {

using Style = PlotSeries::Style;

struct Curve {
  const AdaptedModel::Distribution* distribution;
  Style style;
  Ink ink;
  const char* label;
};

Figure shares_figure(const std::string& kind, const char* heading,
                     const AdaptedModel::Observable& observable, const std::vector<Curve>& curves) {
  Figure figure{kind + "-" + observable.name, observable.name, plain_text(heading)};
  figure.x = {with_unit(quantity_text(observable.name, observable.expression), observable.unit),
              observable.edges.front(), observable.edges.back()};
  figure.main.y = {plain_text("Share of events"), 0, 1e-3};
  for (const auto& [distribution, style, ink, label] : curves) {
    const auto& shares = distribution->shares;
    figure.main.series.push_back({style, ink, plain_text(label), observable.edges, shares});
    figure.main.y.high = std::max(figure.main.y.high, 1.08 * std::ranges::max(shares));
  }
  return figure;
}

std::string number(double value) { return formatted("{:.5g}", value); }

void add_rounds(ReportPage& page, const AdaptedModel& result) {
  page.add_heading(
      "rounds", "Iterations",
      "After the fit, data and reweighted simulation are both unfolded. While a classifier tells "
      "the two apart in held-out events, its weights are taken up and the model is refitted.");
  std::vector<std::vector<std::string>> rows{{"Iteration"}, {"Significance"}, {"Weights' spread"}};
  for (const auto& observable : result.observables) {
    if (!observable.is_shown) continue;
    rows.push_back({"Median " + observable.name});
    for (const auto& round : result.rounds) {
      rows.back().push_back(number(round.medians[&observable - result.observables.data()]));
    }
  }
  for (const auto& round : result.rounds) {
    rows[0].push_back(std::to_string(rows[0].size() - 1));
    rows[1].push_back(formatted("{:.1f}σ", round.significance));
    rows[2].push_back(formatted("{:.1f}%", 100 * round.spread));
  }
  page.add_html(numbers_table(rows));
}

}  // namespace

RenderedReport render_report(const AdaptedModel& result, const ReportContext& context,
                             bool with_pdfs, const Monitor& monitor) {
  std::vector<PagePlot> data, closure;
  std::vector<std::vector<std::string>> medians{{"Median", "Simulation", "Reweighted",
                                                 "Data, before", "Data, after", "Bias left",
                                                 "Events between"}};
  for (const auto& own : result.observables) {
    medians.push_back({own.name, number(own.simulated.median), number(own.reweighted.median),
                       number(own.before.median), number(own.after.median),
                       formatted("{:+.2g}", own.closure.median - own.reweighted.median),
                       formatted("{:.1f}%", 100 * std::abs(own.misplaced))});
    if (!own.is_shown) continue;
    data.push_back({shares_figure("data", "Unfolded data", own,
                                  {{&own.simulated, Style::shaded_steps, Ink::grey, "Simulation"},
                                   {&own.before, Style::steps, Ink::orange, "Before"},
                                   {&own.after, Style::steps, Ink::blue, "After"}})});
    closure.push_back({shares_figure("closure", "Reweighted simulation", own,
                                     {{&own.reweighted, Style::shaded_steps, Ink::grey, "Truth"},
                                      {&own.closure, Style::steps, Ink::blue, "Unfolded"}})});
  }

  ReportPage page(context.title);
  page.add_html(verdict_html(result.verdict) + context_html(context));
  add_checks(page, result.verdict, result.checks);
  page.add_heading("data", "The unfolded data",
                   result.is_changed ? "With the given model, and with the adapted one."
                                     : "Data and simulation agree, so the model is left as it is.");
  page.add_plots(std::move(data));
  add_convergence(page, result.adaptation);
  add_rounds(page, result);
  page.add_heading("bias", "The bias that remains",
                   "The reweighted simulation looks like the data and has a known truth. The bias "
                   "is the median that the adapted model gives for it, less the true one. What the "
                   "detector cannot resolve, such as a narrow peak's width, is still the "
                   "simulation's, and does not show here.");
  page.add_html(numbers_table(medians));
  page.add_plots(std::move(closure));
  add_reco_agreement(page, result.adaptation.reco, result.checks);
  return std::move(page).finish(adapted_model_json(result), result.verdict, context, with_pdfs,
                                monitor);
}

}  // namespace unsmear
