#include "unsmear/unfold/checks/calibration.hpp"
#include <gtest/gtest.h>
#include <numbers>
#include "support/exact_posterior.hpp"
#include "unsmear/base/normal.hpp"
#include "unsmear/stats/binning.hpp"
#include "unsmear/stats/closure.hpp"
#include "unsmear/stats/histogram.hpp"
#include "unsmear/unfold/checks/roc.hpp"

namespace unsmear {
namespace {

TEST(Calibration, PValuesOfAnExactPosteriorAreNotTooSmall) {
  for (const bool ties : {false, true}) {
    int small = 0, below_half = 0;
    for (std::uint64_t seed = 0; seed < 200; ++seed) {
      Exact toy(seed, 300, 15, 1, true);
      for (auto* values : {&toy.truth, &toy.samples}) {
        for (double& value : *values) value = ties ? std::round(value / 2) : value;
      }
      const double p = calibration(toy.ranked(), toy.rows).p_value;
      small += p < 0.05 ? 1 : 0;
      below_half += p < 0.5 ? 1 : 0;
    }
    EXPECT_LE(small, 14) << ties;
    EXPECT_GE(below_half, 30) << ties;
  }
}

TEST(Calibration, ABiasGivesTheDistanceBetweenTwoGaussians) {
  Exact toy(1, 6000, 60);
  for (double& value : toy.samples) value += 0.5;
  const auto result = calibration(toy.ranked(), toy.rows);
  EXPECT_NEAR(result.distance.value, 2 * normal_cdf(0.25) - 1, 0.02);
  EXPECT_LT(result.p_value, 1e-10);
}

TEST(Calibration, AConstantIsCalibratedDespiteRounding) {
  const std::vector<double> truth(200, static_cast<float>(91.1876)), samples(1000, 91.1876);
  const auto result = calibration({truth, samples, 5}, unit_rows(200));
  EXPECT_LT(result.distance.value, 1e-12);
  EXPECT_EQ(result.p_value, 1);
}

TEST(Crps, IsUnbiasedWithTheRightErrorEvenForTwoSamples) {
  const auto experiment = [](std::uint64_t seed) {
    const Exact toy(seed, 600, 2, 3, true);
    return *crps(toy.ranked(), toy.rows);
  };
  EXPECT_NEAR(pull_width(3 * std::numbers::inv_sqrtpi, experiment), 1, 0.15);
  const Exact single(1, 10, 1);
  EXPECT_FALSE(crps(single.ranked(), single.rows));
}

TEST(Roc, AucAndErrorMatchTwoGaussiansWithCorrelatedScores) {
  const auto experiment = [](std::uint64_t seed) {
    Exact toy(seed, 500, 1);
    for (double& score : toy.truth) score += 0.6;
    for (auto& event : toy.rows) event.weight = event.row % 10 == 0 ? -1.0 : 1.0 + event.row % 4;
    return paired_roc(toy.truth, toy.samples, toy.rows).auc;
  };
  EXPECT_NEAR(pull_width(normal_cdf(0.6 / 2), experiment), 1, 0.15);
}

TEST(Roc, TiesCountAHalf) {
  const std::vector<double> same(50, 0.3), higher(50, 0.4);
  EXPECT_NEAR(paired_roc(same, same, unit_rows(50)).auc.value, 0.5, 1e-12);
  EXPECT_EQ(paired_roc(same, same, unit_rows(50)).p_value, 1);
  const auto perfect = paired_roc(higher, same, unit_rows(50));
  EXPECT_NEAR(perfect.auc.value, 1, 1e-12);
  EXPECT_EQ(perfect.p_value, 0);
  EXPECT_NEAR(perfect.true_positive_rate[1] - perfect.false_positive_rate[1], 1, 1e-12);
}

TEST(Weights, IntegersActLikeRepeatedRows) {
  Exact toy(4, 301, 5);
  std::vector<WeightedRow> repeated;
  for (auto& event : toy.rows) {
    event.weight = 1.0 + event.row % 3;
    repeated.insert(repeated.end(), 1 + event.row % 3, {event.row, 1});
  }
  const auto ranked = toy.ranked();
  const auto numbers = [&](WeightedRows rows) {
    auto all = equal_population_cuts({toy.truth, rows}, 5);
    const auto cuts = all;
    for (const auto& bin : closure(ranked, rows, cuts).deviations) all.push_back(bin.value);
    for (const auto& point : calibration(ranked, rows).fractions) all.push_back(point.value);
    all.push_back(histogram(toy.truth, rows, cuts).contents[1]);
    all.push_back(unfolded_histogram(ranked, rows, cuts).histogram.contents[1]);
    all.push_back(crps(ranked, rows)->value);
    all.push_back(paired_roc(toy.truth, toy.samples, rows).auc.value);
    return all;
  };
  const auto a = numbers(toy.rows), b = numbers(repeated);
  ASSERT_EQ(a.size(), b.size());
  for (std::size_t i = 0; i < a.size(); ++i) EXPECT_NEAR(a[i], b[i], 1e-10) << i;
}

}  // namespace
}  // namespace unsmear
