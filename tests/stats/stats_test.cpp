#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "support/exact_posterior.hpp"
#include "unsmear/stats/band.hpp"
#include "unsmear/stats/binning.hpp"
#include "unsmear/stats/closure.hpp"
#include "unsmear/stats/histogram.hpp"

namespace unsmear {
namespace {

/// √n times the Kolmogorov distance from uniform, which exceeds 1.8 three times in a thousand.
double non_uniformity(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  const auto n = static_cast<double>(values.size());
  double distance = 0, rank = 0.5;
  for (const double value : values) distance = std::max(distance, std::abs(value - rank++ / n));
  return distance * std::sqrt(n);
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

TEST(EmpiricalDistribution, CountsNegativeWeightsWithTheirSignOnRequest) {
  const std::vector<double> values{1, 2, 3, 4, NAN};
  const std::vector<WeightedRow> rows{{0, 3}, {1, -3}, {2, 1}, {3, 3}, {4, 9}};
  EXPECT_EQ(EmpiricalDistribution(values, rows).quantile(0.5), 2);
  const EmpiricalDistribution with_sign(values, rows, NegativeWeights::with_sign);
  EXPECT_EQ(with_sign.cumulative(), (std::vector{0.75, 0.75, 0.75, 1.0}));
  EXPECT_EQ(with_sign.quantile(0.5), 1);
  EXPECT_EQ(with_sign.quantile(0.8), 4);
  EXPECT_TRUE(std::isnan(EmpiricalDistribution(values, std::span(rows).last(1)).quantile(0.5)));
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
