#pragma once

#include "unsmear/report/figure.hpp"

class TPad;
class TStyle;

namespace unsmear {

/// Sets the fonts, ticks and colour scale that `paint` relies on.
void set_plot_style(TStyle& style);

/// Puts a figure on an empty, square canvas, which then owns its parts.
void paint(Figure figure, TPad& canvas);

}  // namespace unsmear
