#include "unsmear/report/figure.hpp"

#include <gtest/gtest.h>

namespace unsmear {
namespace {

TEST(PlotText, UsesAPhysicistsNotationWhereItCan) {
  using enum TextRun::Font;
  EXPECT_EQ(quantity_text("x", "pt(q2)").runs,
            (std::vector<TextRun>{{"p", italic}, {"T", roman, TextRun::Script::sub}, {"(q2)"}}));
  EXPECT_EQ(quantity_text("x", "eta(l)").runs, (std::vector<TextRun>{{"h", symbol}, {"(l)"}}));
  EXPECT_EQ(quantity_text("#a_{b}", "theta[0]").runs, (std::vector<TextRun>{{"#a_{b}"}}));
}

TEST(Legend, TakesAFreeCornerOrMakesRoom) {
  using enum PlotSeries::Style;
  PlotPanel rising{.series = {{.style = line, .x = {0, 1}, .y = {0, 1}}}};
  EXPECT_LT(place_legend({}, rising, {0.3, 0.3}).x, 0.1);
  EXPECT_EQ(rising.y.high, 1);

  PlotPanel flat{.series = {{.style = steps, .x = {0, 1}, .y = {0.9}}}};
  const PlotPoint corner = place_legend({}, flat, {0.3, 0.3});
  EXPECT_GT(corner.y - 0.3, flat.y.place(0.9));
}

}  // namespace

}  // namespace unsmear
