#include "unsmear/report/figure.hpp"

#include <algorithm>
#include <cmath>

namespace unsmear {
namespace {

using Style = PlotSeries::Style;

// The gaps from the legend to the frame and to the data, as shares of the frame.
constexpr double inset = 0.05;
constexpr double clearance = 0.025;

bool covers_data(const PlotAxis& x, const PlotPanel& panel, PlotPoint corner, PlotPoint size) {
  // Whether the legend meets the rectangle that two points span.
  const auto meets = [&](PlotPoint a, PlotPoint b) {
    return x.place(std::max(a.x, b.x)) > corner.x - clearance &&
           x.place(std::min(a.x, b.x)) < corner.x + size.x + clearance &&
           panel.y.place(std::max(a.y, b.y)) > corner.y - size.y - clearance &&
           panel.y.place(std::min(a.y, b.y)) < corner.y + clearance;
  };
  for (const auto& series : panel.series) {
    for (std::size_t i = 0; i < series.errors.size(); ++i) {
      const double error = series.errors[i];
      if (meets({series.x[i], series.y[i] - error}, {series.x[i], series.y[i] + error})) {
        return true;
      }
    }
    if (series.style == Style::points) continue;
    const auto points = outline(series);
    for (std::size_t i = 1; i < points.size(); ++i) {
      const auto along = [&](double t) {
        return PlotPoint{std::lerp(points[i - 1].x, points[i].x, t),
                         std::lerp(points[i - 1].y, points[i].y, t)};
      };
      // Short pieces keep a long diagonal from claiming the whole frame.
      constexpr int pieces = 32;
      for (int k = 0; k < pieces; ++k) {
        if (meets(along(1.0 * k / pieces), along((k + 1.0) / pieces))) return true;
      }
      const bool area = series.style == Style::steps || series.style == Style::shaded_steps;
      if (area && meets(points[i - 1], {points[i].x, panel.y.low})) return true;
    }
  }
  return false;
}

}  // namespace

double PlotAxis::place(double value) const {
  if (!log) return (value - low) / (high - low);
  return value > 0 ? std::log(value / low) / std::log(high / low) : -1;
}

double PlotAxis::value_at(double place) const {
  return log ? low * std::pow(high / low, place) : low + place * (high - low);
}

void PlotSeries::add(double at, double value) {
  x.push_back(at);
  y.push_back(value);
}

void PlotSeries::add(double at, double value, double error) {
  add(at, value);
  errors.push_back(error);
}

double PlotSeries::reach(double middle) const {
  double largest = 0;
  for (std::size_t i = 0; i < y.size(); ++i) {
    largest = std::max(largest, std::abs(y[i] - middle) + (errors.empty() ? 0 : errors[i]));
  }
  return largest;
}

std::vector<PlotPoint> outline(const PlotSeries& series) {
  std::vector<PlotPoint> points;
  for (std::size_t i = 0; i < series.y.size(); ++i) {
    const double lift = series.style == Style::band ? series.errors[i] : 0;
    points.push_back({series.x[i], series.y[i] + lift});
    if (series.style == Style::steps || series.style == Style::shaded_steps) {
      points.push_back({series.x[i + 1], series.y[i]});
    }
  }
  if (series.style == Style::band) {
    for (std::size_t i = series.y.size(); i-- > 0;) {
      points.push_back({series.x[i], series.y[i] - series.errors[i]});
    }
  }
  return points;
}

PlotSeries level(const PlotAxis& x, double y, Ink ink, const PlotText& label) {
  return {Style::dashed_line, ink, label, {x.low, x.high}, {y, y}};
}

PlotSeries step_band(const PlotText& label, const std::vector<double>& edges,
                     const std::vector<double>& y, const std::vector<double>& errors) {
  PlotSeries band{Style::band, Ink::sky, label};
  for (std::size_t i = 0; i < 2 * errors.size(); ++i)
    band.add(edges[(i + 1) / 2], y[i / 2], errors[i / 2]);
  return band;
}

PlotSeries dashed(const PlotSeries& steps) {
  PlotSeries line{Style::dashed_line, steps.ink, steps.label};
  for (const auto [x, y] : outline(steps)) line.add(x, y);
  return line;
}

std::vector<double> bin_centres(const std::vector<double>& edges) {
  std::vector<double> centres(edges.size() - 1);
  for (std::size_t i = 0; i < centres.size(); ++i) centres[i] = (edges[i] + edges[i + 1]) / 2;
  return centres;
}

PlotPoint place_legend(const PlotAxis& x, PlotPanel& panel, PlotPoint size) {
  const double right = 1 - inset - size.x;
  const PlotPoint corners[] = {{right, 1 - inset}, {inset, 1 - inset}, {right, inset + size.y}};
  for (int attempt = 0; attempt < 30; ++attempt) {
    for (const PlotPoint corner : corners) {
      if (!covers_data(x, panel, corner, size)) return corner;
    }
    panel.y.high = panel.y.value_at(1.05);
  }
  return corners[0];
}

}  // namespace unsmear
