#include "unsmear/stats/check.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>

#include "unsmear/base/json.hpp"
#include "unsmear/base/random.hpp"
#include "unsmear/stats/covariance.hpp"

namespace unsmear {
namespace {

using testing::HasSubstr;

Check judged(Estimate deviation, double events = 1000) {
  Check check{
      .kind = "bias", .deviation = deviation, .unit = "%", .tolerance = 0.05, .events = events};
  judge({&check, 1});
  return check;
}

TEST(Check, TheOutcomeFollowsFromTheDeviationAndItsError) {
  EXPECT_EQ(judged({0.01, 0.01}).outcome, CheckOutcome::passed);
  EXPECT_EQ(judged({0.04, 0.01}).outcome, CheckOutcome::tolerated);
  EXPECT_EQ(judged({-0.08, 0.01}).outcome, CheckOutcome::failed);
  EXPECT_EQ(judged({0.01, 0.1}).outcome, CheckOutcome::not_enough_events);
  EXPECT_EQ(judged({0.06, 0}).outcome, CheckOutcome::failed);
  EXPECT_EQ(judged({0.04, 0}).outcome, CheckOutcome::passed);
  EXPECT_EQ(judged({NAN, 0.01}).outcome, CheckOutcome::failed);
  EXPECT_EQ(judged({0, NAN}).outcome, CheckOutcome::failed);
  EXPECT_NEAR(*judged({-0.01, 0.01}).excluded, 0.02645, 1e-9);
}

TEST(Check, TheEventsThatItAsksForGiveAVerdict) {
  const auto open = judged({0.02, 0.1});
  EXPECT_THAT(open.statement(), HasSubstr("18000 effective events in place of 1000"));
  const double error = 0.1 * std::sqrt(1000 / open.events_needed);
  Random random(1);
  int passes = 0;
  for (int i = 0; i < 2000; ++i) {
    passes += judged({error * random.normal(), error}).outcome == CheckOutcome::passed ? 1 : 0;
  }
  EXPECT_NEAR(passes, 1980, 15);
}

TEST(Check, ARightResultFailsOnceInAHundredWithAnyNumberOfChecks) {
  Random random(2);
  for (const std::size_t count : {1, 30}) {
    int failures = 0;
    for (int i = 0; i < 4000; ++i) {
      std::vector<Check> checks(count);
      for (auto& check : checks) {
        check.set_bins({{{random.normal(), 1}, {random.normal(), 1}, {random.normal(), 1}}});
      }
      failures += judge(checks).passed ? 0 : 1;
    }
    EXPECT_NEAR(failures, 40, 20) << count;
  }
}

TEST(Check, AChiSquareBoundsTheOffsetOfTheBins) {
  Random random(3);
  for (const int bins : {1, 10, 200}) {
    int covered = 0;
    for (int i = 0; i < 500; ++i) {
      double chi2 = 0;
      for (int bin = 0; bin < bins; ++bin) chi2 += std::pow(2 + random.normal(), 2);
      Check check{.unit = "%"};
      check.set_chi2(chi2, bins, 0.01);
      judge({&check, 1});
      covered += check.excluded > 0.02 ? 1 : 0;
      EXPECT_EQ(check.outcome == CheckOutcome::failed, chi2_p_value(chi2, bins) < 0.01);
    }
    EXPECT_GT(covered, 465) << bins;
  }
  // From SciPy.
  EXPECT_NEAR(chi2_p_value(3000, 3000), 0.49657, 1e-4);
}

TEST(Check, OnlyARequiredCheckWithholdsTheVerdict) {
  std::vector checks{judged({0, 0.01}), judged({0, 0.1})};
  auto verdict = judge(checks);
  EXPECT_THAT(verdict.summary, testing::StartsWith("No verdict"));
  EXPECT_EQ(checks_json(verdict, checks)["verdict"]["passed"], false);
  checks[1].is_required = false;
  verdict = judge(checks);
  EXPECT_TRUE(verdict.passed);
  EXPECT_THAT(verdict.summary, HasSubstr("excludes deviations of 1.6% in bias"));
  checks.push_back(condition_check("convergence", false, "it did not settle"));
  EXPECT_EQ(judge(checks).failures.at(0).message, "convergence: it did not settle");
  EXPECT_FALSE(judge(std::span<Check>()).passed);
}

}  // namespace
}  // namespace unsmear
