#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "unsmear/base/format.hpp"
#include "unsmear/stats/arrays.hpp"
#include "unsmear/tag/report/tagger_report.hpp"

namespace unsmear {
namespace {

using Style = PlotSeries::Style;

constexpr std::array<Ink, max_compared_taggers> tagger_inks{
    Ink::blue, Ink::red, Ink::green, Ink::orange, Ink::purple, Ink::black, Ink::grey, Ink::sky};

/// "binned adversary" becomes "binned adv.".
std::string short_label(const std::string& method) {
  return method.ends_with("adversary") ? method.substr(0, method.rfind("ersary")) + "." : method;
}

/// Returns a logarithmic axis with some room around the positive ones of `values`.
PlotAxis log_axis(const std::string& title, std::vector<double> values) {
  std::erase_if(values, [](double value) { return !(value > 0 && std::isfinite(value)); });
  if (values.empty()) values = {1};
  return {title, std::ranges::min(values) / 1.5, std::ranges::max(values) * 1.5, true};
}

/// The cells of several variables are drawn by their numbers.
std::vector<double> edges_of(const ProtectedSpectrum& spectrum) {
  if (!spectrum.edges.empty()) return spectrum.edges;
  std::vector<double> edges(spectrum.background.size() + 1);
  std::iota(edges.begin(), edges.end(), 0.5);
  return edges;
}

Figure along(const ProtectedSpectrum& spectrum, const std::string& kind, const std::string& caption,
             const std::string& heading) {
  const auto edges = edges_of(spectrum);
  Figure figure{kind + "-" + spectrum.name, caption + " against " + spectrum.name, heading};
  figure.x = {spectrum.edges.empty() ? "Cell of " + spectrum.name
                                     : quantity_text(spectrum.name, spectrum.expression),
              edges.front(), edges.back()};
  return figure;
}

std::string cut_heading(const TaggerValidation& validation) {
  return formatted("At {:g}% signal efficiency", 100 * validation.efficiency);
}

/// Returns `scale` × `values` in the bins where a random cut would leave more than `min_events`
/// effective events. `place` from 0 to 1 moves the points within their bins, so that the error bars
/// of several series stay apart.
PlotSeries bin_points(Ink ink, const PlotText& label, const ProtectedSpectrum& spectrum,
                      const CutResult& cut, std::size_t index, double min_events,
                      const std::vector<Estimate>& values, double scale, double place) {
  const auto edges = edges_of(spectrum);
  const double share = std::min(cut.background.value, 1 - cut.background.value);
  PlotSeries points{Style::points, ink, label};
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (!(share * cut.sculpting[index].counts[i].events() > min_events)) continue;
    points.add(std::lerp(edges[i], edges[i + 1], 0.15 + 0.7 * place), scale * values[i].value,
               scale * values[i].error);
  }
  return points;
}

/// Returns 1 / JSD of random cuts, with its spread, across the axis. Between the rejections at
/// which it was measured it is a power law.
PlotSeries ceiling_band(std::span<const RandomCut> ceiling, const PlotAxis& x) {
  constexpr int steps = 40;
  PlotSeries band{Style::band, Ink::pale, "Random cut"};
  for (int step = 0; step <= steps; ++step) {
    const double rejection = x.value_at(static_cast<double>(step) / steps);
    const auto high = std::ranges::upper_bound(ceiling, rejection, {}, &RandomCut::rejection);
    if (high == ceiling.begin() || high == ceiling.end()) continue;
    const auto& low = *std::prev(high);
    if (!(low.jsd.value > 0 && high->jsd.value > 0)) continue;
    const double t =
        std::log(rejection / low.rejection) / std::log(high->rejection / low.rejection);
    const double middle = std::pow(low.jsd.value / high->jsd.value, t) / low.jsd.value;
    const double spread =
        std::lerp(low.jsd.error / low.jsd.value, high->jsd.error / high->jsd.value, t);
    band.add(rejection, middle * std::cosh(spread), middle * std::sinh(spread));
  }
  return band;
}

double place_among(std::size_t index, std::size_t count) {
  return (static_cast<double>(index) + 0.5) / static_cast<double>(count);
}

}  // namespace

