#include <gmock/gmock.h>

#include <numbers>

#include "unsmear/base/normal.hpp"
#include "unsmear/reweight/propagation.hpp"
#include "unsmear/stats/arrays.hpp"

namespace unsmear {
namespace {

Basis basis_of(Basis::Level level, const Table& values, bool is_mass = false) {
  const std::vector weights(values[0].size(), 1.0);
  return {level,
          std::vector(values.size(), Basis::Variable{"m", is_mass}),
          {values, {}, weights},
          0,
          static_cast<double>(weights.size())};
}

Table correlated(std::size_t events, Random random) {
  Table values(3);
  for (std::size_t e = 0; e < events; ++e) {
    values[0].push_back(random.normal());
    values[1].push_back(values[0][e] + 0.2 * random.normal());
    values[2].push_back(e % 7 == 0 ? NAN : random.uniform());
  }
  return values;
}

TEST(EventSums, AreThoseOfSingleEventsAlsoInGroups) {
  const auto values = correlated(4321, Random(1));
  const auto basis = basis_of(Basis::Level::reco, values);
  ASSERT_EQ(basis.axes().all().size(), 4) << "three variables and their narrow direction";
  const auto placed = basis.place(values, {});
  std::vector<double> weights, expected(basis.size());
  std::vector<std::uint64_t> keys;
  Floats batch(basis.size() * lanes);
  for (std::size_t e = 0; e < placed.events; ++e) {
    weights.push_back(1 + Random(e).normal());
    keys.push_back(Random(e).below(1000));
    basis.fill(placed, {&e, 1}, {}, batch.data());
    for (std::size_t k = 0; k < expected.size(); ++k) expected[k] += weights[e] * batch[k * lanes];
  }
  const auto sums = sums_of({basis, placed}, weights);
  const EventGroups groups(placed.events, keys);
  const auto grouped = sum_of_products(groups.simd_batches(), 1, basis.size(),
                                       [&](std::size_t own, float* a, float* b) {
                                         std::fill_n(a, lanes, 1.0F);
                                         groups.fill({basis, placed}, weights, own, b);
                                       });
  for (std::size_t k = 0; k < expected.size(); ++k) {
    EXPECT_NEAR(sums[k], expected[k], 0.02);
    EXPECT_NEAR(grouped(0, k), expected[k], 0.02);
  }
  // The first axis's linear B-splines add up to 1.
  EXPECT_NEAR(sum_of(std::span(sums).subspan(1, basis.groups()[1].size)), sum_of(weights), 0.02);
}

TEST(EventSums, SquaresAreProductsOfTheSameFactors) {
  const auto values = correlated(9000, Random(4));
  const auto basis = basis_of(Basis::Level::reco, values);
  ASSERT_GT(basis.size(), 3 * lanes);
  const auto placed = basis.place(values, {});
  const Functions f{basis, placed};
  std::vector<double> weights(placed.events);
  for (std::size_t e = 0; e < weights.size(); ++e) weights[e] = Random(e).uniform();
  const auto products = sum_of_products(simd_batches_of(weights.size()), f.size(), f.size(),
                                        [&](std::size_t batch, float* a, float* b) {
                                          f.fill(batch, b);
                                          weigh_simd_batch(b, f.size(), weights, batch, a);
                                        });
  EXPECT_THAT(sum_of_squares(f, weights).values,
              testing::Pointwise(testing::DoubleNear(0.01), products.values));
}

/// Fits of a simulation whose events have random weights, and the data's distribution.
struct RandomWeights {
  using Draw = std::function<double(Random&)>;

