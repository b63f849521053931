#include "support/scratch.hpp"
#include "support/solved_problem.hpp"
#include "support/toy_spectrum.hpp"
#include "unsmear/stats/arrays.hpp"
#include "unsmear/stats/closure.hpp"

namespace unsmear::test {
namespace {

TEST(Problems, AnotherCorrelationIsMeasured) {
  const auto toy = other_correlation(0.45);
  const Solved result(toy.input(Random(1)));
  const auto answer = toy.answer(3e5);
  EXPECT_GT(result.p_value(answer), 0.001);
  // The simulation has under half of the first bin.
  EXPECT_LT(result.errors[1] / answer[1], 0.1);
}

TEST(Problems, FakesKeepTheirShareWhenTheShapeDiffers) {
  const ToyProblem toy{{"x"},
                       [](Random& random, bool is_data) {
                         const double x = random.normal() + (is_data ? 0.7 : 0);
                         const bool is_fake = random.uniform() < 0.3;
                         return ToyProblem::Event{
                             {x},
                             {is_fake ? random.normal() - 1 : x + 0.4 * random.normal()},
                             random.uniform() < 0.8,
                             1,
                             is_fake};
                       },
                       {BinnedObservable{"x_", "x", even_edges(-2, 2, 4)}},
                       "x > -9"};
  const Solved result(toy.input(Random(17)));
  EXPECT_NEAR(result.nominal.values[0], 0.7 * toy.observed, 3 * result.errors[0]);
  EXPECT_LT(result.errors[0], 0.015 * result.nominal.values[0]);
  EXPECT_GT(result.p_value(toy.answer(3e5)), 0.001);
}

TEST(Problems, ABandThatTheWeightsCannotFollowFailsUntilItIsMeasured) {
  ToyProblem toy{{"x", "y"},
                 [](Random& random, bool is_data) {
                   double x = 0, y = 0;
                   do {
                     x = random.normal(), y = random.normal();
                   } while (is_data && std::abs(y - x) > 0.2 && random.uniform() < 0.5);
                   return ToyProblem::Event{
                       {x, y},
                       {x + 0.05 * random.normal(), y + 0.05 * random.normal()},
                       random.uniform() < 0.8};
                 },
                 {BinnedObservable{"x_", "x", even_edges(-2, 2, 4)}},
                 "x > -9"};
  const auto verdict = [&] {
    auto checks =
        checks_of(XsecAnalysis(toy.input(Random(18)), {.threads = 1}).nominal().adaptation);
    return judge(checks);
  };
  EXPECT_THAT(verdict().failures, testing::Contains(testing::AllOf(
                                      testing::Field(&FailedCheck::check, "reco grid"),
                                      testing::Field(&FailedCheck::observable, "rx against ry"))));
  toy.observables.push_back({"band", "y - x", {-1, -0.2, 0.2, 1}});
  const auto measured = verdict();
  EXPECT_TRUE(measured.passed) << measured.summary;
}

// The data's last bins are empty, where the simulation has many light events.
TEST(Problems, PlainDataAgreeWithASimulationOfSteepWeights) {
  const ToyProblem toy{
      {"q"},
      [](Random& random, bool is_data) {
        const double u = random.uniform(),
                     q = 80 * (is_data ? std::pow(u, -0.25) : std::pow(30, u));
        const double seen = q * std::exp(0.1 * random.normal());
        return ToyProblem::Event{
            {q}, {seen}, random.uniform() < 0.9 && seen > 100, is_data ? 1 : std::pow(q / 80, -4)};
      },
      {BinnedObservable{"q_", "q", {120, 160, 220, 300, 400, 550, 750, 1000, 1350, 1800}}},
      "q > 120",
      10'000,
      40'000};
  for (std::uint64_t seed = 20; seed < 28; ++seed) {
    auto checks =
        checks_of(XsecAnalysis(toy.input(Random(seed)), {.threads = 1}).nominal().adaptation);
    const auto verdict = judge(checks);
    EXPECT_TRUE(verdict.passed) << seed << ": " << verdict.summary;
  }
}

TEST(Problems, ResolvedBinsAreWhatTheDataCountWithPoissonErrors) {
  ToyProblem toy{{"a", "b"},
                 [](Random& random, bool) {
                   const std::vector values{random.uniform(), random.uniform()};
                   return ToyProblem::Event{values, values};
                 },
                 {BinnedObservable{"a_", "a", even_edges(0.02, 1, 60)},
                  BinnedObservable{"b_", "b", even_edges(0.02, 1, 60)}},
                 "a > -1",
                 60'000,
                 40'000};
  auto input = toy.input(Random(3));
  input.spec.simulation.is_complete = true;
  const Solved result(input);
  const Binning binning(toy.observables);
  Table values(2);
  for (std::size_t i = 0; const double value : input.samples.data[0].events->reco.values)
    values[i++ % 2].push_back(value);
  const auto counts =
      binning.histogram(binning.bin_indices(values), {}, input.samples.data[0].weights);
  for (std::size_t i = 0; i < counts.size(); ++i) {
    EXPECT_NEAR(result.nominal.values[i], counts[i], 0.25 * std::sqrt(counts[i])) << i;
    EXPECT_NEAR(result.errors[i] / std::sqrt(counts[i]), 1, 0.08) << i;
  }
  EXPECT_GT(result.p_value(BinValues(121, 40'000 * 0.98 / 60)), 0.001);
}

TEST(Problems, AnUnmeasuredVariableOfTheEfficiencyWidensThePrior) {
  const ToyProblem toy{
      {"x", "z"},
      [](Random& random, bool is_data) {
        const double x = random.normal(), z = random.normal() + (is_data ? 0.3 : 0);
        return ToyProblem::Event{
            {x, z}, {x + 0.3 * random.normal()}, random.uniform() < 0.4 + 0.55 * normal_cdf(z)};
      },
      {BinnedObservable{"x_", "x", even_edges(-2, 2, 4)}},
      "abs(x) < 2.5",
      20'000,
      20'000};
  const Solved result(toy.input(Random(4)));
  // The data's efficiency is 7% higher, which no sum at reco level shows.
  const double prior = std::sqrt(result.nominal.covariances[2](0, 0)) / result.nominal.values[0];
  EXPECT_GT(prior, 0.04);
  EXPECT_LT(prior, 0.09);
  EXPECT_GT(result.p_value(toy.answer(3e5)), 0.001);
}

ToyProblem prescaled() {
  return {{"q"},
          [](Random& random, bool) {
            const double q = 80 * std::pow(30, random.uniform()),
                         seen = q * std::exp(0.1 * random.normal());
            return ToyProblem::Event{
                {q}, {seen}, random.uniform() < 0.9 && seen > 100, 1e4 * std::pow(q / 80, -4)};
          },
          {BinnedObservable{"q_", "q", {120, 160, 220, 300, 450, 700, 1100, 1800}}},
          "q > 120",
          15'000,
          15'000};
}

TEST(Problems, WholeRefitsOfASteepSpectrumFollowTheLinearReplicasWithoutJumps) {
  auto input = prescaled().input(Random(5));
  const Solved linear(input);
  EXPECT_GT(linear.p_value(prescaled().answer(5e5)), 0.001);
  input.spec.from_scratch = true;
  input.flow = linear.analysis.flow();
  input.corrections = linear.analysis.corrections();
  const XsecAnalysis whole(input, {.threads = 1});
  for (std::size_t k = 0; k < 30; ++k) {
    const Variation variation{
        k % 2 == 0 ? Variation::Kind::data_replica : Variation::Kind::simulation_replica, k / 2};
    const auto gaps = minus(whole.run(variation).values, linear.analysis.run(variation).values);
    for (std::size_t i = 0; i < gaps.size(); ++i)
      EXPECT_LT(std::abs(gaps[i]), 0.7 * linear.errors[i]) << k;
  }
}

TEST(Problems, TheReplicasWeightsHaveThePropagatedCovariance) {
  auto toy = other_correlation();
  toy.simulated = toy.observed = 4000;
  const Solved result(toy.input(Random(6)));
  using enum Variation::Kind;
  for (std::size_t source = 0; const auto kind : {data_replica, simulation_replica, prior}) {
    std::vector<BinValues> replicas;
    replicas.reserve(400);
    for (std::size_t k = 0; k < 400; ++k) replicas.push_back(result.analysis.run({kind, k}).values);
    const auto sampled = errors_of(covariance_of(replicas));
    const auto known = errors_of(result.nominal.covariances[source++]);
    for (std::size_t i = 0; i < known.size(); ++i) EXPECT_NEAR(sampled[i] / known[i], 1, 0.14);
  }
}

TEST(Problems, ANarrowLaterBinIsKnownNoBetterThanTheDataCountIt) {
  auto toy = narrow_bump(0);
  toy.observed = 5000;
  const XsecAnalysis analysis(toy.input(Random(24)), {.threads = 1});
  const auto in_bin = later_bin(analysis, 103, 0.5);
  const double count = in_bin({});
  double variance = 0;
  for (std::size_t k = 0; k < 200; ++k)
    variance += std::pow(in_bin({Variation::Kind::prior, k}) - count, 2) / 200;
  EXPECT_GT(variance, 0.7 * count);
  EXPECT_LT(variance, 2.5 * count);
}

TEST(Problems, RowsThatShareAKeyAreOneEvent) {
  auto toy = narrow_bump(0);
  toy.simulated = toy.observed = 8000;
  auto input = toy.input(Random(7));
  input.spec.simulation.is_complete = true;
  const Solved once(input);
  for (auto* sample : {&input.samples.simulation, input.samples.data.data()}) {
    auto events = std::make_shared<Dataset>(*sample->events);
    const auto twice = [](auto& values) {
      const auto copy = values;
      values.insert(values.end(), copy.begin(), copy.end());
    };
    twice(events->reco.values), twice(events->reco.keys), twice(events->truth_of),
        twice(sample->weights);
    for (double& weight : sample->weights) weight /= 2;
    sample->events = events;
  }
  const Solved doubled(input);
  for (std::size_t i = 0; i < once.errors.size(); ++i) {
    EXPECT_NEAR(doubled.nominal.values[i], once.nominal.values[i], 0.3 * once.errors[i]);
    EXPECT_NEAR(doubled.errors[i] / once.errors[i], 1, 0.15);
  }
  const auto reco_error = [](const Solved& own) {
    return own.analysis.nominal().adaptation.reco.at(0).before.at(5).error;
  };
  EXPECT_NEAR(reco_error(doubled) / reco_error(once), 1, 0.05);
}

TEST(Problems, ManySumsDoNotBiasTheRateWhicheverSampleIsTheSmaller) {
  for (const auto& [simulated, observed] : {std::pair{4000, 30'000}, {30'000, 4000}}) {
    auto toy = four_variables();
    std::tie(toy.simulated, toy.observed) = std::pair{simulated, observed};
    const Solved result(toy.input(Random(11)));
    // The fit has about 200 sums, which would be 6% of the smaller sample.
    EXPECT_NEAR(result.nominal.values[0], observed, 2.5 * result.errors[0]) << simulated;
    EXPECT_LT(result.errors[0], 0.022 * observed);
  }
}

TEST(Problems, AHarderTailIsFollowedAndJudgedByTheLastWeights) {
  const ToyProblem toy{{"x"},
                       [](Random& random, bool is_data) {
                         const double x = (is_data ? -70 : -50) * std::log(random.uniform());
                         return ToyProblem::Event{
                             {x}, {x + 5 * random.normal()}, random.uniform() < 0.8};
                       },
                       {BinnedObservable{"x_", "x", {0, 50, 100, 200, 300}}},
                       "x > 0",
                       20'000,
                       10'000};
  const Solved result(toy.input(Random(14)));
  EXPECT_GT(result.p_value(toy.answer(3e5)), 0.001);
  auto checks = checks_of(result.analysis.nominal().adaptation);
  const auto verdict = judge(checks);
  EXPECT_TRUE(verdict.passed) << verdict.summary;
}

TEST(Problems, OmnifoldIsAMethodWithoutAFlow) {
  auto toy = other_correlation(0.5);
  toy.simulated = toy.observed = 8000;
  auto input = toy.input(Random(10));
  input.spec.method = UnfoldingMethod::omnifold;
  // An error from n replicas is itself uncertain by 1 / √(2n), and the largest is 18%.
  input.spec.replicas = input.spec.priors = 100;
  input.spec.trainings = input.spec.closure_replicas = input.spec.pseudo_experiments = 0;
  const XsecAnalysis analysis(input, {.threads = 1});
  EXPECT_FALSE(analysis.flow());
  const auto result = measured(analysis, input.spec);
  const auto gaps = minus(result.values, toy.answer(3e5)), errors = errors_of(result.covariance());
  for (std::size_t i = 0; i < gaps.size(); ++i) {
    EXPECT_LT(std::abs(gaps[i]), 3 * errors[i]);
    EXPECT_LT(errors[i], 0.2 * result.values[i]);
  }
}

}  // namespace
}  // namespace unsmear::test
