#include "unsmear/report/plotter.hpp"

#include <TColor.h>
#include <TGraph.h>
#include <TH2.h>
#include <TPad.h>
#include <TStyle.h>
#include <TText.h>

#include <algorithm>
#include <cmath>
#include <span>

namespace unsmear {
namespace {

using Style = PlotSeries::Style;

// Lengths are shares of the canvas.
constexpr double title_size = 0.05;
constexpr double label_size = 0.044;
constexpr double tick_length = 0.02;
constexpr int helvetica = 42;
constexpr int colour_levels = 24;

struct PlotFrame {
  double left = 0.175;
  double right = 0.955;
  double bottom = 0.135;
  double top = 0.925;
};

Color_t colour(Ink ink) {
  constexpr const char* codes[] = {"#000000", "#777777", "#e4e4e4", "#0072b2", "#d55e00",
                                   "#009e73", "#e69f00", "#cc79a7", "#b5dcf4"};
  return static_cast<Color_t>(TColor::GetColor(codes[static_cast<int>(ink)]));
}

/// Hands an object to the current pad, which deletes it.
void give_to_pad(TObject* object, const char* option = "") {
  object->SetBit(kCanDelete);
  object->Draw(option);
}

void set_font(TText& text, const TextRun& run, double size) {
  constexpr Font_t fonts[] = {helvetica, 52, 122};
  text.SetTextFont(fonts[static_cast<int>(run.font)]);
  text.SetTextSize(static_cast<float>(run.script == TextRun::Script::normal ? size : 0.7 * size));
}

double width(std::span<const TextRun> runs, double size) {
  double sum = 0;
  for (const auto& run : runs) {
    TText text;
    set_font(text, run, size);
    UInt_t pixels = 0;
    text.GetTextAdvance(pixels, run.text.c_str(), false);
    // Browsers set text a little wider than ROOT measures it.
    sum += 1.02 * pixels;
  }
  return sum / gPad->GetWw();
}

struct TextPlace {
  PlotPoint baseline;
  double room;       ///< The text shrinks to fit this length.
  double align = 0;  ///< 0 to start at the point, 1 to end there.
  bool upward = false;
};

/// TText, unlike TLatex, gives no character a meaning.
void write(const PlotText& label, double size, const TextPlace& place) {
  size *= std::min(1.0, place.room / std::max(width(label.runs, size), 1e-9));
  double along = -place.align * width(label.runs, size);
  for (const auto& run : label.runs) {
    constexpr double lifts[] = {0, -0.22, 0.35};
    const double lift = size * lifts[static_cast<int>(run.script)];
    const auto [x, y] = place.baseline;
    auto* text = place.upward ? new TText(x - lift, y + along, run.text.c_str())
                              : new TText(x + along, y + lift, run.text.c_str());
    set_font(*text, run, size);
    text->SetTextAngle(place.upward ? 90 : 0);
    give_to_pad(text);
    along += width({&run, 1}, size);
  }
}

TGraph* graph_through(const std::vector<PlotPoint>& points, Ink ink) {
  auto* graph = new TGraph(static_cast<int>(points.size()));
  for (int i = 0; i < graph->GetN(); ++i) graph->SetPoint(i, points[i].x, points[i].y);
  graph->SetLineColor(colour(ink));
  graph->SetFillColor(colour(ink));
  graph->SetMarkerColor(colour(ink));
  graph->SetLineWidth(2);
  return graph;
}

/// A point beyond the frame becomes an arrowhead at its edge.
void paint_points(const PlotSeries& series, const PlotAxis& y) {
  const auto mark = [&](const std::vector<PlotPoint>& points, Style_t marker) {
    if (points.empty()) return;
    auto* graph = graph_through(points, series.ink);
    graph->SetMarkerStyle(marker);
    graph->SetMarkerSize(marker == kFullCircle ? 3.6F : 5.0F);
    give_to_pad(graph, "P");
  };
  std::vector<PlotPoint> inside, above, below;
  for (std::size_t i = 0; i < series.y.size(); ++i) {
    const double x = series.x[i];
    const double low = std::max(series.y[i] - series.errors[i], y.low);
    const double high = std::min(series.y[i] + series.errors[i], y.high);
    if (low < high) give_to_pad(graph_through({{x, low}, {x, high}}, series.ink), "L");
    if (series.y[i] > y.high) {
      above.push_back({x, y.value_at(0.95)});
    } else if (series.y[i] >= y.low) {
      inside.push_back({x, series.y[i]});
    } else if (!y.log) {
      below.push_back({x, y.value_at(0.05)});
    }
  }
  mark(inside, kFullCircle);
  mark(above, kFullTriangleUp);
  mark(below, kFullTriangleDown);
}

void paint_series(const PlotSeries& series, const PlotAxis& y) {
  if (series.style == Style::points) return paint_points(series, y);
  auto points = outline(series);
  if (points.size() < 2) return;
  if (series.style != Style::line && series.style != Style::dashed_line) {
    for (auto& point : points) point.y = std::clamp(point.y, y.low, y.high);
  }
  if (series.style == Style::shaded_steps) {
    auto area = points;
    const double floor = std::max(y.low, 0.0);
    area.insert(area.end(), {{points.back().x, floor}, {points.front().x, floor}});
    give_to_pad(graph_through(area, series.ink == Ink::blue ? Ink::sky : Ink::pale), "F");
  }
  auto* graph = graph_through(points, series.ink);
  if (series.style == Style::dashed_line) graph->SetLineStyle(7);
  give_to_pad(graph, series.style == Style::band ? "F" : "L");
}

void paint_map(const ColourMap& map, const PlotAxis& x, const PlotAxis& y) {
  const auto columns = static_cast<int>(map.columns);
  const auto rows = static_cast<int>(map.values.size() / map.columns);
  auto* cells = new TH2D("cells", "", columns, x.low, x.high, rows, y.low, y.high);
  cells->SetDirectory(nullptr);
  for (int i = 0; i < columns * rows; ++i) {
    if (map.values[i] >= map.z.low) {
      cells->SetBinContent(i % columns + 1, i / columns + 1, map.values[i]);
    }
  }
  cells->SetMinimum(map.z.low);
  cells->SetMaximum(map.z.high);
  gPad->SetLogz(map.z.log ? 1 : 0);
  give_to_pad(cells, "COLZ SAME");
}

double magnitude(const PlotAxis& axis) { return std::max(std::abs(axis.low), std::abs(axis.high)); }

/// Every panel's pad spans the canvas, so that a size means the same in all of them.
void paint_panel(TPad& canvas, const PlotFrame& frame, const PlotAxis& x, const PlotPanel& panel,
                 bool x_labels, const std::optional<ColourMap>& map) {
  auto* pad = new TPad(x_labels ? "lower" : "upper", "", 0, 0, 1, 1);
  pad->SetFillStyle(4000);
  pad->SetMargin(frame.left, 1 - frame.right, frame.bottom, 1 - frame.top);
  pad->SetLogx(x.log ? 1 : 0);
  pad->SetLogy(panel.y.log ? 1 : 0);
  give_to_pad(pad);
  pad->cd();

  TH1* axes = pad->DrawFrame(x.low, panel.y.low, x.high, panel.y.high);
  TAxis& across = *axes->GetXaxis();
  TAxis& up = *axes->GetYaxis();
  // ROOT takes a tick's length as a share of its own axis.
  across.SetTickLength(tick_length / (frame.right - frame.left));
  up.SetTickLength(tick_length / (frame.top - frame.bottom));
  const bool long_labels =
      magnitude(x) >= 1e4 || x.high - x.low < 0.02 * std::max(magnitude(x), 1.0);
  across.SetNdivisions(long_labels ? 505 : 507);
  across.SetNoExponent(magnitude(x) > 1e-3 && magnitude(x) < 1e5);
  if (!x_labels) across.SetLabelSize(0);
  up.SetNdivisions(frame.top - frame.bottom < 0.3 ? 205 : 507);
  up.SetMaxDigits(4);
  if (panel.y.log && panel.y.high < 30 * panel.y.low) {
    up.SetMoreLogLabels();
    up.SetNoExponent(panel.y.low > 1e-3 && panel.y.high < 1e5);
  }

  if (map) paint_map(*map, x, panel.y);
  for (const auto& series : panel.series) paint_series(series, panel.y);
  pad->RedrawAxis();
  canvas.cd();
}

/// Draws each key as a small series of the same style, on the canvas.
void paint_legend(const std::vector<PlotSeries>& entries, PlotPoint corner, double line) {
  for (const auto& entry : entries) {
    const double middle = corner.y - line / 2;
    PlotSeries key{entry.style, entry.ink, {}, {corner.x, corner.x + 0.06}, {middle, middle}};
    PlotAxis bounds;
    if (entry.style == Style::points) {
      key = {entry.style, entry.ink, {}, {corner.x + 0.03}, {middle}, {0.35 * line}};
    } else if (entry.style == Style::band) {
      key.errors.assign(2, 0.25 * line);
    } else if (entry.style == Style::shaded_steps) {
      key.y = {middle + 0.25 * line};
      bounds.low = middle - 0.25 * line;
    } else if (entry.style == Style::steps) {
      key.style = Style::line;
    }
    paint_series(key, bounds);
    write(entry.label, label_size, {{corner.x + 0.075, middle - 0.33 * label_size}, 0.55});
    corner.y -= line;
  }
}

}  // namespace

void set_plot_style(TStyle& style) {
  style.SetCanvasBorderMode(0);
  style.SetCanvasColor(kWhite);
  style.SetPadBorderMode(0);
  style.SetPadColor(kWhite);
  style.SetFrameBorderMode(0);
  style.SetFrameFillStyle(0);
  style.SetOptStat(0);
  style.SetOptTitle(0);
  style.SetPadTickX(1);
  style.SetPadTickY(1);
  style.SetLabelFont(helvetica, "xyz");
  style.SetLabelSize(label_size, "xyz");
  style.SetLabelOffset(0.01F, "xy");
  style.SetExponentOffset(-0.115F, 0.012F, "y");
  style.SetPaperSize(18, 18);
  style.SetNumberContours(colour_levels);
  TColor::InitializeColors();
  style.SetPalette(kViridis);
}

void paint(Figure figure, TPad& canvas) {
  canvas.cd();
  PlotFrame frame;
  if (figure.map) frame.right = 0.8;
  PlotFrame lower = frame;
  if (figure.lower) {
    lower.top = 0.33;
    frame.bottom = 0.355;
  }
  const double wide = frame.right - frame.left;
  const double tall = frame.top - frame.bottom;
  // A power of ten goes below the left end of the x axis, where there is room.
  gStyle->SetExponentOffset(-0.02 - wide, -0.11F, "x");

  constexpr double line = 1.25 * label_size;
  std::vector<PlotSeries> entries;
  double legend_width = 0;
  for (const auto& series : figure.main.series) {
    if (series.label.empty()) continue;
    entries.push_back(series);
    legend_width =
        std::max(legend_width, 0.075 + std::min(width(series.label.runs, label_size), 0.55));
  }
  const bool note_in_legend = !figure.note.empty() && !figure.map;
  if (note_in_legend) {
    legend_width = std::max(legend_width, std::min(width(figure.note.runs, label_size), 0.6));
  }
  const double legend_height =
      line * static_cast<double>(entries.size() + (note_in_legend ? 1 : 0));
  PlotPoint corner;
  if (legend_height > 0) {
    corner = place_legend(figure.x, figure.main, {legend_width / wide, legend_height / tall});
    corner = {frame.left + corner.x * wide, frame.bottom + corner.y * tall};
  }

  paint_panel(canvas, frame, figure.x, figure.main, !figure.lower, figure.map);
  write(figure.main.y.title, title_size, {{0.048, frame.top}, tall, 1, true});
  if (figure.lower) {
    paint_panel(canvas, lower, figure.x, *figure.lower, true, std::nullopt);
    write(figure.lower->y.title, label_size,
          {{0.048, (lower.bottom + lower.top) / 2}, 0.24, 0.5, true});
  }
  write(figure.x.title, title_size, {{frame.right, 0.025}, wide - 0.1, 1});
  paint_legend(entries, corner, line);
  if (note_in_legend) {
    write(figure.note, label_size, {{corner.x, corner.y - legend_height + 0.2 * line}, 0.6});
  }
  const double above = frame.top + 0.02;
  write(figure.heading, label_size, {{frame.left, above}, figure.map ? wide / 2 : wide});
  if (figure.map) {
    write(figure.note, label_size, {{frame.right, above}, wide / 2, 1});
    write(figure.map->z.title, label_size, {{0.985, frame.top}, tall, 1, true});
  }
}

}  // namespace unsmear
