#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "methods/unfold/gaussian_toy.hpp"
#include "unsmear/unfold/checks/validation.hpp"

namespace unsmear {
namespace {

using testing::HasSubstr;

/// The Gaussian toy with its measurement y and three more normal inputs a, b and c.
UnfoldedSample toy_with_inputs(const test::GaussianToy& toy) {
  auto sample = toy.make();
  sample.slices.clear();
  sample.inputs = {{"a"}, {"b"}, {"c"}, {"y", sample.observables[0].reco}};
  Random random(1000 + toy.seed);
  for (auto& input : sample.inputs) {
    while (input.values.size() < toy.events) input.values.push_back(random.normal());
  }
  return sample;
}

const Check* failed_check(const Validation& validation, const std::string& kind) {
  const auto found = std::ranges::find_if(validation.checks, [&](const Check& check) {
    return check.kind == kind && check.outcome == CheckOutcome::failed;
  });
  return found != validation.checks.end() ? &*found : nullptr;
}

TEST(InputSlices, TheSearchDoesNotBiasWhatItFinds) {
  double sum = 0, squares = 0, count = 0;
  for (std::uint64_t seed = 0; seed < 60; ++seed) {
    auto sample = toy_with_inputs({.events = 3000, .seed = seed});
    for (double& value : sample.inputs[0].values) value = value > 1 ? NAN : std::round(value);
    const auto validation = validate(sample);
    EXPECT_TRUE(validation.verdict.passed) << validation.verdict.summary;
    for (const auto& region : validation.worst_regions) {
      const double pull = region.deviation.value / region.deviation.error;
      sum += pull;
      squares += pull * pull;
      ++count;
    }
  }
  EXPECT_GT(count, 110);
  EXPECT_NEAR(sum / count, 0, 0.3);
  EXPECT_NEAR(squares / count, 0.9, 0.35);
}

TEST(InputSlices, ACornerOfTwoInputsIsFound) {
  auto sample = toy_with_inputs({.events = 30000});
  for (std::size_t e = 0; e < 30000; ++e) {
    if (sample.inputs[0].values[e] > 1.2 && sample.inputs[2].values[e] < -1.2) {
      sample.observables[0].truth[e] += 1.5;
    }
  }
  const auto validation = validate(sample);
  EXPECT_EQ(failed_check(validation, "calibration"), nullptr);
  const Check* check = failed_check(validation, "worst region");
  ASSERT_NE(check, nullptr);
  EXPECT_THAT(check->slice, testing::AllOf(HasSubstr("a ≥ 1."), HasSubstr("c < -1.")));
}

TEST(InputSlices, APosteriorThatIsBlindToAnInputFailsInItsSlices) {
  // b tells part of the truth's distance from the posterior's mean, and the samples ignore it.
  auto sample = toy_with_inputs({.events = 5000});
  const auto& x = sample.observables[0];
  for (std::size_t e = 0; e < 5000; ++e) sample.inputs[1].values[e] += x.truth[e] - x.reco[e] / 2;
  const auto validation = validate(sample);
  EXPECT_EQ(failed_check(validation, "calibration"), nullptr);
  const Check* check = failed_check(validation, "input slices");
  ASSERT_NE(check, nullptr);
  EXPECT_THAT(check->slice, testing::StartsWith("b "));
}

TEST(Coverage, MatchesThatOfANarrowNormalAndFailsIt) {
  const auto validation =
      validate(test::GaussianToy{.events = 20000, .samples = 49, .width = 0.88}.make());
  // 2 Φ(0.88 × 0.994) − 1 = 0.618.
  EXPECT_NEAR(validation.regions[0].observables[0].coverage->deviation.value, 0.618 - 0.68, 0.01);
  ASSERT_NE(failed_check(validation, "coverage"), nullptr);
}

/// The weight exp(−8x) turns the toy's prior, of which the detector sees x + N(0, 0.1²), into one
/// that falls by e⁻⁸ over each unit.
UnfoldedSample steep_spectrum(double bias_in_tail, std::uint64_t seed) {
  Random random(seed);
  UnfoldedSample sample{.samples_per_event = 10, .observables = {{{.name = "x"}}}};
  auto& x = sample.observables[0];
  for (int e = 0; e < 20000; ++e) {
    x.truth.push_back(2 * random.uniform());
    const double y = x.truth.back() + 0.1 * random.normal();
    sample.weights.push_back(std::exp(-8 * x.truth.back()));
    sample.evening.push_back(std::exp(8 * y) / 16);
    while (x.samples.size() < 10 * x.truth.size()) {
      const double value = y - 0.08 + 0.1 * random.normal() + (y > 1.2 ? bias_in_tail : 0);
      if (value > 0 && value < 2) x.samples.push_back(value);
    }
  }
  return sample;
}

TEST(Tails, ALightTailIsJudgedByItsEvents) {
  for (std::uint64_t seed = 0; seed < 3; ++seed) {
    const auto right = validate(steep_spectrum(0, seed));
    EXPECT_TRUE(right.verdict.passed) << right.verdict.summary;
  }
  const auto wrong = validate(steep_spectrum(-0.03, 1));
  EXPECT_EQ(failed_check(wrong, "closure"), nullptr);
  ASSERT_NE(failed_check(wrong, "closure by count"), nullptr);
  // These four bins lie between 1.5 and 1.9.
  const auto& bins = wrong.regions[0].observables[0].closure_by_count->deviations;
  EXPECT_NEAR((bins[15].value + bins[16].value + bins[17].value + bins[18].value) / 4,
              std::expm1(-8 * 0.03), 0.04);
}

TEST(Tails, TheClassifiersOuterSliceShowsAMissingMode) {
  auto sample = test::GaussianToy{.events = 3000}.make();
  sample.classifier = test::toy_scores(10000, 0);
  for (std::size_t e = 0; e < 10000; e += 20) sample.classifier->truth[e] += 8;
  const auto validation = validate(sample);
  EXPECT_EQ(failed_check(validation, "classifier"), nullptr);
  const Check* check = failed_check(validation, "outliers");
  ASSERT_NE(check, nullptr);
  EXPECT_NEAR(check->deviation.value, 0.05, 0.006);
}

}  // namespace
}  // namespace unsmear
