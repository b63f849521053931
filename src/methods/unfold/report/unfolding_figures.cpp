#include "unsmear/unfold/report/unfolding_figures.hpp"

#include <algorithm>
#include <cmath>

#include "unsmear/base/format.hpp"
#include "unsmear/base/quantile.hpp"
#include "unsmear/base/text.hpp"

namespace unsmear {
namespace {

using Style = PlotSeries::Style;

PlotText quantity(const ObservableInfo& info) { return quantity_text(info.name, info.expression); }

PlotAxis observable_axis(const ObservableInfo& info, const std::vector<double>& edges,
                         std::string_view prefix = "") {
  return {prefix + with_unit(quantity(info), info.unit), edges.front(), edges.back()};
}

/// Returns a title such as "Events / 2 GeV".
PlotText per_bin(std::string_view what, const std::vector<double>& edges, const std::string& unit) {
  const double width = edges[1] - edges[0];
  const auto number =
      width >= 100 && width < 1e6 ? formatted("{:.0f}", width) : formatted("{:.3g}", width);
  return formatted("{} / {}{}{}", what, number, unit.empty() ? "" : " ", unit);
}

Figure in_region(std::string_view kind, const Validation& validation, std::size_t region,
                 std::size_t observable) {
  const auto& slice = validation.regions[region];
  const auto& name = validation.observables[observable].name;
  if (region == 0) {
    return {formatted("{}-{}", kind, name), name, "Full phase space"};
  }
  const bool fits = !slice.expression.empty() && slice.name.size() + slice.expression.size() < 48;
  return {formatted("{}-{}-{}", kind, name, slice.name), name + " in " + slice.name,
          fits ? (slice.name + ": ") + expression_text(slice.expression) : "Slice " + slice.name};
}

/// The axis is logarithmic where most bins lie far below the highest, and none is negative.
PlotAxis count_axis(const ObservableResult& result) {
  double low = 0, high = 0;
  const auto include = [&](const Histogram& histogram) {
    for (std::size_t i = 0; i < histogram.contents.size(); ++i) {
      if (histogram.contents[i] < 0) {
        low = std::min(low, histogram.contents[i] - histogram.errors[i]);
      }
      high = std::max(high, histogram.contents[i] + histogram.errors[i]);
    }
  };
  include(result.truth);
  include(result.unfolded.histogram);
  if (result.reco) include(*result.reco);
  if (!(high > 0)) high = low < 0 ? -low : 1;

  auto filled = result.truth.contents;
  std::erase_if(filled, [](double content) { return content <= 0; });
  if (low == 0 && filled.size() >= 6 && median(filled) < 0.15 * std::ranges::max(filled)) {
    return {{}, std::max(std::ranges::min(filled) / 2, 1e-4 * high), 1.5 * high, true};
  }
  return {{}, 1.1 * low, 1.08 * high};
}

/// Returns half the range of a lower panel that covers ± `reach`, and whose outer ticks are round
/// numbers well inside the frame.
double half_range(double reach) {
  for (const double half : {0.03, 0.07, 0.15, 0.3, 0.7}) {
    if (reach < 0.95 * half) return half;
  }
  return 1.4;
}

/// Returns the training's uncertainty of the unfolded histogram, or of its ratio to the truth.
PlotSeries training_band(const ObservableResult& result, bool as_ratio) {
  auto y = result.unfolded.histogram.contents, errors = result.training_band;
  for (std::size_t i = 0; as_ratio && i < errors.size(); ++i) {
    const double truth = result.truth.contents[i];
    y[i] = truth > 0 ? y[i] / truth : 1;
    errors[i] = truth > 0 ? errors[i] / truth : 0;
  }
  return step_band(as_ratio ? "" : "Training", result.edges, y, errors);
}

PlotPanel ratio_panel(const ObservableResult& result, const PlotAxis& x) {
  PlotSeries ratio{Style::points, Ink::blue};
  std::vector<double> reaches{0};
  for (std::size_t i = 0; i < result.unfolded.ratio.size(); ++i) {
    const auto& bin = result.unfolded.ratio[i];
    if (!bin) continue;
    ratio.add((result.edges[i] + result.edges[i + 1]) / 2, bin->value, bin->error);
    reaches.push_back(std::abs(bin->value - 1) + bin->error);
  }
  const double half = half_range(std::clamp(quantile(reaches, 0.9), 0.1, 1.0));
  return {{"Ratio", 1 - half, 1 + half}, {training_band(result, true), level(x, 1), ratio}};
}

Figure map_figure(const Histogram2D& histogram, double peak) {
  if (!(peak > 0)) peak = 1;
  Figure figure;
  figure.map = {
      {"Events", peak / 1000, peak, true}, histogram.x_edges.size() - 1, histogram.contents};
  if (const auto correlation = histogram.correlation()) {
    figure.note = formatted("ρ = {:.3f}", *correlation);
  }
  return figure;
}

Figure with_calibration(Figure figure, const Validation& validation, std::size_t observable,
                        const Calibration& calibration, double tolerance) {
  figure.x.title = "Sample quantile of " + quantity(validation.observables[observable]);
  figure.main.y.title = "Fraction of truths below";

  PlotSeries curve{Style::line, Ink::blue, validation.names.samples}, band{Style::band, Ink::sky};
  for (std::size_t j = 0; j < calibration.quantiles.size(); ++j) {
    const double nominal = calibration.quantiles[j];
    const auto [fraction, error] = calibration.fractions[j];
    curve.add(nominal, fraction);
    band.add(nominal, fraction - nominal, error);
  }
  const PlotSeries offset{Style::line, Ink::blue, {}, band.x, band.y};
  const double half = half_range(std::max(tolerance, band.reach(0)));
  figure.main.series = {curve, {Style::dashed_line, Ink::black, "Exact", {0, 1}, {0, 1}}};
  figure.note = formatted("Distance {:.3f}", calibration.distance.value);
  figure.lower = {{"Difference", -half, half},
                  {band, level(figure.x, -tolerance), level(figure.x, tolerance),
                   level(figure.x, 0, Ink::black), offset}};
  return figure;
}

}  // namespace

Figure histogram_figure(const Validation& validation, std::size_t region, std::size_t observable,
                        std::string_view kind) {
  const auto& info = validation.observables[observable];
  const auto& result = validation.regions[region].observables[observable];
  const auto& edges = result.edges;
  Figure figure = in_region(kind, validation, region, observable);
  figure.x = observable_axis(info, edges);
  figure.main.y = count_axis(result);
  figure.main.y.title = per_bin("Events", edges, info.unit);

  auto& series = figure.main.series;
  series.push_back(
      {Style::shaded_steps, Ink::black, validation.names.truth, edges, result.truth.contents});
  if (!result.training_band.empty()) series.push_back(training_band(result, false));
  if (result.reco) {
    series.push_back(
        {Style::steps, Ink::red, validation.names.given, edges, result.reco->contents});
  }
  const auto& unfolded = result.unfolded.histogram;
  series.push_back({Style::points, Ink::blue, validation.names.samples, bin_centres(edges),
                    unfolded.contents, unfolded.errors});
  if (result.closure && result.closure->degrees_of_freedom > 0) {
    figure.note =
        "χ" + superscript("2") + formatted("/bin = {:.2f}", result.closure->chi2_per_bin());
  }
  if (!result.closure) figure.note = "Too few to check";
  figure.lower = ratio_panel(result, figure.x);
  return figure;
}

Figure calibration_figure(const Validation& validation, std::size_t region,
                          std::size_t observable) {
  return with_calibration(in_region("calibration", validation, region, observable), validation,
                          observable,
                          *validation.regions[region].observables[observable].calibration,
                          verdict_rules.calibration_tolerance);
}

Figure worst_region_figure(const Validation& validation, const WorstRegion& worst) {
  const auto& name = validation.observables[worst.observable].name;
  return with_calibration({"worst-region-" + name, name + " where " + worst.region, "Worst region"},
                          validation, worst.observable, worst.calibration,
                          verdict_rules.region_tolerance);
}

Figure closure_by_count_figure(const Validation& validation, std::size_t observable) {
  const auto& info = validation.observables[observable];
  const auto& closure = *validation.regions[0].observables[observable].closure_by_count;
  Figure figure = in_region("closure-by-count", validation, 0, observable);
  figure.x = {"Bin of equal count in " + quantity(info), 0.5,
              static_cast<double>(closure.cuts.size()) + 1.5};
  const double tolerance = verdict_rules.closure_tolerance;
  PlotSeries points{Style::points, Ink::blue};
  for (std::size_t i = 0; i < closure.bins.size(); ++i) {
    const auto [deviation, error] = closure.deviations[i];
    points.add(static_cast<double>(closure.bins[i] + 1), 1 + deviation, error);
  }
  const double reach = std::min(1.3 * std::max(tolerance, points.reach(1)), 1.0);
  figure.main = {
      {validation.names.samples + " / " + lower_case(validation.names.truth), 1 - reach, 1 + reach},
      {level(figure.x, 1 - tolerance), level(figure.x, 1 + tolerance),
       level(figure.x, 1, Ink::black), points}};
  return figure;
}

Figure pair_figure(const Validation& validation, const ObservablePair& pair, bool of_truth) {
  const auto& x = validation.observables[pair.x];
  const auto& y = validation.observables[pair.y];
  const auto& histogram = of_truth ? pair.truth : pair.unfolded;
  const auto& name = of_truth ? validation.names.truth : validation.names.samples;
  Figure figure = map_figure(histogram, std::max(std::ranges::max(pair.truth.contents),
                                                 std::ranges::max(pair.unfolded.contents)));
  figure.name = formatted("correlation-{}-{}-{}", x.name, y.name, lower_case(name));
  figure.caption = formatted("{} against {}, {}", y.name, x.name, lower_case(name));
  figure.heading = name;
  figure.x = observable_axis(x, histogram.x_edges);
  figure.main.y = observable_axis(y, histogram.y_edges);
  return figure;
}

Figure response_figure(const Validation& validation, const TruthAgainstPosterior& response) {
  const auto& info = validation.observables[response.observable];
  const auto& edges = response.histogram.x_edges;
  Figure figure = map_figure(response.histogram, std::ranges::max(response.histogram.contents));
  figure.name = "response-" + info.name;
  figure.caption = info.name;
  figure.x = observable_axis(info, edges, "True ");
  figure.main.y = observable_axis(info, edges, validation.names.samples + " ");
  return figure;
}

Figure example_figure(const Validation& validation, const ExamplePosterior& example) {
  const auto& info = validation.observables[example.observable];
  Figure figure{formatted("event-{}-{}", example.row, info.name),
                formatted("{} in event {}", info.name, example.row),
                formatted("Event {}", example.row)};
  figure.x = observable_axis(info, example.edges);
  double highest = std::ranges::max(example.samples.contents);
  if (example.abc) highest = std::max(highest, std::ranges::max(example.abc->contents));
  const double top = highest > 0 ? 1.05 * highest : 1;
  figure.main.y = {per_bin("Probability", example.edges, info.unit), 0, 1.05 * top};
  figure.main.series = {{Style::shaded_steps, Ink::blue, validation.names.samples, example.edges,
                         example.samples.contents}};

  if (example.abc) {
    figure.main.series.push_back(
        {Style::steps, Ink::orange, "ABC", example.edges, example.abc->contents});
  }

  // A little more room keeps a mark at the end of the range off the frame.
  const double margin = 0.03 * (figure.x.high - figure.x.low);
  figure.x.low -= margin;
  figure.x.high += margin;
  const auto mark = [&](std::string_view what, double value, Style style, Ink ink) {
    const bool shown = value > figure.x.low && value < figure.x.high;
    PlotSeries line{style, ink, shown ? std::string(what) : formatted("{} at {:.4g}", what, value)};
    if (shown) {
      line.x = {value, value};
      line.y = {0, top};
    }
    figure.main.series.push_back(line);
  };
  if (example.truth) mark(validation.names.truth, *example.truth, Style::line, Ink::black);
  if (example.reco) mark(validation.names.given, *example.reco, Style::dashed_line, Ink::red);
  return figure;
}

Figure roc_figure(const RocCurve& roc) {
  Figure figure{"classifier", "Classifier test", "Classifier two-sample test",
                formatted("AUC = {:.3f} ± {:.3f}", roc.auc.value, roc.auc.error)};
  figure.x.title = "Fraction of samples accepted";
  figure.main = {
      {"Fraction of truths accepted"},
      {{Style::line, Ink::blue, "Classifier", roc.false_positive_rate, roc.true_positive_rate},
       {Style::dashed_line, Ink::black, "Chance", {0, 1}, {0, 1}}}};
  return figure;
}

}  // namespace unsmear
