#include "unsmear/measure/integral.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <numbers>

#include "unsmear/measure/cut_maps.hpp"

namespace unsmear {
namespace {

double gaussian(double x, double sigma) {
  return std::exp(-x * x / (2 * sigma * sigma)) / (sigma * std::sqrt(2 * std::numbers::pi));
}

// parton ~ N(theta, 1) and reco ~ N(parton, 0.5²), so p(reco | theta) = N(theta, 1.25).
TEST(Integral, IsUnbiasedWithUnitPullsAndReachesItsPrecision) {
  constexpr int events = 1000;
  const std::array thetas{-1.0, 0.0, 1.0};
  std::array<double, 3> errors{}, pulls{}, squares{};
  double precision = 0;
  for (int event = 0; event < events; ++event) {
    const double reco = Random(event).normal();
    const auto integrals = integrate(
        [&](Random random, std::size_t count) {
          std::vector<double> weights;
          for (std::size_t i = 0; i < count; ++i) {
            const double parton = reco + random.normal();
            for (const double theta : thetas) {
              weights.push_back(gaussian(parton - theta, 1) * gaussian(reco - parton, 0.5) /
                                gaussian(parton - reco, 1));
            }
          }
          return weights;
        },
        thetas.size(), {.precision = 0.04}, Random(7).keyed(event));
    precision += integrals.relative_error(1) / events;
    for (std::size_t i = 0; i < thetas.size(); ++i) {
      const double error = integrals.value(i) / gaussian(reco - thetas[i], std::sqrt(1.25)) - 1;
      errors[i] += error / events;
      const double pull = error / (1 + error) / integrals.relative_error(i);
      pulls[i] += pull / events;
      squares[i] += pull * pull / events;
    }
  }
  for (std::size_t i = 0; i < thetas.size(); ++i) {
    EXPECT_NEAR(errors[i], 0, 3 * 0.04 / std::sqrt(events));
    EXPECT_NEAR(pulls[i], 0, 3 / std::sqrt(events));
    EXPECT_NEAR(std::sqrt(squares[i]), 1, 0.07);
  }
  EXPECT_GT(precision, 0.025);
  EXPECT_LT(precision, 0.04);
}

TEST(Integral, WithNoWeightHasNoEffectivePoints) {
  const auto integrals =
      integrate([](Random, std::size_t count) { return std::vector<double>(count); }, 1,
                {.max_points = 1000}, Random(1));
  EXPECT_EQ(integrals.points(), 1000);
  EXPECT_EQ(integrals.effective_points(), 0);
}

TEST(SoftRange, InvertsAndHasItsJacobian) {
  for (const SoftRange& range :
       {SoftRange{{-1, 2}, 0.3}, {{0, INFINITY}, 1}, {{0.49, 0.51}, 0.5}}) {
    for (const double x : {-3.0, -0.2, 0.5, 1.9, 4.0}) {
      const double v = range.from_line(x);
      EXPECT_TRUE(v > range.range[0] && v < range.range[1]);
      double slope = 1;
      EXPECT_NEAR(range.to_line(v, &slope), x, 1e-8);
      EXPECT_NEAR(slope * (range.from_line(x + 1e-4) - range.from_line(x - 1e-4)) / 2e-4, 1, 1e-5);
    }
  }
}

}  // namespace
}  // namespace unsmear
