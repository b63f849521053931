#include "unsmear/report/measurement_figures.hpp"

#include <algorithm>
#include <cmath>

#include "unsmear/base/format.hpp"

namespace unsmear {
namespace {

using Style = PlotSeries::Style;

PlotText symbol(const Ensemble& ensemble) {
  return plain_text(ensemble.parameter == "alpha" ? "α" : ensemble.parameter);
}

PlotText axis_title(std::string_view prefix, const Ensemble& ensemble) {
  return plain_text(prefix) + with_unit(symbol(ensemble), ensemble.degrees ? "deg" : "");
}

Figure at_truth(std::string_view kind, std::string_view caption, const Ensemble& ensemble) {
  return {formatted("{}-{}-{:g}", kind, ensemble.parameter, ensemble.truth),
          formatted("{} at {} = {:g}", caption, ensemble.parameter, ensemble.truth),
          plain_text("True ") + symbol(ensemble) +
              plain_text(formatted(" = {:g}, {} events", ensemble.truth, ensemble.events))};
}

/// A histogram of log₁₀ of positive values.
Figure decade_figure(const std::string& name, const std::string& title,
                     std::vector<double> values) {
  constexpr std::size_t bins = 30;
  for (double& value : values) value = std::log10(std::max(value, 1e-6));
  std::ranges::sort(values);
  const double low = values.front() - 0.1, high = values.back() + 0.1;
  PlotSeries series{Style::shaded_steps, Ink::blue, {}, {}, std::vector<double>(bins)};
  for (std::size_t i = 0; i <= bins; ++i) {
    series.x.push_back(std::pow(10, std::lerp(low, high, static_cast<double>(i) / bins)));
  }
  for (const double value : values)
    ++series.y[static_cast<std::size_t>((value - low) / (high - low) * bins)];
  Figure figure{name, title, plain_text("Integration")};
  figure.note = plain_text(formatted("Median {:.4g}", std::pow(10, values[values.size() / 2])));
  figure.x = {plain_text(title), series.x.front(), series.x.back(), true};
  figure.main = {{plain_text("Events"), 0, 1.1 * std::ranges::max(series.y)}, {series}};
  return figure;
}

}  // namespace

Figure likelihood_figure(const Ensemble& ensemble, bool whole) {
  Figure figure =
      at_truth(whole ? "scan" : "likelihood", whole ? "Whole scan" : "Likelihood", ensemble);
  const double reach = whole ? INFINITY : 1.6 * ensemble.reco_width + std::abs(ensemble.bias.value);
  figure.x = {axis_title("", ensemble), std::max(ensemble.values.front(), ensemble.truth - reach),
              std::min(ensemble.values.back(), ensemble.truth + reach)};
  const double top =
      whole
          ? 1.05 * std::max({std::ranges::max(ensemble.reco), std::ranges::max(ensemble.hard), 1.0})
          : 5;
  figure.main.y = {plain_text("-Δ log L"), 0, top};
  const auto add = [&](Style style, Ink ink, const char* label, const std::vector<double>& curve) {
    PlotSeries series{style, ink, plain_text(label)};
    for (std::size_t i = 0; i < curve.size(); ++i) {
      const double x = ensemble.values[i];
      if (x < figure.x.low || x > figure.x.high || curve[i] > top) continue;
      series.x.push_back(x);
      series.y.push_back(curve[i]);
    }
    if (series.x.size() > 1) figure.main.series.push_back(series);
  };
  for (const auto& curve : ensemble.sampled) {
    add(Style::line, Ink::sky, &curve == &ensemble.sampled[0] ? "Sampled networks" : "", curve);
  }
  add(Style::dashed_line, Ink::black, "Hard level", ensemble.hard);
  add(Style::line, Ink::blue, "Reco level", ensemble.reco);
  if (!whole) figure.main.series.push_back(level(figure.x, 0.5));
  return figure;
}

Figure best_fit_figure(const Ensemble& ensemble) {
  constexpr std::size_t bins = 30;
  Figure figure = at_truth("best-fits", "Best fits", ensemble);
  figure.heading = symbol(ensemble) + plain_text(formatted(" = {:g}", ensemble.truth));
  const double low = std::max(ensemble.values.front(), ensemble.truth - 2 * ensemble.reco_width);
  const double high = std::min(ensemble.values.back(), ensemble.truth + 2 * ensemble.reco_width);
  std::vector<double> edges;
  for (std::size_t i = 0; i <= bins; ++i)
    edges.push_back(std::lerp(low, high, static_cast<double>(i) / bins));
  Histogram2D histogram(edges, edges);
  for (std::size_t i = 0; i < ensemble.reco_best.size(); ++i) {
    histogram.fill(ensemble.hard_best[i], ensemble.reco_best[i], 1);
  }
  figure.x = {axis_title("Hard-level best ", ensemble), low, high};
  figure.main = {{axis_title("Reco-level best ", ensemble), low, high},
                 {{Style::dashed_line, Ink::grey, {}, {low, high}, {low, high}}}};
  figure.map = {{plain_text("Pseudo-experiments"), 0.5,
                 std::max(std::ranges::max(histogram.contents), 10.0), true},
                bins,
                histogram.contents};
  return figure;
}

std::vector<Figure> integration_figures(const IntegrationDiagnostics& integration) {
  std::vector<double> percents, efficiencies;
  for (std::size_t i = 0; i < integration.errors.size(); ++i) {
    percents.push_back(100 * integration.errors[i]);
    efficiencies.push_back(100 * integration.effective_points[i] / integration.points[i]);
  }
  return {decade_figure("integration-error", "Relative error [%]", percents),
          decade_figure("integration-points", "Points", integration.points),
          decade_figure("integration-effective-points", "Effective points",
                        integration.effective_points),
          decade_figure("integration-efficiency", "Effective over all points [%]", efficiencies)};
}

}  // namespace unsmear
