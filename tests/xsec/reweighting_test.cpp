#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <numbers>

#include "support/toy_process.hpp"
#include "support/toy_radiation.hpp"
#include "unsmear/stats/arrays.hpp"
#include "unsmear/unfold/train_unfolding.hpp"
#include "unsmear/xsec/adapt_model.hpp"
#include "unsmear/xsec/reweighting_fit.hpp"

namespace unsmear {
namespace {

TEST(Hats, SumsAndProductsMatchTheirDefinition) {
  const auto hat = [](float place, std::size_t knot) {
    return std::isnan(place) ? 0 : std::max(0.0, 1 - std::abs(place - static_cast<double>(knot)));
  };
  const Places a{0, 0.25, 1.5, 2, NAN}, b{1, NAN, 0.5, 0.125, 0};
  const std::vector<double> weights{1, -2, 3, 0.5, 7};
  const auto products = hat_products(a, 3, b, 2, weights);
  for (std::size_t i = 0; i < 3; ++i) {
    std::array<double, 3> sums{};
    for (std::size_t e = 0; e < weights.size(); ++e) {
      for (std::size_t j = 0; j < 2; ++j) sums[j] += weights[e] * hat(a[e], i) * hat(b[e], j);
      sums[2] += weights[e] * hat(a[e], i);
    }
    EXPECT_NEAR(products(i, 0), sums[0], 1e-12);
    EXPECT_NEAR(products(i, 1), sums[1], 1e-12);
    EXPECT_NEAR(hat_sums(a, 3, weights)[i], sums[2], 1e-12);
  }
}

/// A Breit-Wigner of half width 1 is seen with a resolution of 6, beside 25 summaries of pure
/// noise.
class NarrowPeak : public testing::Test {
 protected:
  struct Events {
    Table truth;
    std::vector<Places> summaries;
    Counts counts;
  };

  [[nodiscard]] Events draw(std::size_t count, double pole, std::uint64_t seed) const {
    Events events{Table(variables.all().size(), std::vector<double>(count)),
                  {},
                  Counts(std::vector(count, 1.0))};
    Random random(seed);
    events.summaries.assign(26, Places(count));
    for (std::size_t e = 0; e < count; ++e) {
      const double mass = events.truth[0][e] =
          pole + std::tan(std::numbers::pi * (random.uniform() - 0.5));
      events.summaries[0][e] =
          static_cast<float>(std::clamp((mass + 6 * random.normal() - 66) / 4, 0.0, 8.0));
      for (std::size_t i = 1; i < 26; ++i)
        events.summaries[i][e] = static_cast<float>(8 * random.uniform());
    }
    return events;
  }

  /// The fit to data with this pole, and the median of the reweighted truth.
  [[nodiscard]] std::pair<ReweightingFit, double> fit(double pole, std::uint64_t seed) const {
    const auto simulation = draw(20'000, 80, seed), data = draw(8000, pole, seed + 100);
    const Terms terms(variables, simulation.truth, simulation.counts.weights);
    const auto places = terms.place(simulation.truth);
    const auto result = fit_reweighting(terms,
                                        {Indices(26, 9),
                                         {SummarisedEvents{&data.summaries, &data.counts}},
                                         {},
                                         {&simulation.summaries, &simulation.counts},
                                         &places},
                                        {}, {});
    const auto weights = terms.weights(result.reweighting, places);
    return {result, EmpiricalDistribution(simulation.truth[0], all_rows(weights)).quantile(0.5)};
  }

  static Variables with_the_mass_first() {
    auto card = test::toy_zw_card();
    card.observables = {NamedExpression{"m_W", "mass(W)"}};
    return {card, Coordinates::fit(card, test::toy_zw(500, 1))};
  }

  Variables variables = with_the_mass_first();
};

TEST_F(NarrowPeak, TheFitMovesThePoleWithoutShyingFromUnevenWeights) {
  double mean = 0;
  for (std::uint64_t seed = 1; seed <= 4; ++seed) {
    const auto [result, median] = fit(84, seed);
    EXPECT_TRUE(result.convergence.is_converged);
    mean += median / 4;
  }
  EXPECT_NEAR(mean, 84, 0.25);
  // This leaves the simulation worth 600 events, for 234 sums.
  EXPECT_GT((80 - fit(72, 5).second) / 8, 0.8);
}

TEST_F(NarrowPeak, TheFitLeavesAnAgreeingSimulationAlone) {
  const auto result = fit(80, 6).first;
  EXPECT_EQ(result.convergence.steps.size(), 1);
  EXPECT_NEAR(result.reweighting.coefficients[0], std::log(0.4), 0.01);
}

TEST(Adapt, RefitsADealerSetEncodersAndBayesianWeights) {
  use_threads(1);
  auto card = test::toy_zw_card();
  card.collections.encoding = MemberEncoding::set;
  card.network = {.blocks = 2, .hidden = std::vector<std::size_t>{16}, .bayesian = true};
  card.training.steps = 60;
  card.training.batch_size = 128;
  const auto simulation = test::toy_radiation(1500, 1), other = test::toy_radiation(500, 2);
  const auto coordinates = Coordinates::fit(card, simulation);
  TrainingSet set(coordinates, simulation.events());
  set.add(coordinates, simulation, 1);
  const Model given(train_unfolding(card, coordinates, set, {}));
  ASSERT_TRUE(given.content().dealer && !given.content().encoders.empty());

  Model model = given;
  const auto result =
      adapt_model(model, simulation, {other.reco_rows, other.weights}, {0, true}, {});
  EXPECT_TRUE(result.is_changed);
  const auto restored = Model::parse(model.serialise());
  EXPECT_TRUE(restored.is_bayesian());
  EXPECT_NE(restored.content().encoders[0].network.parameters(),
            given.content().encoders[0].network.parameters());
  EXPECT_NE(restored.content().dealer->parameters(), given.content().dealer->parameters());
  // Going on with the training must improve on a short one, which a misplaced weight would not.
  const auto mean_log_density = [&](const Model& own) {
    const auto values = own.log_density_rows(other.truth_rows, other.reco_rows);
    return weighted_mean(values, defined_rows(values, all_rows(other.weights))).value;
  };
  EXPECT_GT(mean_log_density(restored), mean_log_density(given));
}

}  // namespace
}  // namespace unsmear
