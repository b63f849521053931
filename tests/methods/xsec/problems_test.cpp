#include "support/scratch.hpp"
#include "support/solved_problem.hpp"
#include "support/toy_spectrum.hpp"
#include "unsmear/stats/arrays.hpp"
#include "unsmear/stats/closure.hpp"

namespace unsmear::test {
namespace {

/// Gives a variation's weight within `half_width` of `centre`, for an analysis with one truth
/// variable.
auto later_bin(const XsecAnalysis& analysis, double centre, double half_width) {
  return
      [&analysis, centre, half_width,
       values = analysis.fiducial_rows(0, analysis.fiducial_events())](const Variation& variation) {
        const auto weights = analysis.run(variation).weights;
        double sum = 0;
        for (std::size_t e = 0; e < values.size(); ++e)
          sum += std::abs(values[e] - centre) < half_width ? weights[e] : 0;
        return sum;
      };
}

TEST(Problems, AnotherCorrelationIsMeasured) {
  const auto toy = other_correlation(0.45);
  const Solved result(toy.input(Random(1)));
  const auto answer = toy.answer(3e5);
  EXPECT_GT(result.p_value(answer), 0.001);
  // The simulation has under half of the first bin.
  EXPECT_LT(result.errors[1] / answer[1], 0.1);
}

TEST(Problems, ABumpNarrowerThanTheResolutionStaysInItsBin) {
  const auto toy = narrow_bump(0.03);
  const Solved result(toy.input(Random(2)));
  const auto answer = toy.answer(5e5);
  EXPECT_GT(result.p_value(answer), 0.001);
  EXPECT_NEAR(result.nominal.values[7] / answer[7], 1, 0.2);
}

TEST(Problems, ABumpOnAnEdgeIsSharedAndOneBeyondTheBinsStaysOutside) {
  for (const double at : {150.0, 180.0, 253.0, 118.0}) {
    const auto toy = narrow_bump(0.03, at);
    const Solved result(toy.input(Random(15)));
    EXPECT_GT(result.p_value(toy.answer(5e5)), 0.001) << at;
  }
}

TEST(Problems, ASimulatedPeakMayHaveAnotherWidthOrPlaceInTheData) {
  struct Change {
    double simulated_width, width, place;
  };
  for (const auto change : {Change{2, 5, 185}, {5, 2, 185}, {2, 2, 189}, {5, 5, 180}}) {
    auto toy = narrow_bump();
    toy.draw = [change](Random& random, bool is_data) {
      const double z = random.normal(), peak = is_data ? change.place + change.width * z
                                                       : 185 + change.simulated_width * z;
      const double m = random.uniform() < 0.2 ? peak : 60 - 70 * std::log(random.uniform());
      return ToyProblem::Event{{m}, {m + 8 * random.normal()}, random.uniform() < 0.8};
    };
    EXPECT_GT(Solved(toy.input(Random(23))).p_value(toy.answer(5e5)), 0.001)
        << change.width << " at " << change.place;
  }
}

TEST(Problems, ASpectrumThatIsOnePeakMayBeNarrowerInTheData) {
  for (const double resolution : {1.0, 2.0, 8.0}) {
    const ToyProblem toy{{"m"},
                         [=](Random& random, bool is_data) {
                           const double m = 91 + (is_data ? 1.3 : 2) * random.normal();
                           return ToyProblem::Event{
                               {m}, {m + resolution * random.normal()}, random.uniform() < 0.8};
                         },
                         {BinnedObservable{"m_", "m", {85, 88, 90, 92, 94, 97}}},
                         "m > 0"};
    EXPECT_GT(Solved(toy.input(Random(31))).p_value(toy.answer(3e5)), 0.001) << resolution;
  }
}

TEST(Problems, ASkewedOrCutSpectrumMayBeNarrowerInTheData) {
  using Bell = double (*)(Random&, double width);
  const Bell gumbel = [](Random& random, double width) {
    return width * (-0.8 * std::log(-std::log(random.uniform())) - 0.3);
  };
  const Bell cut_breit_wigner = [](Random& random, double width) {
    return width * std::tan((2 * random.uniform() - 1) * std::atan(10 / width));
  };
  const Bell with_fixed_tail = [](Random& random, double width) {
    const double core = 0.8 * width * random.normal();
    return random.uniform() < 0.3 ? core + 3 * std::log(random.uniform()) : core;
  };
  const Bell on_a_pedestal = [](Random& random, double width) {
    const double factor = random.uniform() < 0.75 ? 0.6 : 2.2;
    return factor * width * random.normal();
  };
  const Bell doublet = [](Random& random, double width) {
    const double centre = random.uniform() < 0.5 ? -5 : 5;
    return centre + width * random.normal();
  };
  for (int kind = 0;
       const Bell bell : {gumbel, cut_breit_wigner, with_fixed_tail, on_a_pedestal, doublet}) {
    const ToyProblem toy{{"m"},
                         [bell](Random& random, bool is_data) {
                           const double m = 91 + bell(random, is_data ? 2 : 3);
                           return ToyProblem::Event{
                               {m}, {m + 5 * random.normal()}, random.uniform() < 0.8};
                         },
                         {BinnedObservable{"m_", "m", {85, 88, 90, 92, 94, 97}}},
                         "m > 0"};
    EXPECT_GT(Solved(toy.input(Random(35))).p_value(toy.answer(3e5)), 0.001) << kind++;
  }
}

TEST(Problems, AResonanceInAFarTailIsFollowedAndHasNoVerdictOnFewSimulatedEvents) {
  const ToyProblem toy{
      {"m"},
      [](Random& random, bool is_data) {
        const double m = is_data && random.uniform() < 0.02 ? 550 + 5 * random.normal()
                                                            : 60 - 70 * std::log(random.uniform());
        return ToyProblem::Event{{m}, {m + 20 * random.normal()}, random.uniform() < 0.8};
      },
      {BinnedObservable{"m_", "m", {100, 200, 300, 400, 520, 580, 700}}},
      "m > 0"};
  const Solved result(toy.input(Random(36)));
  EXPECT_NEAR(result.nominal.values[5], toy.answer(3e5)[5], 3 * result.errors[5]);
  auto checks = checks_of(result.analysis.nominal().adaptation);
  const auto verdict = judge(checks);
  EXPECT_FALSE(verdict.passed);
  EXPECT_THAT(verdict.summary, testing::HasSubstr("add simulated events"));
}

TEST(Problems, ANewPeakThatIsWellResolvedKeepsItsShape) {
  auto toy = narrow_bump();
  toy.draw = [](Random& random, bool is_data) {
    const double m = is_data && random.uniform() < 0.1 ? 185 + 5 * random.normal()
                                                       : 60 - 70 * std::log(random.uniform());
    return ToyProblem::Event{{m}, {m + 2 * random.normal()}, random.uniform() < 0.8};
  };
  const auto answer = toy.answer(1e6);
  for (const std::uint64_t seed : {32, 33, 34})
    EXPECT_GT(Solved(toy.input(Random(seed))).p_value(answer), 0.001) << seed;
}

TEST(Problems, ABroadStepIsNoNewPeak) {
  auto toy = narrow_bump(0);
  toy.draw = [plain = toy.draw](Random& random, bool is_data) {
    auto event = plain(random, is_data);
    while (is_data && random.uniform() > 0.6 + 0.4 * std::tanh((event.truth[0] - 130) / 40))
      event = plain(random, is_data);
    return event;
  };
  const Solved result(toy.input(Random(35)));
  EXPECT_LT(result.errors[0], 0.015 * result.nominal.values[0]);
  EXPECT_GT(result.p_value(toy.answer(5e5)), 0.001);
}

// The smooth terms alone leave the bin 40% low, with an uncertainty of 4%.
TEST(Problems, ANewPeakIsRightInLaterBinsThatAreFinerThanTheCards) {
  auto toy = narrow_bump(0.03, 165);
  toy.observables[0].edges = {100, 150, 200, 300};
  const double answer = toy.observed * (0.03 * (2 * normal_cdf(2.5) - 1) +
                                        0.97 * (std::exp(-100.0 / 70) - std::exp(-110.0 / 70)));
  constexpr std::size_t seeds = 6, replicas = 50;
  double squares = 0;
  for (std::uint64_t seed = 25; seed < 25 + seeds; ++seed) {
    const XsecAnalysis analysis(toy.input(Random(seed)), {.threads = 1});
    const auto in_bin = later_bin(analysis, 165, 5);
    const double count = in_bin({});
    double variance = 0;
    using enum Variation::Kind;
    for (const auto kind : {data_replica, simulation_replica, prior}) {
      for (std::size_t k = 0; k < replicas; ++k)
        variance += std::pow(in_bin({kind, k}) - count, 2) / replicas;
    }
    EXPECT_LT(std::sqrt(variance), 0.2 * answer);
    squares += std::pow(count - answer, 2) / variance;
  }
  EXPECT_GT(chi2_p_value(squares, seeds), 0.001);
}

TEST(Problems, AResonanceInAFiducialWindowIsCounted) {
  const ToyProblem toy{
      {"x", "m"},
      [](Random& random, bool is_data) {
        const bool is_peak = is_data && random.uniform() < 0.015;
        const double x = random.normal() + (is_peak ? 1 : 0),
                     m = is_peak ? 125 + random.normal() : 60 - 70 * std::log(random.uniform());
        return ToyProblem::Event{
            {x, m}, {x + 0.2 * random.normal(), m + 2 * random.normal()}, random.uniform() < 0.8};
      },
      {BinnedObservable{"x_", "x", even_edges(-2, 2, 4)}},
      "abs(m - 125) < 5",
      40'000,
      20'000};
  const Solved result(toy.input(Random(16)));
  const double answer = 20'000 * (0.015 + 0.985 * (std::exp(-60.0 / 70) - std::exp(-1)));
  EXPECT_NEAR(result.nominal.values[0], answer, 3 * result.errors[0]);
  EXPECT_LT(result.errors[0], 0.05 * answer);
  EXPECT_GT(result.p_value(toy.answer(5e5)), 0.001);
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
  toy.simulated = toy.observed = 12'000;
  auto input = toy.input(Random(10));
  input.spec.method = UnfoldingMethod::omnifold;
  input.spec.replicas = input.spec.priors = 30;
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
