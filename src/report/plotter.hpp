#pragma once

#include <memory>
#include <string>

#include "unsmear/base/work_folder.hpp"
#include "unsmear/report/figure.hpp"

class TPad;
class TStyle;

namespace unsmear {

/// Sets the fonts, ticks and colour scale that `paint` relies on. Defined in paint.cpp.
void set_plot_style(TStyle& style);

/// Puts a figure on an empty, square canvas, which then owns its parts. Defined in paint.cpp.
void paint(Figure figure, TPad& canvas);

struct DrawnFigure {
  std::string svg;  ///< One <svg> element, to be placed in a page.
  std::string pdf;  ///< Empty unless asked for.
};

/// Draws figures with ROOT's batch graphics. While it lives, it sets ROOT's style and silences
/// ROOT's notices; and it keeps a temporary folder, since ROOT prints only to files.
class Plotter {
 public:
  Plotter();
  ~Plotter();
  Plotter(const Plotter&) = delete;
  Plotter& operator=(const Plotter&) = delete;

  [[nodiscard]] DrawnFigure draw(const Figure& figure, bool with_pdf) const;

 private:
  WorkFolder folder_;
  int previous_message_level_;
  bool previous_batch_;
  TStyle* previous_style_;
  std::unique_ptr<TStyle> style_;
};

}  // namespace unsmear
