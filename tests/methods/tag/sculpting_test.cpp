#include "unsmear/tag/checks/sculpting.hpp"

#include <cmath>

#include "support/scratch.hpp"
#include "unsmear/base/normal.hpp"
#include "unsmear/base/random.hpp"
#include "unsmear/stats/check.hpp"
#include "unsmear/tag/checks/tagger_checks.hpp"
#include "unsmear/tag/lambda_search.hpp"

namespace unsmear::test {
namespace {

using Values = std::vector<double>;

TEST(JensenShannon, HasItsKnownValues) {
  EXPECT_EQ(jensen_shannon(Values{1, 3}, Values{2, 6}), 0);
  EXPECT_DOUBLE_EQ(jensen_shannon(Values{5, 0, -1}, Values{0, 1, 1}), 1);
  EXPECT_DOUBLE_EQ(jensen_shannon(Values{1, 0}, Values{1, 1}), 1.5 - 0.75 * std::log2(3));
  EXPECT_EQ(jensen_shannon(Values{0, 0}, Values{1, 1}), 0);
}

/// Ten bins of a mass, with the signal in the fifth.
ProtectedSpectrum toy_spectrum() {
  ProtectedSpectrum spectrum{"mass", "mass", {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10}};
  spectrum.signal = {0, 0, 0, 0, 1, 0, 0, 0, 0, 0};
  spectrum.background = Values(10, 1);
  return spectrum;
}

std::vector<Check> judged(const CutResult& cut, std::optional<double> jsd = {}) {
  auto checks = cut_checks(cut, std::array{toy_spectrum()}, jsd, "here");
  judge(checks);
  return checks;
}

CheckOutcome outcome_of(const CutResult& cut, std::optional<double> jsd) {
  return unsmear::outcome_of(judged(cut, jsd));
}

/// Exactly as many events pass as the efficiencies say, of so many in each bin.
CutResult exact_cut(double events, const Values& efficiencies) {
  CutResult cut{.sculpting = std::vector<Sculpting>(1)};
  for (const double share : efficiencies) {
    const std::array sums{events * (1 - share), events * share};
    cut.sculpting[0].counts.push_back({sums, sums});
  }
  cut.background.value = efficiencies.front();
  return cut;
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
  EXPECT_LE(cut.sculpting[0].excess(), 0.1);
  EXPECT_EQ(outcome_of(cut, 0.1), CheckOutcome::tolerated);
  auto checks = judged(cut, 0.1);
  EXPECT_TRUE(judge(checks).passed);
  EXPECT_EQ(outcome_of(toy_cut(1, 200, 0.05), {}), CheckOutcome::not_enough_events);
}

TEST(CutChecks, FewerEventsGiveNoVerdictAndNeverAWiderTolerance) {
  Values rising(10);
  for (std::size_t bin = 0; bin < 10; ++bin)
    rising[bin] = 5e-4 * (1 + static_cast<double>(bin) / 4.5);
  const double tolerance = judged(exact_cut(1e6, rising))[0].tolerance;
  for (const double events : {1e3, 3e3, 1e4, 3e4, 1e5, 1e6}) {
    const auto checks = judged(exact_cut(events, rising));
    EXPECT_NEAR(checks[0].tolerance, tolerance, 1e-9);
    EXPECT_THAT(unsmear::outcome_of(checks),
                testing::AnyOf(CheckOutcome::failed, CheckOutcome::not_enough_events));
  }
  // The root mean square of 1/2, 1/2 + 1/9, ..., 3/2 about 1.
  const auto plenty = judged(exact_cut(1e6, rising));
  EXPECT_EQ(plenty[0].outcome, CheckOutcome::failed);
  EXPECT_NEAR(plenty[0].deviation.value, std::sqrt(8.25) / 9, 0.01);
}

TEST(CutChecks, AFlatCutPassesWithTheEventsThatItAskedFor) {
  const Values flat(10, 1e-3);
  for (const double events : {1e3, 1e4}) {
    const auto checks = judged(exact_cut(events, flat));
    ASSERT_EQ(unsmear::outcome_of(checks), CheckOutcome::not_enough_events);
    const double needed = std::ranges::max(checks, {}, &Check::events_needed).events_needed;
    EXPECT_LT(needed, 2e6);
    EXPECT_EQ(outcome_of(exact_cut(needed / 10, flat), {}), CheckOutcome::passed);
  }
}

TEST(CutChecks, NameABumpUnderTheSignal) {
  Values bump(10, 1e-3);
  bump[4] = 1.6e-3;
  const auto checks = judged(exact_cut(3e5, bump));
  ASSERT_EQ(checks.size(), 3);
  for (const auto& check : std::span(checks).subspan(1)) {
    EXPECT_EQ(check.outcome, CheckOutcome::failed);
    EXPECT_THAT(check.finding, testing::HasSubstr("from 4 to 5"));
    EXPECT_NEAR(check.deviation.value, 1.6 / 1.06 - 1, 1e-9);
  }
}

TEST(CutChecks, AnyWorkingPointFailsATaggerAndOneWithoutAVerdictIsNamed) {
  const auto verdict = [](const CutResult& tight) {
    TaggerValidation validation{.spectra = {toy_spectrum()}};
    validation.taggers.push_back(
        {.cut = exact_cut(1e5, Values(10, 0.02)), .working_points = {{30, tight}}});
    judge(validation);
    return validation.verdict;
  };
  Values tight(10, 5e-3);
  EXPECT_TRUE(verdict(exact_cut(1e5, tight)).passed);
  tight[9] *= 2;
  const auto failed = verdict(exact_cut(1e5, tight));
  EXPECT_FALSE(failed.passed);
  EXPECT_THAT(failed.summary, testing::HasSubstr("at working point 30"));
  EXPECT_THAT(verdict(exact_cut(1e5, Values(10, 1e-5))).summary,
              testing::HasSubstr("no verdict on working point 30"));
}

// The weights fall a millionfold over the bins, and passing events have a tenth of the others'.
TEST(EfficiencyVariation, HasTheChiSquareOfItsRegionsWithSteepWeights) {
  constexpr int trials = 200;
  double per_degree = 0;
  Random random(1);
  for (int trial = 0; trial < trials; ++trial) {
    std::vector<PassCount> bins(10);
    for (std::size_t i = 0; i < 5000; ++i) {
      const bool passes = random.uniform() < 0.1;
      bins[i % 10].add(passes, std::pow(0.2, i % 10) * (passes ? 0.1 : 1) * (1 + random.uniform()));
    }
    const EfficiencyVariation variation(bins);
    per_degree += variation.chi2() / static_cast<double>(variation.regions().size() - 1) / trials;
  }
  EXPECT_NEAR(per_degree, 1, 0.12);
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
