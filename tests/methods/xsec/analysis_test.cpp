#include <fstream>
#include <numeric>

#include "support/scratch.hpp"
#include "support/toy_spectrum.hpp"
#include "unsmear/xsec/commands.hpp"

namespace unsmear::test {
namespace {

using Kind = CrossSections::Source::Kind;

class Measurement : public testing::Test {
 protected:
  /// With networks that were trained once, on another sample.
  static XsecInput input_of(const ToySpectrum& toy, std::uint64_t seed) {
    static const XsecAnalysis trained(ToySpectrum().input(Random(0)), {.threads = 1});
    auto input = toy.input(Random(seed));
    input.flow = trained.flow();
    input.corrections = trained.corrections();
    return input;
  }

  static CrossSections run(const XsecInput& input) {
    return measured(XsecAnalysis(input, {.threads = 1}), input.spec);
  }

  static void expect_the_answer(const CrossSections& result, const ToySpectrum& toy) {
    auto gaps = toy.answer();
    std::ranges::transform(gaps, result.values, gaps.begin(), std::minus());
    const auto covariance = result.covariance(Kind::statistical);
    EXPECT_LT(std::abs(gaps[0]), 3 * errors_of(covariance)[0]);
    EXPECT_GT(test_difference(std::span(gaps).subspan(1),
                              covariance.part(result.observables[1].bin_indices()), 1'000'000)
                  .p_value,
              0.005);
  }
};

TEST(Poisson, HasItsMeanAsItsVariance) {
  for (const double mean : {0.1, 1.0, 40.0, 2000.0}) {
    double sum = 0, squares = 0;
    for (int i = 0; i < 20'000; ++i) {
      const double gap = poisson(mean, Random(i)) - mean;
      sum += gap / 20'000;
      squares += gap * gap / 20'000;
    }
    EXPECT_NEAR(sum, 0, 4 * std::sqrt(mean / 20'000));
    EXPECT_NEAR(squares / mean, 1, 0.1);
  }
}

TEST_F(Measurement, FindsTheAnswerThroughSignedWeightsFakesMissesAndBackground) {
  const ToySpectrum toy{
      .signal = 12'000, .simulated = 24'000, .background = 2000, .negative = 0.1, .fakes = 0.1};
  auto input = toy.input(Random(1));
  input.spec.replicas = 30;

  const auto result = run(input);
  expect_the_answer(result, toy);
  EXPECT_LT(errors_of(result.covariance())[0], 0.025 * result.values[0]);
}

TEST_F(Measurement, TheCrossChecksComeNearTheAnswer) {
  const ToySpectrum toy{.mean = 0.5, .signal = 8000, .simulated = 8000};
  auto input = input_of(toy, 9);
  input.spec.omnifold_iterations = 2;
  const XsecAnalysis analysis(input, {.threads = 1});
  // The simulation has half of this bin.
  EXPECT_NEAR(analysis.nominal().cross_checks.at(0).values[6] / toy.answer()[6], 1, 0.1);
  EXPECT_NEAR(analysis.run({Variation::Kind::omnifold}).values[6] / toy.answer()[6], 1, 0.15);
}

TEST_F(Measurement, AdaptingRemovesThePriorThatOneUnfoldingKeeps) {
  const ToySpectrum toy{.mean = 0.5, .resolution = 1, .signal = 30'000, .simulated = 30'000};
  auto input = input_of(toy, 2);  // Its flow has learned another resolution, which must not matter.
  input.spec.replicas = 20;
  input.spec.samples = 4;
  expect_the_answer(run(input), toy);
  input.spec.adapt = false;
  input.spec.replicas = 0;
  EXPECT_LT(run(input).values[6] / toy.answer()[6], 0.85);
}

TEST_F(Measurement, IntervalsHaveTheSizeOfTheScatterBetweenExperiments) {
  const ToySpectrum toy{.signal = 1500, .simulated = 2000, .background = 200};
  double squares = 0;
  for (std::uint64_t seed = 10; seed < 50; ++seed) {
    auto input = input_of(toy, seed);
    input.spec.events_file.clear();
    const auto result = XsecAnalysis(input, {.threads = 1}).run({});
    auto covariance = result.covariances[0];
    covariance += result.covariances[1];
    const auto errors = errors_of(covariance);
    for (std::size_t i = 0; i < errors.size(); ++i) {
      squares += std::pow((result.values[i] - toy.answer()[i]) / errors[i], 2) / (40 * 7);
    }
  }
  EXPECT_NEAR(std::sqrt(squares), 1, 0.17);
}

TEST_F(Measurement, MoreSamplesOfAnEventDoNotPassForMoreEvents) {
  auto input = input_of({}, 3);
  input.spec.replicas = 40;
  input.spec.samples = 40;
  const auto result = run(input);
  const double poisson_share =
      std::sqrt(result.observed_events) / (result.observed_events - result.background_events);
  EXPECT_NEAR(errors_of(result.sources[0].covariance)[0] / result.values[0] / poisson_share, 1.05,
              0.3);
}

TEST_F(Measurement, ReplicasFollowAnEventsKeyAndNotItsPlace) {
  auto input = input_of({}, 4);
  const Variation variation{Variation::Kind::data_replica, 5};
  const auto before = XsecAnalysis(input, {.threads = 1}).run(variation);
  auto events = std::make_shared<Dataset>(*input.samples.data[0].events);
  std::ranges::reverse(events->reco.values);
  std::ranges::reverse(events->reco.keys);
  std::ranges::reverse(events->truth_of);
  input.samples.data[0].events = events;
  const auto after = XsecAnalysis(input, {.threads = 2}).run(variation);
  EXPECT_THAT(after.values, testing::Pointwise(testing::DoubleNear(1e-3), before.values));
  EXPECT_NEAR(std::reduce(after.event_weights.begin(), after.event_weights.end(), 0.0),
              after.values[0], 1e-2);
}

TEST_F(Measurement, VariationsMoveTheResultAsArithmeticSays) {
  auto input = input_of({}, 5);
  input.spec.luminosity_uncertainty = 0.1;
  input.spec.variations = {VariationSpec{"efficiency", "up"}, VariationSpec{"rate", "up"}};
  input.spec.systematics = {SystematicSpec{"efficiency", SourceRule::one_sided, {"up"}},
                            SystematicSpec{"rate", SourceRule::one_sided, {"up"}}};
  input.read_variation = [nominal = input.samples.simulation](const VariationSpec& variation) {
    auto sample = nominal;
    for (double& weight : sample.weights) weight *= 1.25;
    for (double& weight : sample.truth_weights) weight *= variation.source == "rate" ? 1.25 : 1;
    return std::vector{sample};
  };
  const auto result = run(input);
  ASSERT_EQ(result.sources.size(), 3);
  const auto ratio = [&](std::size_t source) {
    return result.sources[source].variants[0][0] / result.values[0];
  };
  const double signal = result.observed_events - result.background_events;
  EXPECT_NEAR(ratio(0), (1 - 0.1 * result.background_events / signal) / 1.1, 0.004);
  EXPECT_NEAR(ratio(1), 0.8, 0.002);
  EXPECT_NEAR(ratio(2), 1, 0.001);
}

TEST_F(Measurement, TheChecksPassARightDetectorAndFailAWrongOne) {
  auto input = input_of({}, 6);
  input.spec.replicas = input.spec.closure_replicas = input.spec.pseudo_experiments = 40;
  input.spec.priors = 10;
  input.spec.stress = true;
  const auto result = run(input);
  EXPECT_TRUE(result.verdict.passed) << result.verdict.summary;
  EXPECT_EQ(result.verdict.checks, 14);

  input.samples.data[0] = ToySpectrum{.resolution = 1}.process("data", 3000, 0.3, 0, Random(7));
  EXPECT_THAT(run(input).verdict.failures,
              testing::Contains(testing::Field(&FailedCheck::check, "closure on pseudo-data")));
}

TEST_F(Measurement, RefusesWhatItCannotMeasure) {
  const auto start = [](const XsecInput& input) {
    return [input] { const XsecAnalysis analysis(input, {}); };
  };
  auto input = input_of({}, 8);
  input.spec.observables[0].edges = {0, 1e-4, 1};
  EXPECT_THAT(start(input), refuses("from 0 to 0.0001"));
  input.spec.fiducial[0].text = "x > 100";
  EXPECT_THAT(start(input), refuses("no simulated event lies in the fiducial region"));
  input.spec.fiducial[0].text = "y > 0";
  EXPECT_THAT(start(input),
              testing::ThrowsMessage<InputError>(testing::StartsWith("fiducial.central")));
  input = input_of({}, 8);
  for (double& weight : input.samples.backgrounds[0].weights) weight *= 10;
  EXPECT_THAT(start(input), refuses("no signal"));
}

TEST(XsecCommand, RefusesAnEnsembleBeforeItReadsEvents) {
  const Scratch folder;
  std::ofstream(folder / "events.h5") << "not to be read";
  std::ofstream(folder / "card.toml") << R"(data.files = "events.h5"
    truth.x = "x"
    reco.y = "y"
    network.ensemble = 2)";
  std::ofstream(folder / "xsec.toml") << R"(analysis = "card.toml"
    luminosity.inverse_fb = 1
    data.files = "events.h5"
    simulation.files = "events.h5"
    observables.x = { from = "x", bins = [0, 1] })";
  EXPECT_THAT([&] { xsec({.card = folder / "xsec.toml", .output = folder / "result"}, {}); },
              refuses("network.ensemble = 2, but xsec needs a single flow"));
}

}  // namespace
}  // namespace unsmear::test
