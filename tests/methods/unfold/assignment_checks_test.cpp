#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <set>

#include "unsmear/base/random.hpp"
#include "unsmear/unfold/report/unfolding_report.hpp"

namespace unsmear {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

/// Two particles take their jets in one of five ways, whose probabilities differ between events.
/// The defaults give the exact posterior.
struct AssignmentToy {
  std::size_t events = 2000, samples = 6;
  std::uint64_t seed = 1;
  double negative = 0;      ///< The share of events with the weight −1.
  double boldness = 1;      ///< A factor on the logit of the best assignment's probability.
  double sharpness = 1;     ///< The samples follow this power of the posterior.
  bool swaps_lost = false;  ///< The samples lose the second particle in place of the first.

  [[nodiscard]] UnfoldedSample make() const {
    // The first three are complete. The fourth has merged jets, and the fifth a lost one.
    const std::array<MatchedJets, 5> ways{{{{0, 1}, {false, false}},
                                           {{0, 2}, {false, false}},
                                           {{1, 2}, {false, false}},
                                           {{0, 0}, {false, false}},
                                           {{0, -1}, {true, false}}}};
    Random random(seed);
    const auto draw = [&](std::array<double, 5> shares, double power) {
      for (double& share : shares) share = std::pow(share, power);
      std::partial_sum(shares.begin(), shares.end(), shares.begin());
      return ways.at(std::ranges::lower_bound(shares, random.uniform() * shares.back()) -
                     shares.begin());
    };
    UnfoldedSample sample{.samples_per_event = samples, .assignments = {{"b", "q"}}};
    for (std::size_t e = 0; e < events; ++e) {
      std::array<double, 5> shares{};
      for (double& share : shares) share = std::exp(2 * random.normal());
      const auto* best = std::max_element(shares.data(), shares.data() + 3);
      const double odds = *best / (std::accumulate(shares.begin(), shares.end(), 0.0) - *best);
      std::vector<MatchedJets> drawn(samples);
      for (auto& own : drawn) {
        own = draw(shares, sharpness);
        if (swaps_lost) own.is_lost = {own.is_lost[1], own.is_lost[0]};
      }
      sample.assignments.events.push_back(AssignmentRecord::of(
          3 + e % 2, draw(shares, 1), drawn, ways.at(best - shares.data()).jets,
          1 / (1 + std::pow(odds, -boldness))));
      sample.weights.push_back(random.uniform() < negative ? -1 : 1);
    }
    return sample;
  }
};

std::set<std::string> failed_kinds(const AssignmentToy& toy) {
  std::set<std::string> kinds;
  for (const auto& failure : validate(toy.make()).verdict.failures) kinds.insert(failure.check);
  return kinds;
}

TEST(AssignmentChecks, AnExactPosteriorPassesWithWeightsOfEitherSign) {
  for (const std::uint64_t seed : {1, 2, 3}) {
    for (const auto& toy :
         {AssignmentToy{.seed = seed}, {.events = 6000, .seed = seed, .negative = 0.2}}) {
      const auto validation = validate(toy.make());
      EXPECT_TRUE(validation.verdict.passed) << validation.verdict.summary;
      EXPECT_EQ(validation.checks.size(), 4);
      EXPECT_EQ(validation.verdict.tolerated, 0);
    }
  }
}

TEST(AssignmentChecks, TheErrorsAreThoseOfRepeatedTests) {
  constexpr std::size_t repeats = 100;
  std::array<double, 3> squares{};
  for (std::uint64_t seed = 0; seed < repeats; ++seed) {
    const auto sample =
        AssignmentToy{.events = 200, .samples = 3, .seed = seed, .negative = 0.2}.make();
    const auto result = validate(sample).assignment.value();
    const std::array excesses{result.overall->excess, result.lost[0].excess,
                              result.agreement->excess};
    for (std::size_t i = 0; i < 3; ++i)
      squares.at(i) += std::pow(excesses.at(i).value / excesses.at(i).error, 2);
  }
  for (const double sum : squares) EXPECT_NEAR(std::sqrt(sum / repeats), 1, 0.2);
}

TEST(AssignmentChecks, EachFaultFailsItsOwnCheck) {
  for (const double negative : {0.0, 0.1}) {
    for (const double boldness : {0.3, 4.0}) {
      EXPECT_THAT(failed_kinds({.events = 4000, .negative = negative, .boldness = boldness}),
                  ElementsAre("best assignment", "best assignment by region"));
    }
    for (const double sharpness : {0.6, 1.5}) {
      EXPECT_THAT(failed_kinds({.negative = negative, .sharpness = sharpness}),
                  ElementsAre("sampled assignments"));
    }
    EXPECT_THAT(failed_kinds({.negative = negative, .swaps_lost = true}), ElementsAre("lost jets"));
  }
}

TEST(AssignmentChecks, SharesCountByWeightAndLeaveOutEventsWithoutSamples) {
  const MatchedJets first{{0, 1}, {false, false}}, second{{1, 0}, {false, false}},
      merged{{1, 1}, {false, false}}, lost{{0, -1}, {false, true}};
  const std::vector samples{first, first, first, lost};
  UnfoldedSample sample{
      .samples_per_event = 4, .weights = {4, 2, 3, -1, 9}, .assignments = {{"b", "q"}}};
  for (const auto& truth : {first, second, merged, first})
    sample.assignments.events.push_back(AssignmentRecord::of(2, truth, samples, first.jets, 1));
  sample.assignments.events.emplace_back();

  const auto validation = validate(sample);
  const auto& result = validation.assignment.value();
  EXPECT_EQ(result.overall->events, 4);
  EXPECT_DOUBLE_EQ(result.overall->right, 3.0 / 8);
  EXPECT_DOUBLE_EQ(result.overall->complete.value, 5.0 / 8);
  EXPECT_DOUBLE_EQ(result.overall->right_of_complete->value, 3.0 / 5);
  EXPECT_DOUBLE_EQ(result.lost[1].excess.value, 0.25);
  EXPECT_DOUBLE_EQ(result.agreement->samples, 0.5);
  EXPECT_DOUBLE_EQ(result.agreement->truth, 0.75 * 3 / 8);
  EXPECT_FALSE(validation.verdict.passed);
  EXPECT_THAT(validation.verdict.failures, IsEmpty());
}

TEST(AssignmentChecks, ThePageAndTheJsonHaveTheResult) {
  const auto report = render_report(validate(AssignmentToy{.samples = 1}.make()), {}, true, {});
  EXPECT_THAT(report.html, HasSubstr("Jet assignment"));
  ASSERT_EQ(report.pdfs.size(), 1);
  EXPECT_EQ(report.pdfs[0].name, "assignment-reliability.pdf");
  const auto json = nlohmann::ordered_json::parse(report.json).at("assignment");
  EXPECT_EQ(json.at("multiplicities").at(1).at("jets"), 4);
  EXPECT_EQ(json.at("multiplicities").at(1).at("events"), 1000);
  EXPECT_EQ(json.at("reliability").size(), 10);
  EXPECT_TRUE(json.at("agreement").is_null());

  const auto negative = validate(AssignmentToy{.events = 200, .negative = 1}.make());
  EXPECT_THAT(render_report(negative, {}, false, {}).verdict, HasSubstr("No verdict"));
  EXPECT_THAT(render_report(validate({}), {}, false, {}).html, Not(HasSubstr("Jet assignment")));
}

}  // namespace
}  // namespace unsmear
