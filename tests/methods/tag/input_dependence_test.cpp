#include "unsmear/tag/input_dependence.hpp"

#include <array>
#include <cmath>

#include "support/scratch.hpp"
#include "unsmear/base/normal.hpp"
#include "unsmear/base/random.hpp"
#include "unsmear/stats/arrays.hpp"

namespace unsmear::test {
namespace {

constexpr std::size_t sample_size = 20000;

/// A regression in a standard normal m. The first two events lie at m = −1 and m = 1.
struct NormalCondition {
  NormalCondition() {
    while (m.size() < sample_size) m.push_back(static_cast<float>(random.normal()));
  }
  [[nodiscard]] SmoothRegression regression() const {
    return {m, {}, std::vector<double>(sample_size, 1)};
  }

  Random random{1};
  std::vector<float> m{-1, 1};
};

/// The mean of `term(row)` over all events, once they are moved to the donor.
double moved_mean(const InputDependence& dependence, const std::vector<InputColumn>& inputs,
                  std::size_t donor, const auto& term) {
  const auto events = all_rows(std::vector<double>(sample_size, 1));
  std::vector<float> rows;
  for (std::size_t e = 0; e < sample_size; ++e) {
    for (const auto& input : inputs) rows.push_back(static_cast<float>(input.values[e]));
  }
  dependence.move(events, donor, rows);
  const auto weights = dependence.weights_at(events, donor);
  double sum = 0;
  for (std::size_t e = 0; e < sample_size; ++e) sum += weights[e] * term(&rows[e * inputs.size()]);
  return sum / sum_of(weights);
}

TEST(SmoothFits, FollowAProbabilityFromRareToCommon) {
  NormalCondition sample;
  const auto exact = [](double m) { return 1 / (1 + std::exp(5 - 2 * m)); };
  std::vector<double> outcomes;
  outcomes.reserve(sample_size);
  for (const float m : sample.m) outcomes.push_back(sample.random.uniform() < exact(m) ? 1 : 0);
  const auto fitted = sample.regression().fit_probabilities(outcomes);
  for (std::size_t e = 0; e < 100; ++e) {
    if (sample.m[e] > 0) {
      EXPECT_NEAR(fitted[e] / exact(sample.m[e]), 1, 0.2);
    }
  }
}

TEST(InputDependence, GivesEventsTheDonorsCorrelation) {
  NormalCondition sample;
  std::vector<InputColumn> inputs{{.column = 0, .slope = 1}, {.column = 1, .slope = 0.5}};
  for (const float m : sample.m) {
    const double rho = 0.7 * std::tanh(m), a = sample.random.normal();
    inputs[0].values.push_back(a);
    inputs[1].values.push_back(rho * a + std::sqrt(1 - rho * rho) * sample.random.normal());
  }
  const auto regression = sample.regression();
  const InputDependence dependence(regression, inputs);
  EXPECT_TRUE(dependence.varies() && dependence.follows_correlations());
  for (const std::size_t donor : {0, 1}) {
    const auto mean = [&](const auto& term) { return moved_mean(dependence, inputs, donor, term); };
    EXPECT_NEAR(mean([](auto* x) { return x[0] * x[1]; }), 0.7 * std::tanh(sample.m[donor]), 0.05);
    EXPECT_NEAR(mean([](auto* x) { return x[1] * x[1]; }), 1, 0.06);
  }
}

// Both inputs are normal at every m. In a tenth of the events they are opposite, and else nearly
// equal.
TEST(InputDependence, LeavesTheCorrelationsOfTwoPopulationsAlone) {
  NormalCondition sample;
  std::vector<InputColumn> inputs{{.column = 0, .slope = 1}, {.column = 1, .slope = 1}};
  for (const float m : sample.m) {
    const double rho = sample.random.uniform() < 0.1 ? -0.9 : 0.9 + 0.08 * std::tanh(m);
    const double a = sample.random.normal();
    inputs[0].values.push_back(a);
    inputs[1].values.push_back(rho * a + std::sqrt(1 - rho * rho) * sample.random.normal());
  }
  const auto regression = sample.regression();
  const InputDependence dependence(regression, inputs);
  EXPECT_FALSE(dependence.follows_correlations());
  EXPECT_FALSE(dependence.varies());
}

// Two flags always come together, and tell that the last input is missing. The third input is
// higher and wider with them, so its dependence on m must come from the weights alone.
TEST(InputDependence, CountsWhatTheFlagsBringAboutOnce) {
  NormalCondition sample;
  std::vector<InputColumn> inputs{{0, true}, {1, true}, {2, false}, {3, false}};
  for (const float m : sample.m) {
    const double flag = sample.random.normal() > m ? 1 : 0;
    inputs[0].values.push_back(flag);
    inputs[1].values.push_back(flag);
    inputs[2].values.push_back(flag + (0.5 + flag) * sample.random.normal());
    inputs[3].values.push_back(flag == 1 ? NAN : 0.5 * m + sample.random.normal());
  }
  const auto regression = sample.regression();
  const InputDependence dependence(regression, inputs);
  for (const std::size_t donor : {0, 1}) {
    const auto mean = [&](const auto& term) { return moved_mean(dependence, inputs, donor, term); };
    const double m = sample.m[donor], p = normal_cdf(-m);
    EXPECT_NEAR(mean([](auto* x) { return x[0]; }), p, 0.015);
    EXPECT_NEAR(mean([](auto* x) { return x[2]; }), p, 0.05);
    EXPECT_NEAR(mean([](auto* x) { return x[2] * x[2]; }) / (0.25 + 3 * p), 1, 0.08);
    EXPECT_NEAR(mean([](auto* x) { return x[0] == 1 ? 0 : x[3]; }) / (1 - p), 0.5 * m, 0.06);
  }
}

TEST(InputDependence, LeavesInputsAloneThatDoNotDependOnTheConditions) {
  NormalCondition sample;
  std::vector<InputColumn> inputs{{0, true}, {.column = 1, .slope = 1}, {.column = 2, .slope = 1}};
  for (std::size_t e = 0; e < sample_size; ++e) {
    inputs[0].values.push_back(static_cast<double>(sample.random.below(3)));
    inputs[1].values.push_back(inputs[0].values[e] / 2 + sample.random.normal());
    inputs[2].values.push_back(inputs[1].values[e] / 2 + sample.random.normal());
  }
  const auto regression = sample.regression();
  const InputDependence dependence(regression, inputs);
  EXPECT_FALSE(dependence.varies());
  std::array<float, 3> row{};
  dependence.move(std::array{WeightedRow{7, 1}}, 0, row);
  EXPECT_NEAR(row[1], inputs[1].values[7], 1e-5);
  EXPECT_NEAR(row[2], inputs[2].values[7], 1e-5);
}

}  // namespace
}  // namespace unsmear::test
