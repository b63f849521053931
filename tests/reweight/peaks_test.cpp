#include <gmock/gmock.h>

#include <cmath>
#include <functional>
#include <numbers>

#include "unsmear/base/random.hpp"
#include "unsmear/reweight/peak_search.hpp"

namespace unsmear {
namespace {

using DrawValue = std::function<double(Random&)>;

std::vector<Peak> peaks_in(const DrawValue& draw, std::size_t events = 30'000) {
  Random random(events);
  std::vector<double> values(events);
  for (double& value : values) value = draw(random);
  return find_peaks(values, std::vector(events, 1.0));
}

double falling(Random& random) { return 60 - 70 * std::log(random.uniform()); }
double cauchy(Random& random) { return std::tan(std::numbers::pi * (random.uniform() - 0.5)); }

TEST(PeakSearch, FindsThePlaceWidthAndShapeOfEachPeak) {
  const auto peaks = peaks_in([](Random& random) {
    const double kind = random.uniform();
    return kind < 0.3    ? 91 + 1.2 * cauchy(random)
           : kind < 0.34 ? 185 + 3 * random.normal()
                         : falling(random);
  });
  ASSERT_EQ(peaks.size(), 2);
  EXPECT_NEAR(peaks[0].centre, 91, 0.1);
  EXPECT_NEAR(peaks[0].width, 1.2, 0.15);
  EXPECT_EQ(peaks[0].squarings, 0);
  EXPECT_NEAR(peaks[1].centre, 185, 0.5);
  EXPECT_NEAR(peaks[1].width, 3, 0.5);
  const double below = 0.66 / 70 * std::exp(-125.0 / 70),
               height = 0.04 / (3 * std::sqrt(2 * std::numbers::pi));
  EXPECT_NEAR(peaks[1].background[0], below / height, 0.08);
}

// How far the last events of a bell reach is chance, and must not decide.
TEST(PeakSearch, TakesEveryBellAsAWhole) {
  for (const std::size_t events : {1000, 5000, 30'000}) {
    for (std::uint64_t seed = 0; seed < 20; ++seed) {
      Random random(seed);
      std::vector<double> values(events);
      for (double& value : values) value = 91 + 2 * random.normal();
      const auto peaks = find_peaks(values, std::vector(events, 1.0), true);
      ASSERT_EQ(peaks.size(), 1) << events << ", " << seed;
      EXPECT_EQ(peaks[0].kind, Peak::Kind::bell);
      EXPECT_NEAR(peaks[0].width, 2, 0.3);
    }
  }
}

TEST(PeakSearch, TakesASkewedBellInItsNormalScoreAndAFallingSpectrumAsNone) {
  Random random(1);
  std::vector<double> skewed(30'000), steep(skewed.size()), flat(skewed.size());
  for (std::size_t e = 0; e < skewed.size(); ++e) {
    skewed[e] = std::exp(0.4 * random.normal());
    steep[e] = falling(random);
    flat[e] = random.uniform();
  }
  const std::vector weights(skewed.size(), 1.0);
  const auto peaks = find_peaks(skewed, weights, true);
  ASSERT_EQ(peaks.size(), 1);
  for (const double score : {-2.0, -0.5, 0.0, 1.0, 2.3})
    EXPECT_NEAR(peaks[0].position(std::exp(0.4 * score)), score, 0.07);
  EXPECT_THAT(find_peaks(steep, weights, true), testing::IsEmpty());
  EXPECT_THAT(find_peaks(flat, weights, true), testing::IsEmpty());
}

TEST(PeakSearch, TakesEachOfTwoOverlappingPeaksAsABell) {
  Random random(2);
  std::vector<double> values(30'000);
  for (std::size_t e = 0; e < values.size(); ++e)
    values[e] = (e % 2 == 0 ? 175 : 185) + 3 * random.normal();
  const auto peaks = find_peaks(values, std::vector(values.size(), 1.0), true);
  ASSERT_EQ(peaks.size(), 3);
  EXPECT_NEAR(peaks[1].centre, 175, 0.3);
  EXPECT_NEAR(peaks[2].centre, 185, 0.3);
  EXPECT_NEAR(peaks[1].range[1], 180, 1);
  EXPECT_EQ(peaks[2].range[0], peaks[1].range[1]);
  EXPECT_TRUE(std::isnan(peaks[1].position(185)));
}

TEST(PeakSearch, FindsNoneInSmoothOrDiscreteDistributions) {
  const DrawValue kinds[] = {
      [](Random& random) { return random.normal(); },
      [](Random& random) { return random.uniform(); },
      falling,
      [](Random& random) { return std::exp(random.normal()); },
      [](Random& random) { return std::pow(random.uniform(), -0.25); },
      [](Random& random) { return falling(random) + falling(random); },
      [](Random& random) { return std::cos(std::numbers::pi * random.uniform()); },
      [](Random& random) { return std::round(8 * random.normal()); },
      [](Random& random) { return random.uniform() < 0.3 ? 0 : random.normal(); },
      [](Random&) { return 1.0; },
      [](Random&) { return NAN; }};
  for (std::size_t kind = 0; kind < std::size(kinds); ++kind) {
    for (const std::size_t events : {5, 300, 3000, 50'000})
      EXPECT_THAT(peaks_in(kinds[kind], events), testing::IsEmpty()) << kind << ", " << events;
  }
}

TEST(Peak, HasTheSlopesOfItsLogWeightAndKeepsItsArea) {
  for (const int squarings : {0, 1, 3}) {
    const Peak peak{.squarings = squarings, .background = {0.2, -0.02, 0.001}};
    const std::vector at{0.7, -0.5, 0.0};
    double gained = 0;
    for (int i = -40'000; i <= 40'000; ++i) {
      const double t = i / 10.0, near = std::clamp(t, -Peak::reach, Peak::reach);
      gained += (peak.weight(t, at).factor - 1) *
                (peak.shape(t) + 0.2 - 0.02 * near + 0.001 * near * near) / 10;
    }
    EXPECT_NEAR(gained, 0, 1e-3);
    for (const double t : {-7.0, -1.0, 0.3, 2.0}) {
      for (std::size_t k = 0; k < at.size(); ++k) {
        auto moved = at;
        moved[k] += 1e-6;
        const auto [factor, slopes] = peak.weight(t, at);
        EXPECT_NEAR(std::log(peak.weight(t, moved).factor / factor) / 1e-6, slopes[k], 1e-4);
      }
    }
  }
}

TEST(Peak, HasTheSlopesOfItsLogWeightAsABell) {
  const Peak bell{.kind = Peak::Kind::bell, .squarings = 5};
  const std::vector at{-0.4, 0.2, 0.3};
  for (const double t : {-4.0, -1.0, 0.3, 2.0}) {
    EXPECT_EQ(bell.weight(t, {}).factor, 1);
    for (std::size_t k = 0; k < at.size(); ++k) {
      auto moved = at;
      moved[k] += 1e-6;
      const auto [factor, slopes] = bell.weight(t, at);
      EXPECT_NEAR(std::log(bell.weight(t, moved).factor / factor) / 1e-6, slopes[k], 1e-4);
    }
  }
}

}  // namespace
}  // namespace unsmear
