#include "unsmear/unfold/checks/tails.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>

#include "unsmear/base/random.hpp"
#include "unsmear/stats/arrays.hpp"
#include "unsmear/unfold/checks/validation.hpp"

namespace unsmear {
namespace {

/// Draws a value of an event that was measured as `seen`.
using Posterior = std::function<double(double seen, Random&)>;

UnfoldedSample drawn_from(const Posterior& truth, const Posterior& model, std::size_t events,
                          std::size_t samples, std::uint64_t seed) {
  Random random(seed);
  ObservableValues x{{.name = "x"}};
  for (std::size_t e = 0; e < events; ++e) {
    const double seen = random.normal();
    x.truth.push_back(truth(seen, random));
    for (std::size_t k = 0; k < samples; ++k) x.samples.push_back(model(seen, random));
  }
  return {samples, std::vector<double>(events, 1), {x}};
}

Strays strays_of(const UnfoldedSample& sample) {
  const auto& x = sample.observables[0];
  return strays({x.truth, x.samples, sample.samples_per_event}, all_rows(sample.weights));
}

/// A normal posterior, whose mean has the wrong sign with some chance.
Posterior mirrored(double chance) {
  return [=](double seen, Random& random) {
    const double sign = random.uniform() < chance ? -1 : 1;
    return 2 * sign * seen + random.normal();
  };
}

const Check& strays_check(const Validation& validation) {
  return *std::ranges::find(validation.checks, "strays", &Check::kind);
}

TEST(Strays, AreZeroWithinTheirErrorsForRightPosteriorsOfAnyShape) {
  const std::vector<Posterior> shapes{
      mirrored(0),
      mirrored(0.03),
      mirrored(0.5),
      [](double, Random& random) { return std::tan(3.14159265 * random.uniform()); },
      [](double seen, Random& random) { return std::exp(std::abs(seen) * random.normal()); },
      [](double seen, Random& random) { return std::max(seen + random.normal(), 0.0); },
      [](double seen, Random& random) { return std::round(seen + 0.4 * random.normal()); }};
  double sum = 0, squares = 0, count = 0;
  for (std::uint64_t seed = 0; seed < 12 * shapes.size(); ++seed) {
    const auto& shape = shapes[seed % shapes.size()];
    const auto [truths, samples] = strays_of(drawn_from(shape, shape, 2000, 5 + seed % 12, seed));
    for (const auto& [value, error] : {truths, samples}) {
      EXPECT_LT(std::abs(value), 4 * error) << seed;
      // So 2,000 events can exclude 2%.
      EXPECT_LT(error, 0.0035) << seed;
      sum += value / error;
      squares += std::pow(value / error, 2);
      ++count;
    }
  }
  EXPECT_NEAR(sum / count, 0, 0.3);
  EXPECT_NEAR(squares / count, 0.9, 0.3);
}

TEST(Strays, AWrongSignInOneRandomEventOfTwentyFails) {
  for (std::uint64_t seed = 0; seed < 4; ++seed) {
    const auto right = validate(drawn_from(mirrored(0.05), mirrored(0.05), 5000, 40, seed));
    EXPECT_TRUE(right.verdict.passed) << right.verdict.summary;
    for (const auto& [truth, model, words] :
         {std::tuple(0.05, 0.0, "lacks a mode"), std::tuple(0.0, 0.05, "has a false mode")}) {
      const auto wrong = validate(drawn_from(mirrored(truth), mirrored(model), 5000, 40, seed));
      EXPECT_EQ(strays_check(wrong).outcome, CheckOutcome::failed) << wrong.verdict.summary;
      EXPECT_NE(strays_check(wrong).statement().find(words), std::string::npos);
    }
  }
}

TEST(Strays, CountTruthsBetweenTwoModesAndWrongLabels) {
  // The ranks of truths in the valley are central, and a label has no width.
  const auto modes = [](double, Random& random) {
    return (random.uniform() < 0.2 ? -10 : 10) + random.normal();
  };
  const auto label = [](double seen, Random&) { return seen > 0 ? 1.0 : -1.0; };
  for (const Posterior& model : {Posterior(modes), Posterior(label)}) {
    const auto truth = [&](double seen, Random& random) {
      return random.uniform() < 0.04 ? 0 : model(seen, random);
    };
    const auto [value, error] = strays_of(drawn_from(truth, model, 5000, 40, 1)).truths;
    EXPECT_NEAR(value, 0.04, 3 * error);
    EXPECT_LT(error, 0.004);
  }
}

TEST(Verdict, WhatAPassExcludesIsExcluded) {
  // A share of the truths lies far above a normal posterior. That moves the calibration curve and
  // the coverage by known amounts, which a bound at 95% may miss in about one report of twenty.
  constexpr double share = 0.012;
  constexpr std::size_t samples = 19;
  const auto model = [](double seen, Random& random) { return seen + random.normal(); };
  const auto truth = [&](double seen, Random& random) {
    return model(seen, random) + (random.uniform() < share ? 50 : 0);
  };
  const std::map<std::string, double> deviations{
      {"strays", 0.99 * share}, {"coverage", 0.68 * share}, {"calibration", 0.95 * share}};
  std::map<std::string, int> held;
  for (std::uint64_t seed = 0; seed < 60; ++seed) {
    for (const auto& check : validate(drawn_from(truth, model, 2500, samples, seed)).checks) {
      if (!deviations.contains(check.kind)) continue;
      held[check.kind] += check.excluded >= deviations.at(check.kind) ? 1 : 0;
    }
  }
  for (const auto& [kind, deviation] : deviations) EXPECT_GE(held[kind], 53) << kind;
}

}  // namespace
}  // namespace unsmear
