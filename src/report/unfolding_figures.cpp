#include "unsmear/report/unfolding_figures.hpp"

#include <algorithm>
#include <cmath>

#include "unsmear/base/format.hpp"
#include "unsmear/base/text.hpp"

namespace unsmear {
namespace {

using Style = PlotSeries::Style;

PlotText quantity(const ObservableInfo& info) { return quantity_text(info.name, info.expression); }

PlotAxis observable_axis(const ObservableInfo& info, const std::vector<double>& edges,
                         std::string_view prefix = "") {
  return {plain_text(prefix) + with_unit(quantity(info), info.unit), edges.front(), edges.back()};
}

/// Such as "Events / 2 GeV".
PlotText per_bin(std::string_view what, const std::vector<double>& edges, const std::string& unit) {
  const double width = edges[1] - edges[0];
  const auto number =
      width >= 100 && width < 1e6 ? formatted("{:.0f}", width) : formatted("{:.3g}", width);
  return plain_text(formatted("{} / {}{}{}", what, number, unit.empty() ? "" : " ", unit));
}

Figure in_region(std::string_view kind, const Validation& validation, std::size_t region,
                 std::size_t observable) {
  const auto& slice = validation.regions[region];
  const auto& name = validation.observables[observable].name;
  if (region == 0) {
    return {formatted("{}-{}", kind, name), name, plain_text("Full phase space")};
  }
  const bool fits = !slice.expression.empty() && slice.name.size() + slice.expression.size() < 48;
  return {formatted("{}-{}-{}", kind, name, slice.name), name + " in " + slice.name,
          fits ? plain_text(slice.name + ": ") + expression_text(slice.expression)
               : plain_text("Slice " + slice.name)};
}

/// Logarithmic where most bins are far below the highest, unless that would hide a negative one.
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
  std::ranges::sort(filled);
  if (low == 0 && filled.size() >= 6 && filled[filled.size() / 2] < 0.15 * filled.back()) {
    return {{}, std::max(filled.front() / 2, 1e-4 * high), 1.5 * high, true};
  }
  return {{}, 1.1 * low, 1.08 * high};
}

/// Half the range of a lower panel that covers ± `reach`, and whose outer ticks are round numbers
/// well inside the frame.
double half_range(double reach) {
  for (const double half : {0.03, 0.07, 0.15, 0.3, 0.7}) {
    if (reach < 0.95 * half) return half;
  }
  return 1.4;
}

/// The training's uncertainty about the unfolded histogram, or about its ratio to the truth.
PlotSeries training_band(const ObservableResult& result, bool as_ratio) {
  PlotSeries band{Style::band, Ink::sky, as_ratio ? PlotText{} : plain_text("Training")};
  for (std::size_t i = 0; i < result.training_band.size(); ++i) {
    const double divisor = as_ratio ? result.truth.contents[i] : 1;
    for (const double edge : {result.edges[i], result.edges[i + 1]}) {
      band.x.push_back(edge);
      band.y.push_back(divisor > 0 ? result.unfolded.histogram.contents[i] / divisor : 1);
      band.errors.push_back(divisor > 0 ? result.training_band[i] / divisor : 0);
    }
  }
  return band;
}

PlotPanel ratio_panel(const ObservableResult& result, const PlotAxis& x) {
  PlotSeries ratio{Style::points, Ink::blue};
  std::vector<double> reaches{0};
  for (std::size_t i = 0; i < result.unfolded.ratio.size(); ++i) {
    const auto& bin = result.unfolded.ratio[i];
    if (!bin) continue;
    ratio.x.push_back((result.edges[i] + result.edges[i + 1]) / 2);
    ratio.y.push_back(bin->value);
    ratio.errors.push_back(bin->error);
    reaches.push_back(std::abs(bin->value - 1) + bin->error);
  }
  std::ranges::sort(reaches);
  const double reach = reaches[reaches.size() * 9 / 10];
  const double half = half_range(std::clamp(reach, 0.1, 1.0));
  return {{plain_text("Ratio"), 1 - half, 1 + half},
          {training_band(result, true), level(x, 1), ratio}};
}

Figure map_figure(const Histogram2D& histogram, double peak) {
  if (!(peak > 0)) peak = 1;
  Figure figure;
  figure.map = {{plain_text("Events"), peak / 1000, peak, true},
                histogram.x_edges.size() - 1,
                histogram.contents};
  if (const auto correlation = histogram.correlation()) {
    figure.note = plain_text(formatted("ρ = {:.3f}", *correlation));
  }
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
  series.push_back({Style::shaded_steps, Ink::black, plain_text(validation.names.truth), edges,
                    result.truth.contents});
  if (!result.training_band.empty()) series.push_back(training_band(result, false));
  if (result.reco) {
    series.push_back(
        {Style::steps, Ink::red, plain_text(validation.names.given), edges, result.reco->contents});
  }
  const auto& unfolded = result.unfolded.histogram;
  series.push_back({Style::points, Ink::blue, plain_text(validation.names.samples),
                    bin_centres(edges), unfolded.contents, unfolded.errors});
  if (result.closure && result.closure->degrees_of_freedom > 0) {
    figure.note =
        chi_squared_text() + plain_text(formatted("/bin = {:.2f}", result.closure->chi2_per_bin()));
  }
  if (!result.closure) figure.note = plain_text("Too few to check");
  figure.lower = ratio_panel(result, figure.x);
  return figure;
}

static Figure with_calibration(Figure figure, const Validation& validation, std::size_t observable,
                               const Calibration& calibration, double tolerance) {
  figure.x.title = plain_text("Sample quantile of ") + quantity(validation.observables[observable]);
  figure.main.y.title = plain_text("Fraction of truths below");

  PlotSeries curve{Style::line, Ink::blue, plain_text(validation.names.samples),
                   calibration.quantiles};
  PlotSeries offset{Style::line, Ink::blue, {}, calibration.quantiles};
  PlotSeries band{Style::band, Ink::sky, {}, calibration.quantiles};
  double reach = tolerance;
  for (std::size_t j = 0; j < calibration.quantiles.size(); ++j) {
    const auto [fraction, error] = calibration.fractions[j];
    curve.y.push_back(fraction);
    offset.y.push_back(fraction - calibration.quantiles[j]);
    band.errors.push_back(error);
    reach = std::max(reach, std::abs(offset.y.back()) + error);
  }
  band.y = offset.y;
  figure.main.series = {curve,
                        {Style::dashed_line, Ink::black, plain_text("Exact"), {0, 1}, {0, 1}}};
  figure.note = plain_text(formatted("Distance {:.3f}", calibration.distance.value));
  figure.lower = {{plain_text("Difference"), -half_range(reach), half_range(reach)},
                  {band, level(figure.x, -tolerance), level(figure.x, tolerance),
                   level(figure.x, 0, Ink::black), offset}};
  return figure;
}

Figure calibration_figure(const Validation& validation, std::size_t region,
                          std::size_t observable) {
  return with_calibration(in_region("calibration", validation, region, observable), validation,
                          observable,
                          *validation.regions[region].observables[observable].calibration,
                          validation.rules.calibration_tolerance);
}

Figure worst_region_figure(const Validation& validation, const WorstRegion& worst) {
  const auto& name = validation.observables[worst.observable].name;
  return with_calibration(
      {"worst-region-" + name, name + " where " + worst.region, plain_text("Worst region")},
      validation, worst.observable, worst.calibration, validation.rules.region_tolerance);
}

Figure closure_by_count_figure(const Validation& validation, std::size_t observable) {
  const auto& info = validation.observables[observable];
  const auto& closure = *validation.regions[0].observables[observable].closure_by_count;
  Figure figure = in_region("closure-by-count", validation, 0, observable);
  figure.x = {plain_text("Bin of equal count in ") + quantity(info), 0.5,
              static_cast<double>(closure.cuts.size()) + 1.5};
  const double tolerance = validation.rules.closure_tolerance;
  PlotSeries points{Style::points, Ink::blue};
  double reach = tolerance;
  for (std::size_t i = 0; i < closure.bins.size(); ++i) {
    const auto [deviation, error] = closure.deviations[i];
    points.x.push_back(static_cast<double>(closure.bins[i] + 1));
    points.y.push_back(1 + deviation);
    points.errors.push_back(error);
    reach = std::max(reach, std::abs(deviation) + error);
  }
  reach = std::min(1.3 * reach, 1.0);
  figure.main = {{plain_text(validation.names.samples + " / " + lower_case(validation.names.truth)),
                  1 - reach, 1 + reach},
                 {level(figure.x, 1 - tolerance), level(figure.x, 1 + tolerance),
                  level(figure.x, 1, Ink::black), points}};
  return figure;
}

std::vector<Figure> pair_figures(const Validation& validation, const ObservablePair& pair) {
  const auto& x = validation.observables[pair.x];
  const auto& y = validation.observables[pair.y];
  const double peak =
      std::max(std::ranges::max(pair.truth.contents), std::ranges::max(pair.unfolded.contents));
  std::vector<Figure> figures;
  for (const bool truth : {true, false}) {
    const auto& histogram = truth ? pair.truth : pair.unfolded;
    const auto side = lower_case(truth ? validation.names.truth : validation.names.samples);
    Figure& figure = figures.emplace_back(map_figure(histogram, peak));
    figure.name = formatted("correlation-{}-{}-{}", x.name, y.name, side);
    figure.caption = formatted("{} against {}, {}", y.name, x.name, side);
    figure.heading = plain_text(truth ? validation.names.truth : validation.names.samples);
    figure.x = observable_axis(x, histogram.x_edges);
    figure.main.y = observable_axis(y, histogram.y_edges);
  }
  return figures;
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
                plain_text(formatted("Event {}", example.row))};
  figure.x = observable_axis(info, example.edges);
  double highest = std::ranges::max(example.samples.contents);
  if (example.abc) highest = std::max(highest, std::ranges::max(example.abc->contents));
  const double top = highest > 0 ? 1.05 * highest : 1;
  figure.main.y = {per_bin("Probability", example.edges, info.unit), 0, 1.05 * top};
  figure.main.series = {{Style::shaded_steps, Ink::blue, plain_text(validation.names.samples),
                         example.edges, example.samples.contents}};

  if (example.abc) {
    figure.main.series.push_back(
        {Style::steps, Ink::orange, plain_text("ABC"), example.edges, example.abc->contents});
  }

  // A little more room keeps a mark at the end of the range off the frame.
  const double margin = 0.03 * (figure.x.high - figure.x.low);
  figure.x.low -= margin;
  figure.x.high += margin;
  const auto mark = [&](std::string_view what, double value, Style style, Ink ink) {
    const bool shown = value > figure.x.low && value < figure.x.high;
    PlotSeries line{style, ink,
                    plain_text(shown ? std::string(what) : formatted("{} at {:.4g}", what, value))};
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
  Figure figure{"classifier", "Classifier test", plain_text("Classifier two-sample test"),
                plain_text(formatted("AUC = {:.3f} ± {:.3f}", roc.auc.value, roc.auc.error))};
  figure.x.title = plain_text("Fraction of samples accepted");
  figure.main = {{plain_text("Fraction of truths accepted")},
                 {{Style::line, Ink::blue, plain_text("Classifier"), roc.false_positive_rate,
                   roc.true_positive_rate},
                  {Style::dashed_line, Ink::black, plain_text("Chance"), {0, 1}, {0, 1}}}};
  return figure;
}

}  // namespace unsmear
