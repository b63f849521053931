#include "unsmear/base/real_numbers.hpp"

#include <gtest/gtest.h>

#include <cmath>

namespace unsmear {
namespace {

TEST(RealNumbers, ReadsTheExponentsOfCAndFortran) {
  for (const auto& [text, value] : {std::pair{"+1.5e2", 150.0},
                                    {"1.5D+02", 150},
                                    {"-.15d3", -150},
                                    {"15.Q-1", 1.5},
                                    {"0.1-101", 0.1e-101},
                                    {"-0.1+101", -0.1e101},
                                    {"0.1-400", 0},
                                    {"-1e400", -HUGE_VAL}}) {
    EXPECT_EQ(parse_real(text), value) << text;
    EXPECT_EQ(std::strtod(with_c_exponents(text).c_str(), nullptr), value) << text;
  }
  for (const auto* text : {"", "+-1", "1D", "1-101", "0.5-10", "0.5-1000", "1e1D1", "2011-03-04"}) {
    EXPECT_EQ(parse_real(text), std::nullopt) << text;
  }
}

TEST(RealNumbers, TellsAnExponentFromTheNextNumberAndFromAName) {
  EXPECT_EQ(with_c_exponents("<wgt id='1d2'>1d2</wgt> 0.1-101.5 0.1-101-0.2D+00"),
            "<wgt id='1d2'>1E2</wgt> 0.1-101.5 0.1E-101-0.2E+00");
}

}  // namespace
}  // namespace unsmear
