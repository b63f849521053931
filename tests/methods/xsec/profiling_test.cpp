#include "support/scratch.hpp"
#include "support/solved_problem.hpp"
#include "support/toy_spectrum.hpp"

namespace unsmear::test {
namespace {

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
  static XsecInput input_of(double observed, double variation, bool others) {
    auto input = with_scale(1, observed).input(Random(8));
    input.analysis.reco.push_back({"candle", "candle"});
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

  static CrossSections run(const XsecInput& input) {
    return measured(XsecAnalysis(input, {.threads = 1}), input.spec);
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

TEST(Profiling, ProfiledRatesAreNotPulledByTheSamplesNoise) {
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
  const auto result = XsecAnalysis(input, {.threads = 1}).nominal();
  ASSERT_EQ(result.adaptation.nuisances.size(), 2);
  for (const auto& [name, pull] : result.adaptation.nuisances) {
    EXPECT_NEAR(pull.value, 0, 0.2) << name;
    EXPECT_GT(pull.error, 0.9) << name;
  }
}

// Nothing tells a shifted reco value from a shifted truth, so profiling can gain next to nothing.
TEST(Profiling, AProfiledSourceFromOtherEventsKeepsItsUncertainty) {
  auto toy = four_variables();
  toy.simulated = 60'000;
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
    const XsecAnalysis analysis(input, {.threads = 1});
    const auto shifts =
        minus(analysis.run({Variation::Kind::systematic}).values, analysis.run({}).values);
    return (shifts[1] - shifts[4]) / toy.observed;
  };
  const double profiled = shift();
  input.spec.systematics[0].profile = false;
  EXPECT_NEAR(profiled, shift(), 0.002);
  // A truth that is lower by 0.1 moves these shares of the events, and the files' noise is 0.005.
  EXPECT_NEAR(profiled, normal_cdf(-0.9) - normal_cdf(-1.9) - normal_cdf(2.1) + normal_cdf(1.1),
              0.015);
}

// The data have another mass and the nominal detector. Only the prior could tell that from a scale.
TEST(Profiling, AMassDoesNotPassForAProfiledEnergyScale) {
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
    const auto [pull, error] = result.analysis.nominal().adaptation.nuisances.at(0).second;
    EXPECT_NEAR(pull, 0, 0.1);
    EXPECT_GT(error, 0.95);
    EXPECT_GT(result.p_value(toy(1).answer(3e5)), 0.001);
  }
}

}  // namespace
}  // namespace unsmear::test