std::vector<TaggerSeries> series_of(const TaggerValidation& validation) {
  std::vector<TaggerSeries> all;
  for (const auto& tagger : validation.taggers) {
    if (!validation.is_scan) {
      all.push_back({tagger.name, tagger_inks.at(all.size()), {}, &tagger});
    } else if (all.empty() || all.back().members.back()->method != tagger.method) {
      all.push_back({short_label(tagger.method),
                     tagger_inks.at(all.size()),
                     {},
                     &best_tagger(validation, tagger.method)});
    }
    all.back().members.push_back(&tagger);
  }
  return all;
}

Figure rejection_figure(std::span<const TaggerSeries> all) {
  Figure figure{"roc", "ROC curves", "ROC"};
  figure.x = {"Signal efficiency", 0.1, 1};
  std::vector<double> values{1.5};
  for (const auto& [label, ink, members, tagger] : all) {
    PlotSeries curve{Style::line, ink, label};
    for (std::size_t i = 0; i < tagger->roc_signal.size(); ++i) {
      if (tagger->roc_signal[i] < figure.x.low || !(tagger->roc_background[i] > 0)) continue;
      curve.add(tagger->roc_signal[i], 1 / tagger->roc_background[i]);
    }
    values.insert(values.end(), curve.y.begin(), curve.y.end());
    figure.main.series.push_back(curve);
  }
  figure.main.y = log_axis("Background rejection", values);
  return figure;
}

Figure trade_off_figure(const TaggerValidation& validation, std::span<const TaggerSeries> all,
                        std::size_t spectrum) {
  const auto& variable = validation.spectra[spectrum];
  Figure figure{"trade-off-" + variable.name, "Rejection against the sculpting of " + variable.name,
                variable.name};
  std::vector<double> xs, ys;
  std::vector<PlotSeries> marks;
  for (const auto& [label, ink, members, shown] : all) {
    PlotSeries points{Style::points, ink, label};
    for (const auto* tagger : members) {
      const auto [x, width] = tagger->cut.rejection();
      const auto& own = tagger->cut.sculpting[spectrum];
      if (!(x > 0 && own.jsd.value > 0)) continue;
      const double y = 1 / own.jsd.value;
      // The bars are symmetric in the logarithm.
      const double across = std::exp(std::min(width / x, 1.0));
      const double up = std::exp(std::min(own.jsd.error / own.jsd.value, 1.0));
      marks.push_back({Style::line, ink, {}, {x / across, x * across}, {y, y}});
      marks.push_back({Style::line, ink, {}, {x, x}, {y / up, y * up}});
      points.add(x, y, 0);
      xs.insert(xs.end(), {x / across, x * across});
      ys.insert(ys.end(), {y / up, y * up, 1 / own.chance.value});
    }
    marks.push_back({Style::dashed_line, ink, {}, points.x, points.y});
    marks.push_back(points);
  }
  figure.x = log_axis("Rejection " + rejection_name(validation.efficiency), xs);
  figure.main.y = log_axis("1 / JSD", ys);

  // ROOT labels only the decades of a logarithmic x axis.
  figure.x.log = figure.x.high > 100 * figure.x.low;
  if (!xs.empty() && all.size() > 5) figure.x.high = 1.05 * std::ranges::max(xs);
  if (const auto band = ceiling_band(variable.ceiling, figure.x); band.x.size() >= 2) {
    figure.main.y.high = std::max(figure.main.y.high, 1.1 * (band.y[0] + band.errors[0]));
    figure.main.series.push_back(band);
  }
  // A tall legend fits only beside the points.
  if (all.size() > 5) figure.x.high = figure.x.value_at(2.4);
  std::ranges::copy(marks, std::back_inserter(figure.main.series));
  return figure;
}

