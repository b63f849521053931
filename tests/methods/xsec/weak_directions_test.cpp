#include <numbers>

#include "support/scratch.hpp"
#include "support/solved_problem.hpp"
#include "support/toy_spectrum.hpp"
#include "unsmear/stats/arrays.hpp"
#include "unsmear/stats/covariance.hpp"

// Changes that the detector hardly resolves, and the uncertainties that must cover them.

namespace unsmear::test {
namespace {

/// Returns the p-value of the truth in several experiments together, by Fisher's method.
double joint_p_value(const ToyProblem& toy, int experiments) {
  const auto answer = toy.answer(5e5);
  double chi2 = 0;
  for (int k = 0; k < experiments; ++k)
    chi2 -= 2 * std::log(Solved(toy.input(Random(41).keyed(k))).p_value(answer));
  return chi2_p_value(chi2, 2 * experiments);
}

/// Draws from a density on (−1, 1) that stays below 1.
double thinned(Random& random, const auto& density) {
  while (true) {
    const double x = 2 * random.uniform() - 1;
    if (random.uniform() < density(x)) return x;
  }
}

/// Draws an angle's cosine from 1 + c² + slope c. The detector mistakes its sign in 40%.
ToyProblem::Event diluted_asymmetry(Random& random, double slope) {
  const double c = thinned(random, [=](double x) { return (1 + x * x + slope * x) / 3; });
  const double seen = random.uniform() < 0.4 ? -c : c;
  return {{c}, {seen + 0.02 * random.normal()}, random.uniform() < 0.8};
}

/// Returns a result with few replicas, whose only further runs are the cross-checks.
CrossSections cross_checked(XsecInput input) {
  input.spec.replicas = input.spec.priors = 20;
  input.spec.trainings = input.spec.closure_replicas = input.spec.pseudo_experiments = 0;
  input.spec.stress = false;
  return measured(XsecAnalysis(input, {.threads = 1}), input.spec);
}

TEST(WeakDirections, AnAsymmetryWhoseSignIsOftenMistakenIsCovered) {
  const ToyProblem toy{
      {"c"},
      [](Random& random, bool is_data) { return diluted_asymmetry(random, is_data ? 1 : 0); },
      {BinnedObservable{"c_", "c", even_edges(-1, 1, 8)}},
      "c > -2",
      20'000,
      20'000};
  EXPECT_GT(joint_p_value(toy, 5), 0.001);
}

// Each slice alone shows its asymmetry at only about 3σ.
TEST(WeakDirections, AnAsymmetryThatChangesItsSignAcrossSlicesIsFollowed) {
  const auto edges = even_edges(-1, 1, 8);
  const ToyProblem toy{
      {"c", "y"},
      [](Random& random, bool is_data) {
        const double y = random.uniform();
        auto event = diluted_asymmetry(random, is_data ? std::copysign(1, y - 0.5) : 0);
        event.truth.push_back(y);
        event.reco.push_back(y);
        return event;
      },
      {BinnedObservable{
          "c_", "c", {}, {}, {{"y", even_edges(0, 1, 4), {}, {edges, edges, edges, edges}}}}},
      "c > -2",
      20'000,
      20'000};
  std::vector<double> signs(33);
  for (std::size_t i = 0; i < 32; ++i) signs[1 + i] = (i < 16) == (i % 8 < 4) ? 1 : -1;
  constexpr int experiments = 4;
  double chi2 = 0;
  for (int k = 0; k < experiments; ++k) {
    const Solved result(toy.input(Random(45).keyed(k)));
    // The forward events outnumber the backward ones by 3/8 of all.
    chi2 += std::pow(dot(signs, result.nominal.values) - 0.375 * toy.observed, 2) /
            dot(signs, product(result.covariance, signs));
  }
  EXPECT_GT(chi2_p_value(chi2, experiments), 0.001);
}

TEST(WeakDirections, AWindowsErrorDoesNotDependOnTheBinsOfAnotherVariable) {
  const auto error_with = [](std::vector<double> edges) {
    const ToyProblem toy{
        {"m", "a"},
        [](Random& random, bool) {
          const double m = 60 - 70 * std::log(random.uniform()), a = random.normal();
          return ToyProblem::Event{
              {m, a}, {m + 8 * random.normal(), a + 0.1 * random.normal()}, random.uniform() < 0.8};
        },
        {BinnedObservable{"a_", "a", std::move(edges)}},
        "abs(m - 100) < 10",
        10'000,
        10'000};
    return Solved(toy.input(Random(46))).errors[0];
  };
  EXPECT_NEAR(error_with({-10, 0, 10}) / error_with({-10, 10}), 1, 0.15);
}

TEST(WeakDirections, ASmearedModulationIsCovered) {
  const ToyProblem toy{
      {"x"},
      [](Random& random, bool is_data) {
        const double x = thinned(random, [=](double turn) {
          return (1 + (is_data ? 0.4 : 0) * std::sin(2 * std::numbers::pi * turn)) / 1.4;
        });
        return ToyProblem::Event{
            {x}, {std::remainder(x + 0.2 * random.normal(), 2)}, random.uniform() < 0.8};
      },
      {BinnedObservable{"x_", "x", even_edges(-1, 1, 8)}},
      "x > -2",
      20'000,
      10'000};
  EXPECT_GT(joint_p_value(toy, 5), 0.001);
}

TEST(WeakDirections, OmnifoldsErrorsGrowAtAMovedEndpoint) {
  const ToyProblem toy{
      {"x"},
      [](Random& random, bool is_data) {
        const double u = random.uniform();
        const double x = random.uniform() < 0.05 ? 220 * u : (is_data ? 150 : 153) * std::sqrt(u);
        return ToyProblem::Event{{x}, {x + 8 * random.normal()}, random.uniform() < 0.8};
      },
      {BinnedObservable{"x_", "x", even_edges(80, 200, 12)}},
      "x > 20",
      20'000,
      20'000};
  auto input = toy.input(Random(42));
  input.spec.method = UnfoldingMethod::omnifold;
  const auto result = cross_checked(input);
  const auto gaps = minus(result.values, toy.answer(5e5)), errors = errors_of(result.covariance());
  // These bins lie on either side of the endpoint.
  for (const std::size_t bin : {7, 8}) EXPECT_LT(std::abs(gaps[bin]), 3.5 * errors[bin]) << bin;
}

TEST(WeakDirections, BinnedBayesHasTheNoiseOfACountWhereTheBinsAreResolved) {
  const ToyProblem toy{{"x"},
                       [](Random& random, bool) {
                         const double x = random.uniform();
                         return ToyProblem::Event{
                             {x}, {x + 0.001 * random.normal()}, random.uniform() < 0.8};
                       },
                       {BinnedObservable{"x_", "x", even_edges(0, 1, 10)}},
                       "x > -1",
                       40'000,
                       4000};
  const auto result = cross_checked(toy.input(Random(43)));
  // A bin has 320 selected events, which stand for 400.
  const auto noise = std::span(result.cross_checks.at(0).noise).subspan(1);
  EXPECT_NEAR(std::sqrt(dot(noise, noise) / 10), 400 / std::sqrt(320), 3.5);
}

TEST(WeakDirections, ATotalWithoutThePriorHasNoVerdict) {
  auto toy = other_correlation(0.7);
  toy.simulated = toy.observed = 6000;
  auto input = toy.input(Random(44));
  input.spec.replicas = 2;
  input.spec.priors = input.spec.trainings = 0;
  input.spec.pseudo_experiments = 10;
  const auto result = measured(XsecAnalysis(input, {.threads = 1}), input.spec);
  EXPECT_THAT(result.checks, testing::Each(testing::Field(&Check::kind, testing::Ne("coverage"))));
  EXPECT_THAT(result.verdict.summary, testing::StartsWith("No verdict"));
  EXPECT_THAT(result.verdict.summary, testing::HasSubstr("uncertainties.priors"));
}

}  // namespace
}  // namespace unsmear::test
