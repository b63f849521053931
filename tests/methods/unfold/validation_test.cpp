#include "unsmear/unfold/checks/validation.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "methods/unfold/gaussian_toy.hpp"
#include "unsmear/base/printable.hpp"

namespace unsmear {
namespace {

using test::GaussianToy;
using test::toy_scores;

bool says(const Validation& validation, const std::string& words) {
  return validation.verdict.summary.find(words) != std::string::npos;
}

bool fails(const Validation& validation, const std::string& check, const std::string& slice) {
  return !validation.verdict.passed &&
         std::ranges::any_of(validation.verdict.failures, [&](const FailedCheck& failure) {
           return failure.check == check && failure.slice == slice;
         });
}

TEST(Verdict, AnExactPosteriorFailsAtNoSizeAndPassesWithEnoughEvents) {
  for (const std::size_t events : {100, 250, 1000, 2500, 30'000}) {
    for (std::uint64_t seed = 0; seed < (events > 2500 ? 1 : 30); ++seed) {
      auto sample = GaussianToy{.events = events, .samples = 1 + seed % 7, .seed = seed}.make();
      sample.classifier = toy_scores(events, 0);
      const auto validation = validate(sample);
      EXPECT_TRUE(validation.verdict.failures.empty()) << validation.verdict.summary;
      EXPECT_NE(says(validation, "it would take about"), validation.verdict.passed);
      // On 1,000 events chance decides whether the bounds are tight enough.
      if (events == 1000) continue;
      EXPECT_EQ(validation.verdict.passed, events >= 2500) << validation.verdict.summary;
    }
  }
}

/// An exact posterior under log-normal weights, of which 15% are negative.
Validation with_wide_weights(std::size_t events, std::uint64_t seed) {
  auto sample = GaussianToy{.events = events, .samples = 4 + seed % 2, .seed = seed}.make();
  Random random(100 + seed);
  for (double& weight : sample.weights) {
    weight = 1e-6 * std::exp(1.2 * random.normal()) * (random.uniform() < 0.15 ? -1 : 1);
  }
  return validate(sample);
}

TEST(Verdict, AnExactPosteriorPassesWithWideAndNegativeWeights) {
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    // These 5,000 events are worth 600. That gives a share an error of 2%, with which no statistic
    // could surely exclude 6%. They must never fail, and either pass or ask for more events.
    const auto few = with_wide_weights(5000, seed);
    EXPECT_TRUE(few.verdict.failures.empty()) << few.verdict.summary;
    EXPECT_NE(says(few, "it would take about"), few.verdict.passed) << few.verdict.summary;
    const auto enough = with_wide_weights(30'000, seed);
    EXPECT_TRUE(enough.verdict.passed) << enough.verdict.summary;
  }
}

TEST(Verdict, WeightsThatChangeThePriorNeedTheirOwnPosterior) {
  // The weight exp(x/2) moves the posterior's mean by a quarter.
  for (const double bias : {0.0, 0.25}) {
    auto sample = GaussianToy{.events = 5000, .bias = bias}.make();
    std::ranges::transform(sample.observables[0].truth, sample.weights.begin(),
                           [](double x) { return std::exp(x / 2); });
    EXPECT_EQ(validate(sample).verdict.passed, bias > 0);
  }
}

TEST(Verdict, ASignificantButSmallDeviationIsTolerated) {
  auto sample = GaussianToy{.events = 60'000, .samples = 4, .bias = 0.025}.make();
  // The AUC is 0.569, just inside the tolerance.
  sample.classifier = toy_scores(5000, 0.245);
  const auto validation = validate(sample);
  EXPECT_TRUE(validation.verdict.passed) << validation.verdict.summary;
  EXPECT_EQ(validation.regions[0].observables[0].calibration_outcome, CheckOutcome::tolerated);
  EXPECT_EQ(validation.classifier->outcome, CheckOutcome::tolerated);
}

TEST(Verdict, AnAucJustBeyondTheToleranceFails) {
  auto sample = GaussianToy{}.make();
  sample.classifier = toy_scores(20'000, 0.3);  // The AUC is 0.584.
  EXPECT_TRUE(fails(validate(sample), "classifier", ""));
}

TEST(Verdict, ABiasedOrNarrowPosteriorFails) {
  for (const auto& toy : {GaussianToy{.bias = 0.3}, GaussianToy{.width = 0.5}}) {
    const auto validation = validate(toy.make());
    EXPECT_TRUE(fails(validation, "closure", ""));
    EXPECT_TRUE(fails(validation, "calibration", ""));
    ASSERT_FALSE(validation.verdict.failures.empty());
    EXPECT_EQ(validation.verdict.failures[0].observable, "x");
    EXPECT_TRUE(says(validation, validation.verdict.failures[0].message));
  }
}

TEST(Verdict, EachFailureNamesTheObservableThatIsWrong) {
  auto sample = GaussianToy{}.make();
  sample.observables.push_back(GaussianToy{.bias = 0.3}.make().observables[0]);
  sample.observables[1].name = "biased";
  const auto validation = validate(sample);
  EXPECT_GE(validation.verdict.failures.size(), 2U);
  for (const auto& failure : validation.verdict.failures) EXPECT_EQ(failure.observable, "biased");
  EXPECT_TRUE(says(validation, "biased"));
}

TEST(Verdict, ThePriorFailsOnlyInSlicesOrByTheClassifier) {
  auto sample = GaussianToy{.prior = true}.make();
  const auto sliced = validate(sample);
  EXPECT_FALSE(fails(sliced, "closure", "") || fails(sliced, "calibration", ""));
  EXPECT_TRUE(fails(sliced, "closure", "high"));
  EXPECT_TRUE(says(sliced, "in slice high"));

  sample.slices.clear();
  EXPECT_TRUE(says(validate(sample), "no classifier test"));
  for (const double separation : {1.0, -1.0}) {
    sample.classifier = toy_scores(1000, separation);
    EXPECT_TRUE(fails(validate(sample), "classifier", ""));
  }
}

TEST(Verdict, DiscreteConstantAndPartlyUndefinedObservablesPass) {
  for (const std::size_t events : {5000, 8000}) {
    auto sample = GaussianToy{.events = events}.make();
    const auto original = sample.observables[0];
    using Function = double (*)(double);
    for (const Function f : std::initializer_list<Function>{
             [](double x) { return std::round(x); }, [](double x) { return std::max(x, 0.0); },
             [](double) { return 0.0; }, [](double x) { return std::sqrt(x); }}) {
      auto& values = sample.observables.emplace_back(original);
      for (auto* list : {&values.truth, &values.samples}) {
        std::ranges::transform(*list, list->begin(), f);
      }
    }
    const auto verdict = validate(sample).verdict;
    EXPECT_TRUE(verdict.passed) << verdict.summary;
    // Half of 5,000 events are too few for one check in the slice.
    EXPECT_GE(verdict.checks, events == 5000 ? 39U : 40U);
    EXPECT_EQ(verdict.checks + verdict.skipped, 40U);
    EXPECT_EQ(verdict.tolerated, 0U);
  }
}

TEST(Verdict, SamplesThatAreUndefinedWhereTheTruthIsNotFail) {
  auto sample = GaussianToy{}.make();
  auto& samples = sample.observables[0].samples;
  for (std::size_t i = 0; i < samples.size(); i += 50) samples[i] = NAN;
  EXPECT_TRUE(says(validate(sample), "undefined"));
  std::ranges::fill(samples, NAN);
  EXPECT_TRUE(fails(validate(sample), "closure", ""));
}

TEST(Verdict, TooFewEventsNeverPass) {
  std::vector<UnfoldedSample> samples(4, GaussianToy{}.make());
  samples[0].weights[0] = 1e6;
  std::ranges::fill(samples[1].weights, -1);
  std::ranges::fill(samples[2].weights, NAN);
  std::ranges::fill(samples[3].observables[0].truth, NAN);
  for (const std::size_t events : {0, 1, 99}) {
    samples.push_back(GaussianToy{.events = events}.make());
  }
  for (const auto& sample : samples) {
    const auto validation = validate(sample);
    EXPECT_FALSE(validation.verdict.passed);
    EXPECT_TRUE(says(validation, "not enough events")) << validation.verdict.summary;
  }
  EXPECT_FALSE(validate({}).verdict.passed);
}

TEST(Verdict, AnEmptySliceIsSkippedAndSaidSo) {
  auto sample = GaussianToy{}.make();
  std::ranges::fill(sample.slices[0].inside, 0);
  const auto validation = validate(sample);
  EXPECT_EQ(validation.regions[1].observables[0].closure_outcome, CheckOutcome::not_enough_events);
  EXPECT_TRUE(validation.verdict.passed);
  EXPECT_TRUE(says(validation, "not enough events for 4 more"));
}

TEST(Validation, RefusesMismatchedLengths) {
  auto sample = GaussianToy{.events = 10}.make();
  sample.observables[0].samples.pop_back();
  EXPECT_THROW(validate(sample), std::invalid_argument);
}

TEST(Validation, CorrelationsMatchTheToy) {
  auto sample = GaussianToy{.events = 10'000, .samples = 2}.make();
  // A second observable equals the measurement in truth, and is unrelated to x in the samples.
  auto other = GaussianToy{.events = 10'000, .samples = 2, .seed = 2}.make().observables[0];
  other.truth = sample.observables[0].reco;
  sample.observables.push_back(other);
  const auto validation = validate(sample);
  ASSERT_EQ(validation.pairs.size(), 1U);
  EXPECT_NEAR(*validation.pairs[0].truth.correlation(), std::sqrt(0.5), 0.04);
  EXPECT_NEAR(*validation.pairs[0].unfolded.correlation(), 0, 0.04);
  EXPECT_NEAR(*validation.responses[0].histogram.correlation(), 0.5, 0.04);
}

TEST(Printable, GivesOneLineOfValidText) {
  EXPECT_EQ(printable("η\n\x1b[", 9), "η  [");
  EXPECT_EQ(printable("\xff\xc0\x80z\xe2\x82", 9), "���z��");
  EXPECT_EQ(printable("ηηη", 2), "ηη…");
}

}  // namespace
}  // namespace unsmear
