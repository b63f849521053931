#include "unsmear/stats/sculpting.hpp"

#include <cmath>

#include "support/scratch.hpp"
#include "unsmear/base/normal.hpp"
#include "unsmear/base/random.hpp"
#include "unsmear/tag/lambda_search.hpp"
#include "unsmear/validate/tagger_validation.hpp"

namespace unsmear::test {
namespace {

using Values = std::vector<double>;

TEST(JensenShannon, HasItsKnownValues) {
  EXPECT_EQ(jensen_shannon(Values{1, 3}, Values{2, 6}), 0);
  EXPECT_DOUBLE_EQ(jensen_shannon(Values{5, 0, -1}, Values{0, 1, 1}), 1);
  EXPECT_DOUBLE_EQ(jensen_shannon(Values{1, 0}, Values{1, 1}), 1.5 - 0.75 * std::log2(3));
  EXPECT_EQ(jensen_shannon(Values{0, 0}, Values{1, 1}), 0);
}

/// Normal scores, 1.5 higher for signal, and a uniform mass in ten bins that adds `slope` to them.
CutResult toy_cut(std::uint64_t seed, std::size_t events, double slope, Estimate* auc = nullptr) {
  Random random(seed);
  Values scores(events), masses(events), weights(events);
  std::vector<std::uint8_t> is_signal(events);
  for (std::size_t i = 0; i < events; ++i) {
    is_signal[i] = i % 4 == 0 ? 1 : 0;
    masses[i] = 10 * random.uniform();
    scores[i] = random.normal() + 1.5 * is_signal[i] + slope * masses[i];
    weights[i] = random.uniform() < 0.1 ? -1 : 1;
  }
  const RankedScores ranked(scores, is_signal, weights);
  if (auc != nullptr) *auc = ranked.auc();
  return ranked.apply({}, std::array{Spectrum::of(masses, Values{1, 2, 3, 4, 5, 6, 7, 8, 9})});
}

TEST(RankedScores, ErrorsDescribeTheScatterAroundExactValues) {
  constexpr int trials = 300;
  double efficiency_pulls = 0, auc_pulls = 0, ratios = 0;
  for (int trial = 0; trial < trials; ++trial) {
    Estimate auc;
    const auto cut = toy_cut(trial, 4000, 0, &auc);
    efficiency_pulls +=
        std::pow((cut.background.value - normal_cdf(-1.5)) / cut.background.error, 2);
    auc_pulls += std::pow((auc.value - normal_cdf(1.5 / std::sqrt(2))) / auc.error, 2);
    ratios += cut.sculpting[0].ratio();
    EXPECT_NE(outcome_of(cut, {}), CheckOutcome::failed);
  }
  EXPECT_NEAR(efficiency_pulls / trials, 1, 0.25);
  EXPECT_NEAR(auc_pulls / trials, 1, 0.25);
  EXPECT_NEAR(ratios / trials, 1, 0.1);
}

// The divergence is then χ² (1 / passing + 1 / failing) / (8 ln 2), with nine degrees of freedom.
TEST(RankedScores, ARandomCutHasTheDivergenceOfAChiSquare) {
  const auto cut = toy_cut(1, 40000, 0);
  const double events = 30000 * 0.8 * 0.8, share = cut.background.value;
  const double unit = (1 / share + 1 / (1 - share)) / events / (8 * std::log(2));
  EXPECT_NEAR(cut.sculpting[0].chance.value / unit, 9, 1);
  EXPECT_NEAR(cut.sculpting[0].chance.error / unit, std::sqrt(18), 0.9);
}

TEST(RankedScores, ASculptingCutFailsUnlessItIsToleratedOrUnseen) {
  const auto cut = toy_cut(1, 40000, 0.05);
  EXPECT_EQ(outcome_of(cut, {}), CheckOutcome::failed);
  EXPECT_EQ(outcome_of(cut, 0.1), CheckOutcome::passed);
  EXPECT_EQ(outcome_of(toy_cut(1, 200, 0.05), {}), CheckOutcome::not_enough_events);
}

TEST(RankedScores, TiesFallAtRandomInAFileThatIsSortedByClass) {
  std::vector<std::uint8_t> is_signal(8000);
  std::fill_n(is_signal.begin(), 4000, 1);
  const RankedScores ranked(Values(8000, 0.5), is_signal, Values(8000, 1));
  EXPECT_NEAR(ranked.at_signal(0.5).background, 0.5, 0.03);
  EXPECT_NEAR(ranked.auc().value, 0.5, 0.02);
}

TEST(LambdaSearch, FindsAWeakPenaltyThatWillDoFromEitherSide) {
  for (const double needed : {2.0, 30.0, 700.0}) {
    const auto found = search_lambda(30, [&](double lambda) {
      return LambdaTrial{lambda, std::min(needed / (lambda + 1e-9), 50.0), 0.01 + 1e-5 * lambda};
    });
    EXPECT_GE(found.lambda, needed);
    EXPECT_LE(found.lambda, 2 * needed);
  }
  EXPECT_EQ(search_lambda(30, [](double l) { return LambdaTrial{l, 0.5, 0.01}; }).lambda, 0);
  const auto hopeless = [](double l) { return LambdaTrial{l, 3 + std::abs(l - 30), 0.01}; };
  EXPECT_EQ(search_lambda(30, hopeless).lambda, 30);
}

}  // namespace
}  // namespace unsmear::test
