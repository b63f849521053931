#include "unsmear/xsec/report/cross_section_figures.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <ranges>
#include <set>

#include "unsmear/base/format.hpp"

namespace unsmear {
namespace {

using Style = PlotSeries::Style;
using Observable = CrossSections::Observable;

constexpr std::array source_inks{Ink::blue,   Ink::red,    Ink::green,
                                 Ink::orange, Ink::purple, Ink::grey};
constexpr std::size_t max_sources = 5;  ///< In one plot.
constexpr std::array prediction_inks{Ink::green, Ink::orange, Ink::purple, Ink::sky};

/// A double-differential spectrum's name is not that of its first variable.
PlotText axis_text(const Observable& observable) {
  const bool is_sliced = !observable.slices.empty() && observable.expression.size() <= 20;
  return quantity_text(is_sliced ? observable.expression : observable.name, observable.expression);
}

Figure figure_of(const std::string& kind, const std::string& heading,
                 const Observable& observable) {
  const auto name = observable.name + (observable.is_normalised ? ", normalised" : "");
  Figure figure{kind + "-" + name, name, heading};
  if (!observable.slices.empty()) {
    const auto& slice = observable.slices[0];
    figure.name += formatted("-{}-to-{}", slice.low, slice.high);
    figure.caption += " at " + observable.slice_name();
    figure.note = formatted("{:g} < ", slice.low) + expression_text(observable.slice_expression) +
                  formatted(" < {:g} {}", slice.high, observable.slice_unit);
  }
  figure.x = {with_unit(axis_text(observable), observable.unit), observable.edges.front(),
              observable.edges.back()};
  return figure;
}

/// Returns `scale` × values / reference in the observable's bins, or 0 where the reference is ≤ 0.
std::vector<double> over(const Observable& observable, const BinValues& values,
                         const BinValues& reference, double scale = 1) {
  std::vector<double> ratios(observable.bins());
  for (const auto i : observable.bin_indices()) {
    if (reference[i] > 0) ratios[i - observable.first] = scale * values[i] / reference[i];
  }
  return ratios;
}

PlotSeries steps(const Observable& observable, std::vector<double> y, Ink ink,
                 std::string_view label = "") {
  return {Style::steps, ink, label, observable.edges, std::move(y)};
}

PlotSeries points(const Observable& observable, std::vector<double> y, std::vector<double> errors,
                  std::string_view label = "") {
  const auto centres = bin_centres(observable.edges);
  return {Style::points, Ink::black, label, centres, std::move(y), std::move(errors)};
}

PlotSeries band(const Observable& observable, double middle, const std::vector<double>& errors) {
  return step_band("Uncertainty", observable.edges, std::vector(errors.size(), middle), errors);
}

/// Adds a line at `middle`, and an axis around it that holds all the series.
PlotPanel around(double middle, const PlotAxis& x, std::string_view title,
                 std::vector<PlotSeries> series) {
  double reach = 0.01;
  for (const auto& own : series) reach = std::max(reach, own.reach(middle));
  series.insert(series.begin() + (series[0].style == Style::band ? 1 : 0), level(x, middle));
  return {{title, middle - 1.2 * reach, middle + 1.2 * reach}, std::move(series)};
}

BinValues errors_without_systematics(const CrossSections& result) {
  return errors_of(result.covariance(CrossSections::Source::Kind::method));
}

std::vector<double> percent_errors(const CrossSections& result, const Observable& observable,
                                   const DenseMatrix& covariance) {
  return over(observable, errors_of(covariance), result.fitted, 100);
}

/// Returns the indices of the sources that an observable's plot shows, the largest first.
std::vector<std::size_t> largest_sources(const CrossSections& result,
                                         const Observable& observable) {
  std::vector<std::size_t> order(result.sources.size());
  std::vector<double> sizes(order.size());
  for (std::size_t i = 0; i < order.size(); ++i) {
    const auto percents = percent_errors(result, observable, result.sources[i].covariance);
    order[i] = i;
    sizes[i] = dot(percents, percents);
  }
  std::ranges::stable_sort(order, std::greater(), [&](std::size_t i) { return sizes[i]; });
  order.resize(std::min(order.size(), max_sources));
  return order;
}

/// Returns a line style for each source: first the inks, then the same in dashes. A source has one
/// style in all plots, and those that every result has keep theirs from one result to the next. The
/// others take the least used style that no source in a plot of theirs has.
std::vector<std::size_t> source_styles(const CrossSections& result) {
  constexpr std::size_t styles = 2 * source_inks.size(), none = styles;
  const std::array usual{"data", "simulation", "prior"};
  std::vector<std::set<std::size_t>> neighbours(result.sources.size());
  for (const auto& observable : result.spectra()) {
    for (const auto& panel : observable.panels()) {
      const auto shown = largest_sources(result, panel);
      for (const auto i : shown) neighbours[i].insert(shown.begin(), shown.end());
    }
  }
  std::vector<std::size_t> chosen(result.sources.size(), none), uses(styles);
  for (std::size_t i = 0; i < chosen.size(); ++i) {
    const auto* const known = std::ranges::find(usual, result.sources[i].name);
    if (known != usual.end()) {
      chosen[i] = known - usual.begin();
    } else if (!neighbours[i].empty()) {
      chosen[i] = std::ranges::min(std::views::iota(usual.size(), styles), {}, [&](auto style) {
        return std::pair(
            std::ranges::any_of(neighbours[i], [&](auto other) { return chosen[other] == style; }),
            uses[style]);
      });
      ++uses[chosen[i]];
    }
  }
  return chosen;
}

/// Returns a title such as dσ / dx, (1/σ) dσ / dx or d²σ / dx dy.
PlotText density_text(const Observable& observable) {
  const bool is_simple = std::ranges::count(observable.expression, '(') == 1;
  const bool is_double = !observable.slices.empty();
  PlotText text = observable.is_normalised ? "(1/σ) d" : "d";
  if (is_double) text = text + superscript("2");
  text = text + "σ / d" + (is_simple || is_double ? axis_text(observable) : observable.name);
  return is_double ? text + " d" + expression_text(observable.slice_expression) : text;
}

Figure figure_of_all_bins(const std::string& name, const std::string& heading, std::size_t bins) {
  Figure figure{name, heading, heading};
  figure.x = {"Bin", -0.5, static_cast<double>(bins) - 0.5};
  return figure;
}

}  // namespace

Figure spectrum_figure(const CrossSections& result, const Observable& observable) {
  Figure figure =
      figure_of("cross-section", formatted("{:.4g} fb", result.luminosity / 1000), observable);
  figure.heading = figure.heading + superscript("-1");
  const auto errors = errors_of(result.covariance());
  const BinValues& reference = !result.prediction.empty() ? result.prediction : result.fitted;
  std::vector<PlotSeries> ratios;
  if (!result.prediction.empty()) {
    figure.main.series.push_back(
        steps(observable, observable.densities(reference), Ink::blue, "Simulation"));
  }
  for (std::size_t k = 1; k < result.predictions.size(); ++k) {
    const auto& own = result.predictions[k];
    if (!own.covers(observable)) continue;
    const auto styled = [&](std::vector<double> y, std::string_view label) {
      const auto line = steps(observable, std::move(y),
                              prediction_inks.at((k - 1) % prediction_inks.size()), label);
      return (k - 1) / prediction_inks.size() % 2 == 0 ? line : dashed(line);
    };
    figure.main.series.push_back(styled(observable.densities(own.values), own.name));
    ratios.push_back(styled(over(observable, own.values, reference), ""));
  }
  if (!result.truth.empty()) {
    figure.main.series.push_back(
        steps(observable, observable.densities(result.truth), Ink::red, "Truth"));
    ratios.push_back(steps(observable, over(observable, result.truth, reference), Ink::red));
  }
  figure.main.series.push_back(points(observable, observable.densities(result.values),
                                      observable.densities(errors),
                                      result.truth.empty() ? "Data" : "Pseudo-data"));
  ratios.push_back(points(observable, over(observable, result.values, reference),
                          over(observable, errors, reference)));
  figure.lower =
      around(1, figure.x, result.prediction.empty() ? "Over fit" : "Over sim.", std::move(ratios));

  double low = INFINITY, high = 0;
  for (const auto& series : figure.main.series) {
    for (std::size_t i = 0; i < series.y.size(); ++i) {
      low = std::min(low, series.y[i]);
      high = std::max(high, series.y[i] + (series.errors.empty() ? 0 : series.errors[i]));
    }
  }
  const bool is_log = low > 0 && high > 20 * low;
  figure.main.y = {with_unit(density_text(observable), observable.density_unit()),
                   is_log ? low / 2 : std::min(1.1 * low, 0.0),
                   high > 0 ? (is_log ? 1.6 : 1.08) * high : 1, is_log};
  return figure;
}

Figure uncertainty_figure(const CrossSections& result, const Observable& observable) {
  Figure figure = figure_of("uncertainty", "Sources of uncertainty", observable);
  const auto styles = source_styles(result);
  auto& series = figure.main.series;
  series.push_back(steps(observable, percent_errors(result, observable, result.covariance()),
                         Ink::black, "total"));
  for (const auto i : largest_sources(result, observable)) {
    const std::size_t turn = styles[i];
    const auto& source = result.sources[i];
    const auto own = steps(observable, percent_errors(result, observable, source.covariance),
                           source_inks.at(turn % source_inks.size()), source.name);
    series.push_back(turn < source_inks.size() ? own : dashed(own));
  }
  figure.main.y = {"Uncertainty [%]", 0, 1.1 * std::max(std::ranges::max(series[0].y), 0.01)};
  return figure;
}

Figure cross_check_figure(const CrossSections& result, const Observable& observable) {
  Figure figure = figure_of("cross-check", "Cross-checks", observable);
  std::vector series{
      band(observable, 1, over(observable, errors_without_systematics(result), result.values))};
  for (const auto& own : result.cross_checks) {
    series.push_back(steps(observable, over(observable, own.values, result.values),
                           source_inks.at(series.size()), own.name));
  }
  figure.main = around(1, figure.x, "Over the measurement", std::move(series));
  return figure;
}

Figure stress_figure(const CrossSections& result, const Observable& observable) {
  Figure figure = figure_of("stress", "Stress tests", observable);
  std::vector series{band(
      observable, 0, over(observable, errors_without_systematics(result), result.fitted, 100))};
  for (const auto& stress : result.stresses) {
    series.push_back(
        steps(observable, over(observable, stress.values, result.fitted, 100), Ink::grey));
  }
  const auto worst =
      std::ranges::max_element(series.begin() + 1, series.end(), {},
                               [](const PlotSeries& own) { return dot(own.y, own.y); });
  worst->ink = Ink::red;
  worst->label = result.stresses[worst - series.begin() - 1].name;
  std::swap(*worst, series.back());
  figure.main = around(0, figure.x, "Bias [%]", std::move(series));
  return figure;
}

Figure closure_figure(const CrossSections::Closure& closure, const Observable& observable) {
  Figure figure = figure_of("closure-" + closure.name, "Closure on " + closure.name, observable);
  figure.main = around(1, figure.x, "Unfolded / truth",
                       {points(observable, over(observable, closure.values, closure.truth),
                               over(observable, errors_of(closure.covariance), closure.truth))});
  return figure;
}

Figure correlation_figure(const std::string& source, const DenseMatrix& covariance) {
  Figure figure = figure_of_all_bins("correlation-" + source, source, covariance.rows);
  figure.main.y = figure.x;
  figure.map = {{"Correlation", -1, 1}, covariance.columns, correlation_of(covariance).values};
  for (double& value : figure.map->values) value = std::clamp(value, -1.0, 1.0);
  return figure;
}

Figure coverage_figure(const CrossSections& result) {
  constexpr double nominal = 68.27;
  Figure figure =
      figure_of_all_bins("coverage", formatted("{} pseudo-experiments", result.pseudo_experiments),
                         result.coverage.size());
  const double error =
      std::sqrt(nominal * (100 - nominal) / static_cast<double>(result.pseudo_experiments));
  PlotSeries series{Style::points, Ink::blue};
  for (const double share : result.coverage) {
    series.add(static_cast<double>(series.x.size()), 100 * share, error);
  }
  figure.main = around(nominal, figure.x, "Coverage [%]", {series});
  return figure;
}

}  // namespace unsmear
