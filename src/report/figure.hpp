#pragma once

#include <optional>
#include <string>
#include <vector>

#include "unsmear/report/plot_text.hpp"

namespace unsmear {

/// Okabe and Ito's colours, which stay distinct for colour-blind readers, and greys.
enum class Ink { black, grey, pale, blue, red, green, orange, purple, sky };

struct PlotAxis {
  PlotText title;
  double low = 0;
  double high = 1;
  bool log = false;

  /// Returns a value's position, from 0 at the low end to 1 at the high end.
  [[nodiscard]] double place(double value) const;
  [[nodiscard]] double value_at(double place) const;
};

/// One curve or set of points. All its numbers must be finite.
struct PlotSeries {
  enum class Style {
    steps,         ///< x holds the bin edges.
    shaded_steps,  ///< Steps over a pale area.
    points,        ///< x holds the centres; with error bars.
    line,
    dashed_line,
    band,  ///< y ± error.
  };

  Style style = Style::line;
  Ink ink = Ink::black;
  PlotText label;  ///< A series without one is left out of the legend.
  std::vector<double> x;
  std::vector<double> y;
  std::vector<double> errors;  ///< Only points and bands have errors.

  void add(double at, double value);
  void add(double at, double value, double error);
  /// Returns how far the values reach from `middle`, with their errors.
  [[nodiscard]] double reach(double middle) const;
};

struct PlotPanel {
  PlotAxis y;
  std::vector<PlotSeries> series;  ///< Drawn in this order.
};

/// Even cells that fill the main panel. Those below the colour scale stay white.
struct ColourMap {
  PlotAxis z;
  std::size_t columns = 1;
  std::vector<double> values;  ///< Row after row, from the bottom.
};

/// One plot, as plain data.
struct Figure {
  std::string name;     ///< Any text; its PDF's name is made from it.
  std::string caption;  ///< Any text, for the page.
  PlotText heading;     ///< Above the frame.
  PlotText note;        ///< A last line of the legend, or beside the heading of a colour map.
  PlotAxis x;
  PlotPanel main;
  std::optional<PlotPanel> lower;  ///< A panel for ratios or differences.
  std::optional<ColourMap> map;
};

struct PlotPoint {
  double x = 0;
  double y = 0;
};

/// Returns the corners of a line or of steps, or the outline of a band, in the series' own units.
std::vector<PlotPoint> outline(const PlotSeries& series);

/// Returns a dashed line across the axis.
PlotSeries level(const PlotAxis& x, double y, Ink ink = Ink::grey, const PlotText& label = {});

/// Returns a band of y ± error that is level within each bin.
PlotSeries step_band(const PlotText& label, const std::vector<double>& edges,
                     const std::vector<double>& y, const std::vector<double>& errors);

/// Returns steps as a dashed line.
PlotSeries dashed(const PlotSeries& steps);

std::vector<double> bin_centres(const std::vector<double>& edges);

/// Finds a corner of the panel where a legend covers no data, raising the top of the y axis until
/// there is one. `size` and the result, the legend's upper left corner, are shares of the frame.
PlotPoint place_legend(const PlotAxis& x, PlotPanel& panel, PlotPoint size);

}  // namespace unsmear
