// Sentinels, corrupt values, repeated events and thresholds, as the events' own values show them.

#include <numbers>

#include "support/scratch.hpp"
#include "support/toy_process.hpp"
#include "unsmear/base/normal.hpp"
#include "unsmear/dataset/corrupt_events.hpp"
#include "unsmear/event/repeated_events.hpp"
#include "unsmear/mapping/coordinates.hpp"
#include "unsmear/mapping/phase_space.hpp"

namespace unsmear::test {
namespace {

using Draws = std::function<double(Random&)>;
using testing::HasSubstr;

const Analysis smeared_card{.truth = {{"x", "x"}}, .reco = {{"y", "y", {"x"}}}};

double normal_draw(Random& random) { return random.normal(); }
double exponential_draw(Random& random) { return -std::log(random.uniform()); }
double cauchy_draw(Random& random) { return std::tan(std::numbers::pi * (random.uniform() - 0.5)); }
double log_normal_draw(Random& random) { return std::exp(2 * random.normal()); }
double power_law_draw(Random& random) { return 20 / std::sqrt(random.uniform()); }

/// Each x is seen `copies` times as y = x + 0.5 e.
Dataset smeared_numbers(const Draws& draw, int events, std::uint64_t seed, int copies = 1) {
  Dataset sample;
  sample.truth.schema.add("x", Slot::Kind::number, 1);
  sample.reco.schema.add("y", Slot::Kind::number, 1);
  Random random(seed);
  for (int e = 0; e < events; ++e) {
    const double x = draw(random);
    for (int copy = 0; copy < copies; ++copy) {
      sample.add(&x, std::array{x + 0.5 * random.normal()}.data(), 1);
    }
  }
  return sample;
}

std::size_t count_corrupt(const Analysis& card, Dataset sample) {
  const std::size_t events = sample.size();
  CorruptEvents(card, sample).remove_from(sample);
  return events - sample.size();
}

QuantileMap truth_map(const Dataset& sample) {
  return Coordinates::fit({.truth = {{"x", "x"}}, .reco = {{"y", "y"}}}, sample).targets[0].map;
}

TEST(Sentinels, LeaveTheRealValuesTheirOwnQuantiles) {
  for (const double value : {-999.0, -1.0, 0.0, 9999.0, -99.9, 1e30}) {
    for (const std::size_t every : {2, 5, 200}) {
      auto sample = smeared_numbers(normal_draw, 5000, every);
      for (std::size_t e = 0; e < sample.size(); e += every) sample.reco.values[e] = value;
      EXPECT_EQ(count_corrupt(smeared_card, sample), 0);
      const auto c = Coordinates::fit(smeared_card, sample);
      ASSERT_EQ(c.conditions.size(), 2) << value << " in every " << every;
      std::array<float, 2> seen{};
      for (const double y : {-2.5, -1.001, 0.001, 2.5}) {
        EXPECT_EQ(c.condition(&y, seen.data()), 0);
        EXPECT_NEAR(seen[0], y / std::sqrt(1.25), 0.2);
        EXPECT_EQ(seen[1], 0);
      }
      const double narrow = static_cast<float>(value);
      EXPECT_EQ(c.condition(&narrow, seen.data()), 0);
      EXPECT_EQ(seen[1], 1);
      double origin = 0;
      c.origins(&value, &origin);
      EXPECT_NEAR(origin, 0, 0.7);
      EXPECT_EQ(c.condition(std::array{-50.0}.data(), seen.data()), flag::outside);
    }
  }
}

TEST(Sentinels, AreNotTheGridOfARoundedNumber) {
  auto sample = smeared_numbers(normal_draw, 20000, 1);
  for (double& y : sample.reco.values) y = std::round(10 * y) / 10;
  EXPECT_TRUE(find_sentinels(sample.reco.schema, sample.reco.values).empty());
  std::fill_n(sample.reco.values.begin(), 100, -99);
  EXPECT_EQ(find_sentinels(sample.reco.schema, sample.reco.values).size(), 1);
}

TEST(CorruptEvents, AreThoseWithStrayNumbers) {
  const std::vector<std::vector<double>> cases{
      {-999}, {1e30}, {25.3}, {-999, -999, -999}, {-99, 9999, 1e300}, {1e8, 3e12, 2e20, 1e38}};
  for (const auto& values : cases) {
    for (const auto level : {Level::truth, Level::reco}) {
      auto sample = smeared_numbers(normal_draw, 5000, values.size());
      std::ranges::copy(values, sample.at(level).values.begin() + 17);
      EXPECT_EQ(count_corrupt(smeared_card, sample), values.size()) << values[0];
      // Even among them, a map gives nothing beyond the others' tail.
      const auto map = Coordinates::fit(smeared_card, sample).targets[0].map;
      EXPECT_LT(map.from_normal(5) - map.from_normal(-5), 15) << values[0];
    }
  }
}

TEST(CorruptEvents, AreThoseWithImpossibleMomenta) {
  auto sample = toy_zw(3000, 2);
  EXPECT_EQ(count_corrupt(toy_zw_card(), sample), 0);
  sample.truth.values[16 * 3 + 1] = -999;
  sample.truth.values[16 * 5 + 8] = 1e30;
  sample.truth.values[16 * 7 + 4] = 9999;
  for (double& value : std::span(sample.truth.values).subspan(144, 16)) value *= 1000;
  sample.reco.values[17 * 11 + 15] = 1e200;
  CorruptEvents corrupt(toy_zw_card(), sample);
  corrupt.remove_from(sample);
  EXPECT_EQ(sample.size(), 2995);
  EXPECT_THAT(corrupt.note(), testing::Optional(HasSubstr("energy(truth.q1) = 1e+30")));
  EXPECT_EQ(derive_phase_space(toy_zw_card(), sample).sorted.size(), 1);
}

TEST(CorruptEvents, AreNotInHeavyTails) {
  for (const auto& draw : {cauchy_draw, log_normal_draw, power_law_draw, exponential_draw}) {
    for (std::uint64_t seed = 0; seed < 20; ++seed) {
      EXPECT_EQ(count_corrupt(smeared_card, smeared_numbers(draw, 2000, seed)), 0);
    }
  }
}

TEST(CorruptEvents, AreNeitherARarePopulationNorACommonValue) {
  for (const std::size_t rare : {4, 30}) {
    auto sample = smeared_numbers(normal_draw, 5000, 3);
    for (std::size_t e = 0; e < rare; ++e)
      sample.truth.values[e] += 80, sample.reco.values[e] += 80;
    EXPECT_EQ(count_corrupt(smeared_card, sample), 0);
    const auto map = truth_map(sample);
    const double boundary = normal_quantile(1 - static_cast<double>(rare) / 5000);
    EXPECT_LT(map.from_normal(boundary - 1e-6), 5);
    EXPECT_GT(map.from_normal(boundary + 1e-6), 75);
  }
  for (const double value : {-999.0, -1.0}) {
    auto sample = smeared_numbers(exponential_draw, 5000, 3);
    std::fill_n(sample.truth.values.begin(), 500, value);
    EXPECT_EQ(count_corrupt(smeared_card, sample), 0);
    const auto map = truth_map(sample);
    EXPECT_EQ(map.from_normal(normal_quantile(0.1) - 1e-6), value);
    EXPECT_GE(map.from_normal(normal_quantile(0.1) + 1e-6), 0);
  }
}

TEST(RepeatedEvents, AreNoPointMasses) {
  for (const auto& [events, copies] : {std::pair{500, 20}, {100, 100}, {3000, 2}}) {
    const auto sample = smeared_numbers(normal_draw, events, 4, copies);
    const auto firsts = first_copies(sample.truth.schema, sample.truth.values);
    ASSERT_EQ(firsts.size(), sample.size());
    for (std::size_t e = 0; e < firsts.size(); ++e) ASSERT_EQ(firsts[e], e - e % copies);
    EXPECT_FALSE(truth_map(sample).has_point_masses());
  }
}

TEST(RepeatedEvents, MayHaveVeryDifferentNumbersOfCopies) {
  auto sample = smeared_numbers(normal_draw, 6000, 4);
  for (std::size_t e = 0; e < 2000; ++e) sample.truth.values[e] = sample.truth.values[e - e % 100];
  EXPECT_FALSE(truth_map(sample).has_point_masses());
  std::fill_n(sample.truth.values.rbegin(), 100, 0.25);
  const auto firsts = first_copies(sample.truth.schema, sample.truth.values);
  for (std::size_t e = 0; e < 6000; ++e) ASSERT_EQ(firsts.at(e), e < 2000 ? e - e % 100 : e);
}

TEST(RepeatedEvents, AreNotValuesThatMeetByTheirLimitedPrecision) {
  const std::vector<Draws> coarse{
      [](Random& random) { return std::round(1e4 * random.normal()) / 1e4; },
      [](Random& random) { return static_cast<float>(91 + random.normal() / 4); }};
  for (const auto& draw : coarse) {
    const auto once = smeared_numbers(draw, 10000, 1), twice = smeared_numbers(draw, 5000, 1, 2);
    EXPECT_TRUE(first_copies(once.truth.schema, once.truth.values).empty());
    EXPECT_FALSE(first_copies(twice.truth.schema, twice.truth.values).empty());
  }
}

TEST(RepeatedEvents, AreNotLabelsGridsOrCommonValues) {
  const std::vector<Draws> recurring{
      [](Random& random) { return static_cast<double>(random.below(200)); },
      [](Random& random) { return std::round(10 * random.normal()) / 10; },
      [](Random& random) { return std::sqrt(static_cast<double>(random.below(5))); },
      [](Random& random) { return random.uniform() < 0.3 ? 0.25 : random.normal(); }};
  for (const auto& draw : recurring) {
    const auto sample = smeared_numbers(draw, 5000, 1);
    EXPECT_TRUE(first_copies(sample.truth.schema, sample.truth.values).empty());
    EXPECT_TRUE(truth_map(sample).has_point_masses());
  }
  // A point mass among repeated events stays one, and the only one.
  const auto map = truth_map(smeared_numbers(recurring.back(), 500, 1, 20));
  for (std::size_t k = 1; k < map.x.size(); ++k) {
    EXPECT_EQ(map.x[k] == map.x[k - 1], map.x[k] == 0.25 && map.x[k - 1] == 0.25);
  }
  EXPECT_TRUE(map.has_point_masses());
}

Interval range_found(const Analysis& card, const Dataset& sample, const std::string& name) {
  for (const auto& own : find_thresholds(card, derive_phase_space(card, sample), sample)) {
    if (own.quantity.name == name) return own.range;
  }
  return whole_line;
}

TEST(Thresholds, AreSignsAndEdgesButNoTails) {
  const auto range = [](const Draws& draw, std::uint64_t seed, int copies = 1) {
    return range_found(smeared_card, smeared_numbers(draw, 3000, seed, copies), "x");
  };
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    EXPECT_EQ(range(normal_draw, seed), whole_line);
    EXPECT_EQ(range(normal_draw, seed, 30), whole_line);
    EXPECT_EQ(range(cauchy_draw, seed), whole_line);
    EXPECT_EQ(range([](Random& r) { return r.normal() + (r.uniform() < 0.01 ? 50 : 0); }, seed),
              whole_line);
    EXPECT_THAT(range([](Random& random) { return -std::exp(0.1 * random.normal()); }, seed),
                testing::ElementsAre(whole_line[0], 0));
    EXPECT_THAT(range([](Random& random) { return 1 / (1 + std::exp(random.normal())); }, seed),
                testing::ElementsAre(testing::Ge(0), testing::Le(1)));
    EXPECT_THAT(range(power_law_draw, seed),
                testing::ElementsAre(testing::DoubleNear(20.02, 0.02), whole_line[1]));
    EXPECT_THAT(range([](Random& random) { return 2 * random.uniform() - 1; }, seed),
                testing::ElementsAre(testing::DoubleNear(-0.995, 0.005),
                                     testing::DoubleNear(0.995, 0.005)));
  }
}

TEST(Thresholds, AreAGeneratorsCuts) {
  const auto all = toy_zw(20000, 3);
  Dataset cut = all.blank();
  for (std::size_t e = 0; e < all.size(); ++e) {
    const auto at = [&](const Indices& offsets) { return sum_at(offsets, all.truth[e]); };
    if (at({0}).pt() > 25 && std::abs(at({4}).eta()) < 1.5 && delta_r(at({0}), at({8})) > 1 &&
        std::abs(at({0, 4}).mass() - 91) < 3) {
      cut.add(all.truth[e], all.reco[e], 1);
    }
  }
  const auto near = [](double value) { return testing::DoubleNear(value, 0.05); };
  const auto card = toy_zw_card();
  EXPECT_THAT(range_found(card, cut, "pt(lm)"), testing::ElementsAre(near(25), whole_line[1]));
  EXPECT_THAT(range_found(card, cut, "abs(eta(lp))"),
              testing::ElementsAre(whole_line[0], near(1.5)));
  EXPECT_THAT(range_found(card, cut, "mass(Z)"), testing::ElementsAre(near(88), near(94)));
  EXPECT_THAT(range_found(card, cut, "delta_r(lm, q1)")[0], near(1));
  for (const char* name : {"pt(lm)", "mass(Z)", "mass(all particles)", "abs(eta(lp))"}) {
    EXPECT_EQ(range_found(card, all, name), whole_line) << name;
  }
}

}  // namespace
}  // namespace unsmear::test
