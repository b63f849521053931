#include <numeric>

#include "support/scratch.hpp"
#include "support/toy_problems.hpp"
#include "support/toy_spectrum.hpp"
#include "unsmear/stats/arrays.hpp"

namespace unsmear::test {
namespace {

/// The nominal result of a problem, with its propagated covariance.
struct Solved {
  explicit Solved(StudyInput input)
      : study(std::move(input), {.threads = 1}), nominal(study.run({})) {
    covariance = nominal.covariances[0];
    (covariance += nominal.covariances[1]) += nominal.covariances[2];
    errors = errors_of(covariance);
  }

  /// Of all bins.
  [[nodiscard]] double p_value(const BinValues& answer) const {
    Indices bins(answer.size() - 1);
    std::iota(bins.begin(), bins.end(), 1);
    const auto gaps = minus(nominal.values, answer);
    return test_difference(std::span(gaps).subspan(1), covariance.part(bins), 1'000'000).p_value;
  }

  Study study;
  TrialResult nominal;
  DenseMatrix covariance;
  std::vector<double> errors;
};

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

TEST(Problems, ASimulatedPeakMayHaveAnotherWidthInTheData) {
  auto toy = narrow_bump();
  toy.draw = [](Random& random, bool is_data) {
    const double m = random.uniform() < 0.2 ? 185 + (is_data ? 5 : 2) * random.normal()
                                            : 60 - 70 * std::log(random.uniform());
    return ToyProblem::Event{{m}, {m + 8 * random.normal()}, random.uniform() < 0.8};
  };
  EXPECT_GT(Solved(toy.input(Random(23))).p_value(toy.answer(5e5)), 0.001);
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
    auto checks = checks_of(Study(toy.input(Random(18)), {.threads = 1}).nominal().adaptation);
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
    auto checks = checks_of(Study(toy.input(Random(seed)), {.threads = 1}).nominal().adaptation);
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
  for (std::size_t i = 0; const double value : input.samples.data[0].events->reco_rows)
    values[i++ % 2].push_back(value);
  const auto counts = binning.histogram(binning.cells(values), {}, input.samples.data[0].weights);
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
  input.flow = linear.study.flow();
  input.corrections = linear.study.corrections();
  const Study whole(input, {.threads = 1});
  for (std::size_t k = 0; k < 30; ++k) {
    const Trial trial{k % 2 == 0 ? Trial::Kind::data_replica : Trial::Kind::simulation_replica,
                      k / 2};
    const auto gaps = minus(whole.run(trial).values, linear.study.run(trial).values);
    for (std::size_t i = 0; i < gaps.size(); ++i)
      EXPECT_LT(std::abs(gaps[i]), 0.7 * linear.errors[i]) << k;
  }
}

TEST(Problems, TheReplicasWeightsHaveThePropagatedCovariance) {
  auto toy = other_correlation();
  toy.simulated = toy.observed = 4000;
  const Solved result(toy.input(Random(6)));
  using enum Trial::Kind;
  for (std::size_t source = 0; const auto kind : {data_replica, simulation_replica, prior}) {
    std::vector<BinValues> replicas;
    replicas.reserve(400);
    for (std::size_t k = 0; k < 400; ++k) replicas.push_back(result.study.run({kind, k}).values);
    const auto sampled = errors_of(covariance_of(replicas));
    const auto known = errors_of(result.nominal.covariances[source++]);
    for (std::size_t i = 0; i < known.size(); ++i) EXPECT_NEAR(sampled[i] / known[i], 1, 0.14);
  }
}

TEST(Problems, ANarrowLaterBinIsKnownNoBetterThanTheDataCountIt) {
  auto toy = narrow_bump(0);
  toy.observed = 5000;
  const Study study(toy.input(Random(24)), {.threads = 1});
  const auto masses = study.fiducial_rows(0, study.fiducial_events());
  const auto in_bin = [&](const Trial& trial) {
    const auto weights = study.run(trial).weights;
    double sum = 0;
    for (std::size_t e = 0; e < masses.size(); ++e)
      sum += std::abs(masses[e] - 103) < 0.5 ? weights[e] : 0;
    return sum;
  };
  const double count = in_bin({});
  double variance = 0;
  for (std::size_t k = 0; k < 200; ++k)
    variance += std::pow(in_bin({Trial::Kind::prior, k}) - count, 2) / 200;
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
    auto events = std::make_shared<SampleEvents>(*sample->events);
    const auto twice = [](auto& values) {
      const auto copy = values;
      values.insert(values.end(), copy.begin(), copy.end());
    };
    twice(events->reco_rows), twice(events->reco_keys), twice(events->truth_of),
        twice(sample->weights);
    for (double& weight : sample->weights) weight /= 2;
    sample->events = events;
  }
  const Solved doubled(input);
  for (std::size_t i = 0; i < once.errors.size(); ++i) {
    EXPECT_NEAR(doubled.nominal.values[i], once.nominal.values[i], 0.3 * once.errors[i]);
    EXPECT_NEAR(doubled.errors[i] / once.errors[i], 1, 0.15);
  }
}

/// The energy scale multiplies a mass, and a second one that is known to be 1.
class EnergyScale : public testing::Test {
 protected:
  static ToyProblem with_scale(double simulated, double observed) {
    return {{"x"},
            [=](Random& random, bool is_data) {
              const double x = 80 + 6 * random.normal(), scale = is_data ? observed : simulated;
              return ToyProblem::Event{
                  {x},
                  {scale * (x + 4 * random.normal()), scale * (1 + 0.1 * random.normal())},
                  random.uniform() < 0.8};
            },
            {BinnedObservable{"x_", "x", even_edges(68, 92, 4)}},
            "x > 0",
            12'000,
            12'000};
  }

  /// The varied samples are `others` events, or the nominal ones.
  static StudyInput input_of(double observed, double variation, bool others) {
    auto input = with_scale(1, observed).input(Random(8));
    input.analysis.reco.push_back({"candle", "candle"});
    input.reco_side.add("candle", Slot::Kind::number, 1);
    input.samples.simulation = with_scale(1, 1).sample("simulation", 12'000, false, Random(9));
    input.spec = {
        .fiducial = input.spec.fiducial,
        .observables = input.spec.observables,
        .systematics = {SystematicSpec{"scale", SourceRule::up_down, {"up", "down"}, 1, true}},
        .variations = {VariationSpec{"scale", "up"}, VariationSpec{"scale", "down"}},
        .trainings = 0,
        .closure_replicas = 0,
        .pseudo_experiments = 0,
        .events_file = ""};
    input.read_variation = [=](const VariationSpec& own) {
      const int side = own.member == "up" ? 1 : -1;
      return std::vector{with_scale(1 + side * variation, 1)
                             .sample("simulation", 12'000, false, Random(others ? 11 + side : 9))};
    };
    return input;
  }

  static CrossSections run(const StudyInput& input) {
    return measured(Study(input, {.threads = 1}), input.spec);
  }
};

TEST_F(EnergyScale, IsFoundWhenProfiledAndDoesNotPassForAMass) {
  auto input = input_of(1.02, 0.02, false);
  const auto result = run(input);
  const auto [pull, error] = result.adaptation.nuisances.at(0).second;
  EXPECT_NEAR(pull, 1, 3 * error);
  EXPECT_LT(error, 0.15);
  const double answer = 12'000 * (normal_cdf(2) - normal_cdf(1));
  EXPECT_NEAR(result.values[4], answer, 3 * errors_of(result.covariance())[4]);
  EXPECT_TRUE(result.verdict.passed) << result.verdict.summary;

  input.spec.systematics[0].profile = false;
  const auto blind = run(input);
  EXPECT_GT(blind.values[4] / answer, 1.25);
  EXPECT_THAT(blind.verdict.failures,
              testing::Contains(testing::Field(&FailedCheck::check, "reco χ²")));
}

TEST_F(EnergyScale, IsNotConstrainedByTheNoiseOfItsOwnSamples) {
  EXPECT_GT(run(input_of(1, 0, true)).adaptation.nuisances.at(0).second.error, 0.85);
}

TEST_F(EnergyScale, CannotBeProfiledIfItChangesTheTruth) {
  auto input = input_of(1, 0, false);
  input.read_variation = [sample = input.samples.simulation](const VariationSpec&) {
    auto varied = sample;
    for (double& weight : varied.truth_weights) weight *= 1.01;
    return std::vector{varied};
  };
  EXPECT_THAT([&] { run(input); }, refuses("changes the simulation's truth"));
}

ToyProblem four_variables() {
  return {{"a", "b", "c", "d"},
          [](Random& random, bool) {
            ToyProblem::Event event{.is_selected = random.uniform() < 0.8};
            for (int i = 0; i < 4; ++i) {
              event.truth.push_back(random.normal());
              event.reco.push_back(event.truth.back() + 0.4 * random.normal());
            }
            return event;
          },
          {BinnedObservable{"a_", "a", even_edges(-2, 2, 4)}},
          "a > -9",
          10'000,
          10'000};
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

TEST(Problems, ProfiledRatesAreNotPulledByTheSamplesNoise) {
  const auto toy = four_variables();
  auto input = toy.input(Random(12));
  input.samples.backgrounds = {toy.sample("background", 4000, false, Random(13))};
  input.samples.backgrounds[0].truth_weights.clear();
  for (double& weight : input.samples.backgrounds[0].weights) weight *= 0.3;
  for (const char* name : {"simulation", "background"}) {
    input.spec.systematics.push_back({name, SourceRule::up_down, {"up", "down"}, 1, true});
    input.spec.variations.insert(input.spec.variations.end(), {{name, "up"}, {name, "down"}});
  }
  input.read_variation = [samples = input.samples](const VariationSpec& variation) {
    auto sample = variation.source == "simulation" ? samples.simulation : samples.backgrounds[0];
    for (double& weight : sample.weights) weight *= variation.member == "up" ? 1.2 : 0.8;
    return std::vector{sample};
  };
  // Each of them is just like another rate of the signal, so the data can say nothing of it.
  const auto result = Study(input, {.threads = 1}).nominal();
  ASSERT_EQ(result.adaptation.nuisances.size(), 2);
  for (const auto& [name, pull] : result.adaptation.nuisances) {
    EXPECT_NEAR(pull.value, 0, 0.2) << name;
    EXPECT_GT(pull.error, 0.9) << name;
  }
}

// Nothing tells a shifted reco value from a shifted truth, so profiling can gain next to nothing.
TEST(Problems, AProfiledSourceFromOtherEventsKeepsItsUncertainty) {
  const auto toy = four_variables();
  auto input = toy.input(Random(19));
  input.spec.systematics = {{"shift", SourceRule::one_sided, {"up"}, 1, true}};
  input.spec.variations = {{"shift", "up"}};
  auto shifted = toy;
  shifted.draw = [&](Random& random, bool is_data) {
    auto event = toy.draw(random, is_data);
    event.reco[0] += 0.1;
    return event;
  };
  input.read_variation = [sample = shifted.sample("simulation", toy.simulated, false, Random(20))](
                             const VariationSpec&) { return std::vector{sample}; };
  const auto shift = [&] {
    const Study study(input, {.threads = 1});
    const auto shifts = minus(study.run({Trial::Kind::variation}).values, study.run({}).values);
    return (shifts[1] - shifts[4]) / toy.observed;
  };
  const double profiled = shift();
  input.spec.systematics[0].profile = false;
  EXPECT_NEAR(profiled, shift(), 0.002);
  // A truth that is lower by 0.1 moves these shares of the events, and the files' noise is 0.011.
  EXPECT_NEAR(profiled, normal_cdf(-0.9) - normal_cdf(-1.9) - normal_cdf(2.1) + normal_cdf(1.1),
              0.033);
}

// The data have another mass and the nominal detector. Only the prior could tell that from a scale.
TEST(Problems, AMassDoesNotPassForAProfiledEnergyScale) {
  const auto toy = [](double scale) {
    return ToyProblem{{"m"},
                      [=](Random& random, bool is_data) {
                        const double m = (is_data ? 81.6 : 80) + 3 * random.normal();
                        return ToyProblem::Event{
                            {m}, {scale * (m + 5 * random.normal())}, random.uniform() < 0.8};
                      },
                      {BinnedObservable{"m_", "m", {70, 76, 78, 80, 82, 84, 90}}},
                      "m > 0"};
  };
  for (const auto rule : {SourceRule::up_down, SourceRule::one_sided}) {
    auto input = toy(1).input(Random(21));
    input.samples.simulation = toy(1).sample("simulation", 30'000, false, Random(22));
    input.spec.systematics = {{"scale", rule, {"up"}, 1, true}};
    input.spec.variations = {{"scale", "up"}};
    if (rule == SourceRule::up_down) {
      input.spec.systematics[0].members.emplace_back("down");
      input.spec.variations.push_back({"scale", "down"});
    }
    input.read_variation = [&](const VariationSpec& own) {
      return std::vector{
          toy(own.member == "up" ? 1.02 : 0.98).sample("simulation", 30'000, false, Random(22))};
    };
    const Solved result(input);
    const auto [pull, error] = result.study.nominal().adaptation.nuisances.at(0).second;
    EXPECT_NEAR(pull, 0, 0.1);
    EXPECT_GT(error, 0.95);
    EXPECT_GT(result.p_value(toy(1).answer(3e5)), 0.001);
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
  auto checks = checks_of(result.study.nominal().adaptation);
  const auto verdict = judge(checks);
  EXPECT_TRUE(verdict.passed) << verdict.summary;
}

TEST(Problems, OmnifoldIsAMethodWithoutAFlow) {
  auto toy = other_correlation(0.5);
  toy.simulated = toy.observed = 8000;
  auto input = toy.input(Random(10));
  input.spec.method = UnfoldingMethod::omnifold;
  input.spec.replicas = input.spec.priors = 15;
  input.spec.trainings = input.spec.closure_replicas = input.spec.pseudo_experiments = 0;
  const Study study(input, {.threads = 1});
  EXPECT_FALSE(study.flow());
  const auto result = measured(study, input.spec);
  const auto gaps = minus(result.values, toy.answer(3e5)), errors = errors_of(result.covariance());
  for (std::size_t i = 0; i < gaps.size(); ++i) {
    EXPECT_LT(std::abs(gaps[i]), 3 * errors[i]);
    EXPECT_LT(errors[i], 0.2 * result.values[i]);
  }
}

}  // namespace
}  // namespace unsmear::test
