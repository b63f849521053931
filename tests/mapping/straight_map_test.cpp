#include "unsmear/mapping/straight_map.hpp"

#include <gmock/gmock.h>

#include <cmath>

#include "unsmear/base/random.hpp"

namespace unsmear::test {
namespace {

QuantileMap map_of_draws(const auto& draw) {
  Random random(1);
  std::vector<double> values(20000);
  for (double& value : values) value = draw(random);
  return QuantileMap::fit(values, {}, QuantileMap::PointMasses::keep_continuous);
}

TEST(StraightMap, IsALineInANumberOrInItsLogarithm) {
  const auto plain = straightened(map_of_draws([](Random& r) { return 7 + 2 * r.normal(); }));
  const auto logs = straightened(map_of_draws([](Random& r) { return std::exp(3 * r.normal()); }));
  EXPECT_NEAR(plain.to_normal(9) - plain.to_normal(7), 1.3, 0.2);
  for (int i = -25; i <= 25; ++i) {
    const double z = 0.1 * i;
    EXPECT_NEAR(plain.to_normal(7 + 2 * z), std::lerp(plain.to_normal(7), plain.to_normal(9), z),
                1e-9);
    EXPECT_NEAR(logs.to_normal(std::exp(3 * z)),
                std::lerp(logs.to_normal(1), logs.to_normal(std::exp(3)), z), 1e-4);
  }
}

TEST(StraightMap, KeepsAFarTailWithinANetworksRange) {
  const auto map = straightened(map_of_draws(
      [](Random& r) { return r.uniform() < 1e-3 ? 4 + 40 * r.uniform() : r.normal(); }));
  EXPECT_NEAR(map.to_normal(2) - map.to_normal(1), map.to_normal(0) - map.to_normal(-1), 1e-9);
  EXPECT_GT(map.to_normal(40) - map.to_normal(20), 0.2);
  EXPECT_LT(map.z.back(), 6);
}

TEST(StraightMap, LeavesANarrowPeakAndAHeavyTailToTheirQuantiles) {
  for (const auto& map :
       {map_of_draws(
            [](Random& r) { return r.uniform() < 0.03 ? -5 + 0.01 * r.normal() : r.normal(); }),
        map_of_draws([](Random& r) { return (r.uniform() < 0.4 ? 0.01 : 1) * r.normal(); }),
        map_of_draws([](Random& r) { return r.normal() / r.normal(); })}) {
    EXPECT_EQ(straightened(map).x, map.x);
  }
}

}  // namespace
}  // namespace unsmear::test