Figure shape_figure(const TaggerValidation& validation, std::span<const TaggerSeries> all,
                    std::size_t spectrum) {
  const auto& variable = validation.spectra[spectrum];
  Figure figure = along(variable, "shape", "The background's shape", cut_heading(validation));
  const auto shares = [](std::vector<double> sums) {
    const double sum = sum_of(sums);
    for (double& value : sums) value = sum > 0 ? value / sum : 0;
    return sums;
  };
  const auto edges = edges_of(variable);
  auto& series = figure.main.series;
  series.push_back({Style::shaded_steps, Ink::grey, "No cut", edges, shares(variable.background)});
  series.push_back(
      dashed({Style::steps, Ink::grey, "Signal, no cut", edges, shares(variable.signal)}));
  for (const auto& [label, ink, members, tagger] : all) {
    const auto& passing = tagger->cut.sculpting[spectrum].passing;
    std::vector<double> sums(passing.size());
    std::ranges::transform(passing, sums.begin(), &Estimate::value);
    if (!(sum_of(sums) > 0)) continue;
    series.push_back(all.size() > 1 ? PlotSeries{Style::steps, ink, label, edges, shares(sums)}
                                    : bin_points(ink, "After the cut", variable, tagger->cut,
                                                 spectrum, 0, passing, 1 / sum_of(sums), 0.5));
  }
  double top = 0.01;
  for (const auto& own : series) {
    for (const double y : own.y) top = std::max(top, y);
  }
  figure.main.y = {"Share of events", 0, 1.1 * top};
  return figure;
}

Figure flatness_figure(const TaggerValidation& validation, std::span<const TaggerSeries> all,
                       std::size_t spectrum) {
  const auto& variable = validation.spectra[spectrum];
  Figure figure =
      along(variable, "flatness", "Relative background efficiency", cut_heading(validation));
  figure.main = {{"Efficiency / mean", 0, 3}, {level(figure.x, 1)}};
  // Many error bars would hide each other.
  const bool as_lines = all.size() > 3;
  for (std::size_t i = 0; i < all.size(); ++i) {
    const CutResult& cut = all[i].shown->cut;
    auto points = bin_points(all[i].ink, all[i].label, variable, cut, spectrum, as_lines ? 8 : 2,
                             cut.sculpting[spectrum].efficiency, cut.rejection().value,
                             place_among(i, all.size()));
    if (as_lines) points = {Style::line, points.ink, points.label, points.x, points.y};
    for (const double y : points.y) {
      figure.main.y.high = std::max(figure.main.y.high, std::min(1.1 * y, 6.0));
    }
    figure.main.series.push_back(points);
  }
  return figure;
}

Figure efficiency_figure(const TaggerValidation& validation, const TaggerResult& tagger,
                         std::size_t spectrum) {
  const auto& variable = validation.spectra[spectrum];
  Figure figure = along(variable, "efficiency-" + tagger.name,
                        "Background efficiency of " + tagger.name, tagger.name);
  const auto& cuts = tagger.working_points;
  std::vector<double> values;
  for (std::size_t i = cuts.size(); i-- > 0;) {
    const CutResult& cut = cuts[i].cut;
    if (!(cut.background.value > 0)) continue;
    const auto points =
        bin_points(tagger_inks.at(i), formatted("{}% of signal", cuts[i].percent), variable, cut,
                   spectrum, 2, cut.sculpting[spectrum].efficiency, 1, place_among(i, cuts.size()));
    values.insert(values.end(), points.y.begin(), points.y.end());
    values.push_back(cut.background.value / 2);
    figure.main.series.push_back(level(figure.x, cut.background.value, points.ink));
    figure.main.series.push_back(points);
  }
  figure.main.y = log_axis("Background efficiency", values);
  return figure;
}

}  // namespace unsmear
