#include "unsmear/unfold/checks/neighbours.hpp"

#include <gtest/gtest.h>

#include <algorithm>

#include "unsmear/base/random.hpp"

namespace unsmear {
namespace {

constexpr std::size_t width = 3, tested_events = 2000;

std::vector<float> normals(std::size_t rows, std::uint64_t seed) {
  Random random(seed);
  std::vector<float> values(rows * width);
  for (float& value : values) value = static_cast<float>(random.normal());
  return values;
}

TEST(Neighbours, TellAnExactGeneratorFromOneThatCollapsesOrCopies) {
  const auto held_out = normals(tested_events, 1), training = normals(5000, 2);
  auto made = normals(tested_events, 3);
  const auto exact = neighbour_tests(held_out, made, training, width);
  EXPECT_NEAR(exact.coverage.value, 31.0 / 32, 3 * exact.coverage.error);
  EXPECT_NEAR(exact.copies->value, 0.01, 3 * exact.copies->error);

  std::copy_n(training.begin(), made.size() / 10, made.begin());
  EXPECT_NEAR(neighbour_tests(held_out, made, training, width).copies->value, 0.109, 0.01);

  // Half of the space is lost, but for the events within reach of its edge.
  for (std::size_t e = 0; e < tested_events; ++e) made[e * width] = std::abs(made[e * width]);
  const auto collapsed = neighbour_tests(held_out, made, {}, width);
  EXPECT_NEAR(collapsed.coverage.value, 0.56, 0.06);
  EXPECT_FALSE(collapsed.copies);
}

}  // namespace
}  // namespace unsmear