  /// The simulation's detector is off by `offset`.
  explicit RandomWeights(const Draw& draw_weight, double offset = 0) {
    constexpr std::size_t events = 5000, tries = 8;
    const std::vector ones(events, 1.0);
    for (std::size_t k = 0; k < tries; ++k) {
      Random random = Random(7).keyed(k);
      auto reco = correlated(events, random.keyed(1));
      Table truth{reco[0]};
      for (double& value : truth[0]) value += 0.5 * random.normal();
      for (double& value : reco[1]) value += offset;
      const auto terms = basis_of(Basis::Level::truth, truth),
                 sums = basis_of(Basis::Level::reco, reco);
      const auto true_events = terms.place(truth, {}), simulated = sums.place(reco, {}),
                 observed = sums.place(correlated(events, random.keyed(2)), {});
      std::vector<double> weights(events);
      for (double& weight : weights) weight = draw_weight(random);
      const Comparison comparison{
          {SelectedEvents{&observed, ones}}, {}, {&simulated, weights}, &true_events};
      const WeightFit fit({terms, sums}, comparison, {}, {});
      const auto misfit = fit.misfit(comparison);
      const double own = chi2_significance(misfit.chi2, misfit.degrees);
      significance += own / tries;
      highest_significance = std::max(highest_significance, own);
      rate += sum_of(reweighted(terms, comparison, fit.coefficients())) / events / tries;
    }
  }

