#include <algorithm>
#include <array>

#include "unsmear/base/json.hpp"
#include "unsmear/base/text.hpp"
#include "unsmear/report/page.hpp"
#include "unsmear/unfold/report/unfolding_figures.hpp"
#include "unsmear/unfold/report/unfolding_report.hpp"

namespace unsmear {
namespace {

using Style = PlotSeries::Style;
using Models = std::span<const Validation>;

constexpr std::size_t max_compared_slices = 12;
constexpr std::array<Ink, max_compared_models> model_inks{Ink::blue,   Ink::green, Ink::orange,
                                                          Ink::purple, Ink::grey,  Ink::sky};

PlotSeries series_of(Models models, std::size_t m, Style style, std::vector<double> x,
                     std::vector<double> y) {
  return {style, model_inks.at(m), models[m].names.samples, std::move(x), std::move(y)};
}

// Each figure is the first model's, with all models' curves in place of its own.

Figure compared_histograms(Models models, std::size_t region, std::size_t observable) {
  Figure figure = histogram_figure(models[0], region, observable);
  figure.note = {};
  std::erase_if(figure.main.series, [](const PlotSeries& own) {
    return own.style == Style::points || own.style == Style::band;
  });
  // A long legend would squeeze a logarithmic axis, and the ratios show the tails.
  if (auto& y = figure.main.y; y.log) y = {y.title, 0, y.high / 1.4};
  auto& lower = *figure.lower;
  lower.y.low = 0.3;
  lower.y.high = 1.7;
  std::erase_if(lower.series,
                [](const PlotSeries& own) { return own.style != Style::dashed_line; });
  for (std::size_t m = 0; m < models.size(); ++m) {
    const auto& result = models[m].regions[region].observables[observable];
    const auto& contents = result.unfolded.histogram.contents;
    figure.main.series.push_back(series_of(models, m, Style::steps, result.edges, contents));
    figure.main.y.high = std::max(figure.main.y.high, 1.08 * std::ranges::max(contents));
    PlotSeries ratio{Style::line, model_inks.at(m)};
    for (std::size_t i = 0; i < contents.size(); ++i) {
      if (!result.unfolded.ratio[i]) continue;
      ratio.add((result.edges[i] + result.edges[i + 1]) / 2, result.unfolded.ratio[i]->value);
    }
    lower.series.push_back(ratio);
  }
  return figure;
}

Figure compared_calibrations(Models models, std::size_t observable) {
  Figure figure = calibration_figure(models[0], 0, observable);
  figure.note = {};
  figure.lower.reset();
  figure.main.series.erase(figure.main.series.begin());
  for (std::size_t m = 0; m < models.size(); ++m) {
    const auto& calibration = models[m].regions[0].observables[observable].calibration;
    if (!calibration) continue;
    auto& curve = figure.main.series.emplace_back(
        series_of(models, m, Style::line, calibration->quantiles, {}));
    for (const auto& fraction : calibration->fractions) curve.y.push_back(fraction.value);
  }
  return figure;
}

Figure posteriors(Models models, const ExamplePosterior& example) {
  Figure figure = example_figure(models[0], example);
  auto& series = figure.main.series;
  series.erase(series.begin());
  if (example.abc) {
    series[0].style = Style::shaded_steps;
    series[0].ink = Ink::black;
  }
  // A model that has collapsed onto one value runs off the top, and leaves the others readable.
  const double tallest = 2 * figure.main.y.high;
  for (std::size_t m = 0; m < models.size(); ++m) {
    const auto* own = models[m].example(example.row, example.observable);
    if (own == nullptr) continue;
    auto shares = own->samples.contents;
    for (double& share : shares) share = std::min(share, tallest);
    figure.main.y.high = std::max(figure.main.y.high, std::ranges::max(shares));
    series.push_back(series_of(models, m, Style::steps, own->edges, shares));
  }
  return figure;
}

/// Returns the featured observables, and in the full phase space the others too.
std::vector<std::size_t> shown(const Validation& first, std::size_t region) {
  auto observables = first.featured;
  for (std::size_t i = 0; region == 0 && i < std::min<std::size_t>(first.observables.size(), 40);
       ++i) {
    if (std::ranges::count(first.featured, i) == 0) observables.push_back(i);
  }
  return observables;
}

}  // namespace

RenderedReport render_comparison(Models models, const ReportContext& context, bool with_pdfs,
                                 const Monitor& monitor) {
  const auto& first = models.front();
  ReportPage page(context);
  page.add_context();
  page.add_heading(
      "scores", "Scores",
      "Closure is χ² per bin, about 1 for an exact model, with the largest relative deviation. "
      "Calibration is the largest distance from the diagonal. The AUC of an exact model is 0.5. A "
      "smaller CRPS is sharper and still right. ✗ marks a failed check.");
  page.add_table(comparison_table(models));

  page.add_heading("distributions", "Distributions",
                   "The lower panels show each model's ratio to the true values.");
  for (std::size_t r = 0; r < std::min(first.regions.size(), max_compared_slices + 1); ++r) {
    if (first.regions[r].events == 0) continue;
    if (r > 0) page.add_subheading("Slice " + first.regions[r].name);
    for (const auto i : shown(first, r)) page.add_plot(compared_histograms(models, r, i));
  }

  if (!first.names.given.empty()) {
    page.add_heading("calibration", "Calibration",
                     "How often the true value lies below each quantile of its event's samples. "
                     "Too narrow samples give a flat curve.");
    for (const auto i : first.featured) {
      if (first.regions[0].observables[i].calibration)
        page.add_plot(compared_calibrations(models, i));
    }
    page.add_heading("events", "Single events",
                     "ABC shows the true values of the simulated events that are nearest in what "
                     "the models are given. Tall bins are cut off.");
    for (const auto& example : first.examples) page.add_plot(posteriors(models, example));
  }

  page.add_heading("trainings", "Trainings", "Each method has a loss of its own.");
  page.add_loss_plots();

  page.add_heading("checks", "Verdicts", "A report on one model has all its checks.");
  Json json{{"models", Json::array()}};
  std::vector<std::string> verdicts;
  for (const auto& model : models) {
    page.add_subheading(model.names.samples);
    page.add_verdict(model.verdict, model.invalid_weights);
    json["models"].emplace_back(validation_json(model))["name"] = model.names.samples;
    verdicts.push_back(model.names.samples + ": " + model.verdict.summary);
  }
  return std::move(page).finish(std::move(json), join(verdicts, "\n"), with_pdfs, monitor);
}

}  // namespace unsmear
