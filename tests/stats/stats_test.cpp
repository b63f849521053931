#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <numbers>

#include "unsmear/base/normal.hpp"
#include "unsmear/base/random.hpp"
#include "unsmear/stats/band.hpp"
#include "unsmear/stats/binning.hpp"
#include "unsmear/stats/calibration.hpp"
#include "unsmear/stats/closure.hpp"
#include "unsmear/stats/histogram.hpp"
#include "unsmear/stats/roc.hpp"

namespace unsmear {
namespace {

/// In each event the truth and the samples are drawn alike, from N(centre, width²).
struct Exact {
  Exact(std::uint64_t seed, std::size_t events, std::size_t count, double width = 1,
        bool weighted = false)
      : per_event(count) {
    Random random(seed);
    for (std::size_t i = 0; i < events; ++i) {
      const double centre = random.normal();
      truth.push_back(centre + width * random.normal());
      for (std::size_t k = 0; k < count; ++k) samples.push_back(centre + width * random.normal());
      const double weight = std::exp(0.6 * random.normal() + 0.3 * centre);
      rows.push_back({i, !weighted ? 1 : random.uniform() < 0.1 ? -weight : weight});
    }
  }

  [[nodiscard]] RankedSamples ranked() const { return {truth, samples, per_event}; }

  std::size_t per_event;
  std::vector<double> truth, samples;
  std::vector<WeightedRow> rows;
};

std::vector<WeightedRow> unit_rows(std::size_t count) {
  std::vector<WeightedRow> rows(count);
  for (std::size_t i = 0; i < count; ++i) rows[i].row = i;
  return rows;
}

/// √n times the Kolmogorov distance from uniform, which exceeds 1.8 three times in a thousand.
double non_uniformity(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  const auto n = static_cast<double>(values.size());
  double distance = 0, rank = 0.5;
  for (const double value : values) distance = std::max(distance, std::abs(value - rank++ / n));
  return distance * std::sqrt(n);
}

/// The root mean square of (value − expected) / error in 200 experiments: 1 ± 0.05.
double pull_width(double expected, const std::function<Estimate(std::uint64_t)>& experiment) {
  double sum = 0;
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    const auto [value, error] = experiment(seed);
    sum += std::pow((value - expected) / error, 2);
  }
  return std::sqrt(sum / 200);
}

TEST(Closure, Chi2ProbabilitiesMatchTheTables) {
  EXPECT_NEAR(chi2_p_value(3.841459, 1), 0.05, 1e-6);
  EXPECT_NEAR(chi2_p_value(9.210340, 2), 0.01, 1e-6);
  EXPECT_NEAR(chi2_p_value(30.14353, 19), 0.05, 1e-6);
  EXPECT_NEAR(chi2_p_value(45.31475, 20), 0.001, 1e-7);
  EXPECT_EQ(chi2_p_value(1e7, 19), 0);
}

TEST(Closure, TwoBinsAndOneSampleGiveMcNemarsTest) {
  const std::vector<double> truth{0, 0, 0, 0, 0, 1, 1, 0}, samples{1, 1, 1, 1, 1, 0, 1, 0};
  const auto result = closure({truth, samples, 1}, unit_rows(8), std::vector{0.5});
  EXPECT_NEAR(result.chi2, (5.0 - 1) * (5 - 1) / (5 + 1), 1e-12);
  EXPECT_EQ(result.degrees_of_freedom, 1);
  EXPECT_EQ(result.worst_bin, 1U);
  EXPECT_DOUBLE_EQ(result.deviations[1].value, 2);
}

TEST(Closure, PValuesOfAnExactPosteriorAreUniform) {
  for (const bool weighted : {false, true}) {
    for (const double width : {0.1, 3.0}) {
      std::vector<double> p_values;
      for (std::uint64_t seed = 0; seed < 150; ++seed) {
        const Exact toy(seed, 1000, 4, width, weighted);
        const auto cuts = equal_population_cuts({toy.truth, toy.rows}, 6);
        p_values.push_back(closure(toy.ranked(), toy.rows, cuts).p_value);
      }
      EXPECT_LT(non_uniformity(p_values), 1.8) << weighted << " " << width;
    }
  }
}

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

TEST(Histogram, ErrorsAllowForSharedEvents) {
  const std::vector<double> edges{0, 1};
  const auto unfolded = [&](std::uint64_t seed) {
    const Exact toy(seed, 500, 6, 0.3, true);
    return unfolded_histogram(toy.ranked(), toy.rows, edges);
  };
  EXPECT_NEAR(pull_width(1, [&](auto seed) { return *unfolded(seed).ratio[0]; }), 1, 0.15);

  // Copies of one sample say no more than that sample.
  const std::vector<double> truth{0.5, 0.5, 7}, copies{0.5, 0.5, 0.5, 0.5, NAN, -1};
  const std::vector<WeightedRow> rows{{0, 3}, {1, -4}, {2, 2}};
  const auto result = unfolded_histogram({truth, copies, 2}, rows, edges);
  EXPECT_DOUBLE_EQ(result.histogram.contents[0], -1);
  EXPECT_DOUBLE_EQ(result.histogram.errors[0], 5);
  EXPECT_DOUBLE_EQ(result.histogram.undefined, 1);
  EXPECT_DOUBLE_EQ(result.histogram.underflow, 1);
  EXPECT_FALSE(result.ratio[0]);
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

TEST(Binning, RareValuesBesideAPointMassKeepTheirBins) {
  std::vector<double> values(100, 1);
  values[0] = 0;
  values[1] = 2;
  const EmpiricalDistribution distribution(values, unit_rows(100));
  EXPECT_EQ(equal_population_cuts(distribution, 20), (std::vector{0.5, 1.5}));
  const auto edges = display_edges(distribution, {}, 30);
  EXPECT_EQ(edges[1] - edges[0], 1);
  EXPECT_EQ(std::abs(std::fmod(edges[0], 1)), 0.5);
}

TEST(Binning, APeakStaysResolvedAndABoxFillsItsBins) {
  Random random(2);
  std::vector<double> peak, broad, box;
  for (int i = 0; i < 5000; ++i) {
    peak.push_back(80 + random.normal());
    broad.push_back(70 + 100 * random.normal());
    box.push_back(std::numbers::pi * (2 * random.uniform() - 1));
  }
  const auto rows = unit_rows(5000);
  const EmpiricalDistribution reco(broad, rows);
  const auto edges = display_edges({peak, rows}, {&reco, 1}, 36);
  EXPECT_LT(edges[1] - edges[0], 1);
  EXPECT_LT(edges.front(), 75);
  EXPECT_GT(edges.back(), 85);

  const auto flat = histogram(box, rows, display_edges({box, rows}, {}, 10));
  EXPECT_EQ(flat.underflow + flat.overflow, 0);
  EXPECT_GT(std::ranges::min(flat.contents), 0.75 * std::ranges::max(flat.contents));
}

// Shifting a standard normal by δ changes the share above 0 by δ / √(2π).
TEST(NetworkBand, SeesACommonShiftButNotTheNoiseOfTheDraws) {
  constexpr std::size_t events = 2000, draws = 2, count = 400;
  const auto band = [](double common, double own) {
    const Exact sample(1, events, draws, 0);
    Random random(2);
    std::vector<std::vector<float>> networks(count);
    for (std::size_t n = 0; n < count; ++n) {
      for (const double value : sample.samples) {
        networks[n].push_back(
            static_cast<float>(value + (n % 2 == 0 ? common : -common) + own * random.normal()));
      }
    }
    return network_band(networks, draws, sample.rows, std::vector{0.0, 100.0})[0];
  };
  EXPECT_EQ(band(0, 0), 0);
  // Left in, the noise would make these 11 and 19.
  EXPECT_LT(band(0, 0.5), 5);
  EXPECT_NEAR(band(0.022, 0.5), events * 0.022 / std::sqrt(2 * std::numbers::pi * 1.25), 2);
}

}  // namespace
}  // namespace unsmear