  double significance = 0, highest_significance = 0;  ///< The mean and the largest, from χ².
  double rate = 0;                                    ///< Over the data's, on average.
};

// The last two leave 500 and 230 effective events for 200 sums.
TEST(WeightFit, HasTheRightRateAndChi2HoweverUnevenTheWeightsAre) {
  const RandomWeights::Draw kinds[] = {
      [](Random&) { return 1.0; },
      [](Random& random) { return random.uniform() < 0.3 ? -1.0 : 1.0; },
      [](Random& random) { return std::exp(1.5 * random.normal()); },
      [](Random& random) { return random.uniform() < 0.04 ? 300.0 : 1.0; }};
  for (const auto& kind : kinds) {
    const RandomWeights fits(kind);
    EXPECT_NEAR(fits.significance, 0, 1);
    EXPECT_LT(fits.highest_significance, 3.5);
    EXPECT_NEAR(fits.rate, 1, 0.025);
  }
}

TEST(WeightFit, SeesAnotherDetectorThroughUnevenWeights) {
  const auto draw = [](Random& random) { return std::exp(random.normal()); };
  EXPECT_GT(RandomWeights(draw, 0.08).significance, 4);
}

// The simulation's noise gives z some effect on the sums, which the fit must not take for real.
TEST(WeightFit, LeavesAVariableThatNothingSeesAsItIs) {
  constexpr std::size_t events = 10'000;
  const std::vector ones(events, 1.0);
  const auto draw = [](Random random) {
    Table truth(2), reco(1);
    for (std::size_t e = 0; e < events; ++e) {
      for (auto& values : truth) values.push_back(random.normal());
      reco[0].push_back(truth[0][e] + 0.3 * random.normal());
    }
    return std::pair{truth, reco};
  };
  double square = 0;
  for (std::uint64_t seed = 0; seed < 16; ++seed) {
    const auto [truth, reco] = draw(Random(seed));
    const auto terms = basis_of(Basis::Level::truth, truth),
               sums = basis_of(Basis::Level::reco, reco);
    const auto true_events = terms.place(truth, {}), simulated = sums.place(reco, {}),
               observed = sums.place(draw(Random(~seed)).second, {});
    const WeightFit fit({terms, sums},
                        {{SelectedEvents{&observed, ones}}, {}, {&simulated, ones}, &true_events},
                        {}, {});
    const auto weights = weight_factors(terms, true_events, fit.coefficients());
    square +=
        std::pow(dot(weights, truth[1]) / sum_of(weights) - sum_of(truth[1]) / events, 2) / 16;
  }
  // The prior leaves its mean open by 0.2.
  EXPECT_LT(std::sqrt(square), 0.02);
}

// The simulation's lowest sums hold no event, where the data have as many as a few would stand for.
TEST(WeightFit, DoesNotTakeASumWithoutSimulatedEventsAsCertain) {
  const auto uniform = [](std::size_t events, double low) {
    Table values(1);
    for (std::size_t e = 0; e < events; ++e)
      values[0].push_back(std::lerp(low, 1, (static_cast<double>(e) + 0.5) / events));
    return values;
  };
  const auto data = uniform(30'000, 0), simulation = uniform(1000, 0.002);
  const auto sums = basis_of(Basis::Level::reco, data);
  const auto observed = sums.place(data, {}), simulated = sums.place(simulation, {});
  const std::vector ones(30'000, 1.0), weights(1000, 30.0);
  const auto misfit =
      misfit_of(sums, {{SelectedEvents{&observed, ones}}, {}, {&simulated, weights}});
  EXPECT_LT(misfit.chi2, misfit.degrees);
}

TEST(SumMatcher, GivesEventsTheSumsOfOthers) {
  const auto values = correlated(6000, Random(2));
  auto others = correlated(6000, Random(3));
  for (double& value : others[2]) value = std::pow(value, 1.2);
  const auto basis = basis_of(Basis::Level::truth, values);
  const auto placed = basis.place(values, {});
  const std::vector weights(6000, 1.0);
  const auto target = sums_of({basis, basis.place(others, {})}, weights);
  const auto sums = sums_of({basis, placed}, SumMatcher({basis, placed}, weights)(target));
  for (std::size_t k = 0; k < sums.size(); ++k) EXPECT_NEAR(sums[k], target[k], 3);
}

/// A Breit-Wigner of half width 1 is seen with a resolution of 6, beside 25 numbers of pure noise.
class NarrowPeak : public testing::Test {
 protected:
  static std::pair<Table, Table> draw(std::size_t count, double pole, Random random) {
    Table truth(1), reco(26);
    for (std::size_t e = 0; e < count; ++e) {
      truth[0].push_back(pole + std::tan(std::numbers::pi * (random.uniform() - 0.5)));
      reco[0].push_back(truth[0][e] + 6 * random.normal());
      for (std::size_t i = 1; i < 26; ++i) reco[i].push_back(random.uniform());
    }
    return {truth, reco};
  }

  struct Result {
    WeightFit::Summary summary;
    Misfit misfit;
    double rate, median, quartile_range;
  };

  static Result fit(double pole, std::uint64_t seed) {
    const auto [truth, reco] = draw(20'000, 80, Random(seed));
    const auto data = draw(8000, pole, Random(seed + 100)).second;
    const auto terms = basis_of(Basis::Level::truth, truth, true),
               sums = basis_of(Basis::Level::reco, data);
    const auto true_events = terms.place(truth, {}), simulated = sums.place(reco, {}),
               observed = sums.place(data, {});
    const std::vector ones(20'000, 1.0);
    const Comparison comparison{{SelectedEvents{&observed, std::span(ones).first(8000)}},
                                {},
                                {&simulated, ones},
                                &true_events};
    const WeightFit fit({terms, sums}, comparison, {}, {});
    const auto weights = weight_factors(terms, true_events, fit.coefficients());
    const EmpiricalDistribution masses(truth[0], all_rows(weights));
    return {fit.summary(), fit.misfit(comparison), sum_of(weights), masses.quantile(0.5),
            masses.quantile(0.75) - masses.quantile(0.25)};
  }
};

TEST_F(NarrowPeak, TheFitMovesThePoleWithoutShyingFromUnevenWeights) {
  double median = 0, range = 0;
  for (std::uint64_t seed = 1; seed <= 4; ++seed) {
    const auto result = fit(84, seed);
    EXPECT_TRUE(result.summary.is_converged);
    median += result.median / 4;
    range += result.quartile_range / 4;
  }
  EXPECT_NEAR(median, 84, 0.25);
  EXPECT_NEAR(range, 2, 0.4);
  // This leaves the simulation worth 600 events, for over 400 sums, so that one fit is noisy.
  double recovered = 0;
  for (std::uint64_t seed = 5; seed <= 7; ++seed) recovered += (80 - fit(72, seed).median) / 8 / 3;
  EXPECT_NEAR(recovered, 1, 0.2);
}

TEST_F(NarrowPeak, AnAgreeingSimulationNeedsOnlyItsRate) {
  const auto result = fit(80, 6);
  EXPECT_LT(result.summary.significance, 3);
  EXPECT_NEAR(result.rate, 8000, 80);
  const auto& misfit = result.misfit;
  EXPECT_NEAR(misfit.chi2, misfit.degrees, 3 * std::sqrt(2 * misfit.degrees));
}

}  // namespace
}  // namespace unsmear
