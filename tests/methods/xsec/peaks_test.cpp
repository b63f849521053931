#include "support/scratch.hpp"
#include "support/solved_problem.hpp"
#include "support/toy_spectrum.hpp"
#include "unsmear/stats/arrays.hpp"
#include "unsmear/stats/closure.hpp"

// Peaks that are new in the data, or that have another width or place there.

namespace unsmear::test {
namespace {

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

}  // namespace
}  // namespace unsmear::test
