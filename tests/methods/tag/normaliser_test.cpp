#include <cmath>

#include "support/scratch.hpp"
#include "unsmear/base/tensor_file.hpp"
#include "unsmear/tag/normaliser_fit.hpp"

namespace unsmear::test {
namespace {

/// The conditions are two normal numbers and a category.
using Conditions = std::array<float, 3>;

/// `value` makes the feature from the conditions and a standard normal number, and rises with that.
Normaliser fitted(const auto& value, std::size_t events = 40000) {
  Random random(1);
  std::vector<float> conditions, values;
  for (std::size_t i = 0; i < events; ++i) {
    const Conditions own{static_cast<float>(random.normal()), static_cast<float>(random.normal()),
                         static_cast<float>(random.below(5)) / 2 - 1};
    conditions.insert(conditions.end(), own.begin(), own.end());
    values.push_back(static_cast<float>(value(own, random.normal())));
  }
  const SmoothRegression regression(conditions, {}, std::vector<double>(events, 1));
  return fit_normaliser(regression, values, Tails::both, Random(2));
}

double mapped(const Normaliser& normaliser, const Conditions& conditions, double value) {
  auto z = static_cast<float>(value);
  normaliser.map(conditions, {&z, 1});
  return z;
}

TEST(Normaliser, RecoversTheNormalNumberBehindAShiftedScaledAndSkewedFeature) {
  const auto value = [](const Conditions& c, double z) {
    const double skewed = z + 0.15 * std::tanh(c[0]) * (std::hypot(z, 1.0) - 1);
    return 0.5 * std::sin(c[0]) + 0.2 * c[0] * c[1] + (c[2] == 0.5F ? 0.6 : 0) +
           0.7 * std::exp(0.15 * c[1]) * skewed;
  };
  const auto normaliser = fitted(value);
  for (const auto& c : {Conditions{-1, 1, 0.5}, Conditions{0, 0, 0}, Conditions{1.2, -1, 1}}) {
    for (const double z : {-2.0, 0.0, 1.0, 2.0}) {
      EXPECT_NEAR(mapped(normaliser, c, value(c, z)), z, 0.1);
    }
  }
}

// A fit that is free to follow them has errors of several tenths at three standard deviations.
TEST(Normaliser, DoesNotFollowTheNoiseOfConditionsThatDoNotMatter) {
  const auto normaliser = fitted([](const Conditions&, double z) { return z; });
  for (const auto& c : {Conditions{-3, 3, -1}, Conditions{3, 3, 1}}) {
    EXPECT_NEAR(mapped(normaliser, c, 3), mapped(normaliser, {0, 0, 0}, 3), 1e-4);
  }
  EXPECT_NEAR(mapped(normaliser, {0, 0, 0}, 3), 3, 0.06);
}

TEST(Normaliser, FollowsACountWithoutTheWigglesOfItsSteps) {
  const auto normaliser =
      fitted([](const Conditions& c, double z) { return std::round(2 * z + c[0]) / 2; }, 20000);
  for (int step = -8; step <= 8; ++step) {
    const float c = static_cast<float>(step) / 4;
    EXPECT_NEAR(mapped(normaliser, {c, 0, 0}, 1.5 + c / 2), 1.5, 0.08);
  }
}

TEST(Normaliser, StaysFiniteForAFeatureThatTheConditionsDetermine) {
  const auto normaliser = fitted([](const Conditions& c, double) { return c[0]; }, 2000);
  EXPECT_NEAR(mapped(normaliser, {1, 0, 0}, 1), 0, 0.2);
}

TEST(Normaliser, IsStoredAndRefusesTensorsThatDoNotFit) {
  const auto normaliser = fitted([](const Conditions& c, double z) { return z + c[1]; }, 500);
  TensorFile file;
  normaliser.store("own", file);
  EXPECT_EQ(mapped(Normaliser::restore("own", file, 1, 3), {1, 1, 1}, 2),
            mapped(normaliser, {1, 1, 1}, 2));
  EXPECT_THAT([&] { return Normaliser::restore("own", file, 2, 3); }, refuses("damaged"));
  file.put("own.knots.2", std::vector{0.0, 1.0, 1.0, 2.0, 3.0});
  EXPECT_THAT([&] { return Normaliser::restore("own", file, 1, 3); }, refuses("damaged"));
}

}  // namespace
}  // namespace unsmear::test
