#include "unsmear/unfold/train_unfolding.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

namespace unsmear {
namespace {

/// Six standard normal conditions. Number 4 is `second`(number 1, an independent normal).
template <class Second>
std::vector<float> six_conditions(std::size_t events, std::uint64_t seed, const Second& second) {
  Random random(seed);
  std::vector<float> rows(6 * events);
  for (float& value : rows) value = static_cast<float>(random.normal());
  for (std::size_t e = 0; e < events; ++e) {
    rows[6 * e + 4] = static_cast<float>(second(rows[6 * e + 1], rows[6 * e + 4]));
  }
  return rows;
}

auto correlated_by(double rho) {
  return [rho](double x, double z) { return rho * x + std::sqrt(1 - rho * rho) * z; };
}

template <class Simulated, class RecoEvent>
RecoProfile::JointDifference largest_difference(const Simulated& simulated,
                                                const RecoEvent& observed, std::size_t events,
                                                std::uint64_t seed = 1) {
  const auto trained =
      training_profile({.conditions = std::vector<Coordinates::Condition>(6)},
                       six_conditions(10000, 2 * seed, simulated), std::vector<double>(10000, 1));
  auto data = trained.blank();
  const auto rows = six_conditions(events, 2 * seed + 1, observed);
  Random random(seed);
  for (std::size_t e = 0; e < events; ++e) data.add({&rows[6 * e], 6}, 0.5 + random.uniform());
  for (std::size_t i = 0; i < 6; ++i) EXPECT_LT(trained.difference(data, i).significance, 4);
  return std::ranges::max(trained.joint_differences(data), {},
                          &RecoProfile::JointDifference::significance);
}

TEST(TrainingProfile, SeesWhatNoSingleConditionShows) {
  const auto broad = largest_difference(correlated_by(0), correlated_by(0.15), 10000);
  EXPECT_GT(broad.significance, 5);
  EXPECT_EQ(std::pair(broad.first, broad.second), std::pair(1UL, 4UL));

  const auto narrow = largest_difference(correlated_by(0.995), correlated_by(0.993), 10000);
  EXPECT_GT(narrow.significance, 5);
  EXPECT_EQ(narrow.first, narrow.second);

  // The sizes go together, with no linear correlation.
  const auto crossed = [](double x, double z) { return z > 0 ? x : -x; };
  EXPECT_GT(largest_difference(correlated_by(0), crossed, 300).significance, 5);
}

TEST(TrainingProfile, NoiseIsNotSignificant) {
  for (std::uint64_t seed = 0; seed < 30; ++seed) {
    const auto same = correlated_by(seed % 2 == 0 ? 0.5 : 0.999);
    EXPECT_LT(largest_difference(same, same, 40UL << (seed % 9), seed).significance, 4) << seed;
  }
}

}  // namespace
}  // namespace unsmear
