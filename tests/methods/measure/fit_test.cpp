#include "unsmear/measure/fit.hpp"

#include <gmock/gmock.h>

#include <cmath>
#include <functional>
#include <numbers>

#include "unsmear/measure/pseudo_experiments.hpp"
#include "unsmear/stats/minimise.hpp"

namespace unsmear {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;

auto is_interval(double low, double high, double tolerance) {
  return ElementsAre(DoubleNear(low, tolerance), DoubleNear(high, tolerance));
}

double log_normal(double x, double sigma = 1) {
  return -x * x / (2 * sigma * sigma) - std::log(sigma * std::sqrt(2 * std::numbers::pi));
}

/// Events whose curves are given as log p(x | point, variant).
class Toy {
 public:
  using Density = std::function<double(double, std::span<const double>, std::size_t)>;

  Toy(std::vector<ParameterSpec> parameters, const std::vector<double>& xs, const Density& density,
      Variants variants = {})
      : scan(std::move(parameters)),
        log_fiducial(scan.size() * variants.size()),
        variants_(variants) {
    for (const double x : xs) {
      auto& curves = events.emplace_back().log_likelihood;
      for (std::size_t i = 0; i < log_fiducial.size(); ++i) {
        curves.push_back(
            static_cast<float>(density(x, scan.point(i % scan.size()), i / scan.size())));
      }
    }
  }

  [[nodiscard]] MeasurementFit fit(const FitSpec& settings = {},
                                   bool has_background = false) const {
    FitSample sample{scan,           variants_, log_fiducial,
                     has_background, {},        std::vector(events.size(), 1.0),
                     left_out};
    for (const auto& event : events) sample.events.push_back(&event);
    return fit_parameters(sample, settings);
  }

  Scan scan;
  std::vector<double> log_fiducial;
  std::vector<EventLikelihood> events;
  double left_out = 0;

 private:
  Variants variants_;
};

const ParameterSpec mean{.name = "mu", .range = {-3, 3}};
const ParameterSpec angle{.name = "alpha", .range = {-180, 180}, .degrees = true};
const Toy::Density shifted = [](double x, auto point, std::size_t) {
  return log_normal(x - point[0]);
};

/// A hundred values with the mean 0.4.
std::vector<double> sample() {
  std::vector<double> xs(100);
  for (std::size_t i = 0; i < xs.size(); ++i) xs[i] = 0.4 + (static_cast<double>(i) - 49.5) / 30;
  return xs;
}

TEST(Fit, AGaussianMeanHasTheTextbookIntervals) {
  const auto fit = Toy({mean}, sample(), shifted).fit();
  EXPECT_NEAR(fit.parameters[0].best, 0.4, 1e-4);
  EXPECT_THAT(fit.parameters[0].at_68, ElementsAre(is_interval(0.3, 0.5, 1e-4)));
  EXPECT_THAT(fit.parameters[0].at_95, ElementsAre(is_interval(0.204, 0.596, 1e-4)));
  EXPECT_FALSE(fit.dominant);
}

TEST(Fit, IntervalsOfAnAngleMayBeDisjointOrPassTheSeam) {
  constexpr double degree = std::numbers::pi / 180;
  const auto at = [&](double cosine) {
    return Toy({angle}, {cosine},
               [&](double x, auto point, std::size_t) {
                 return log_normal(x - std::cos(point[0] * degree), 0.1);
               })
        .fit()
        .parameters[0]
        .at_68;
  };
  const double near = std::acos(0.6) / degree, far = std::acos(0.4) / degree,
               seam = std::acos(-0.9) / degree;
  EXPECT_THAT(at(0.5), ElementsAre(is_interval(-far, -near, 0.01), is_interval(near, far, 0.01)));
  EXPECT_THAT(at(-1), ElementsAre(is_interval(seam, 360 - seam, 0.01)));
}

TEST(Fit, EachOfTwoParametersIsProfiledOverTheOther) {
  // a + b = 1 ± 0.3 and b = 0.5 ± 0.4, so a = 0.5 ± 0.5.
  const auto fit =
      Toy({mean, {.name = "b", .range = {-2, 2}}}, {0}, [](double, auto p, std::size_t) {
        return log_normal(p[0] + p[1] - 1, 0.3) + log_normal(p[1] - 0.5, 0.4);
      }).fit();
  EXPECT_THAT(fit.parameters[0].at_68, ElementsAre(is_interval(0, 1, 2e-3)));
  EXPECT_THAT(fit.parameters[1].at_68, ElementsAre(is_interval(0.1, 0.9, 2e-3)));
}

TEST(Fit, AProfiledNuisanceAddsInQuadratureAndNetworksGiveTheirScatter) {
  // The nuisance shifts every event by 0.24, and the two networks by ±0.05.
  const auto fit =
      Toy({mean}, sample(),
          [](double x, auto point, std::size_t variant) {
            return log_normal(x - point[0] - std::array{0.0, -0.24, 0.24, 0.05, -0.05}.at(variant));
          },
          {true, 2})
          .fit();
  EXPECT_THAT(fit.parameters[0].at_68, ElementsAre(is_interval(0.14, 0.66, 1e-3)));
  EXPECT_NEAR(*fit.nuisance, 0, 0.1);
  EXPECT_NEAR(*fit.parameters[0].training_error, 0.05, 0.005);
}

TEST(Fit, TheRateAloneGivesAPoissonInterval) {
  Toy toy({mean}, sample(), [](double, auto, std::size_t) { return 0.0; });
  for (std::size_t i = 0; i < toy.scan.size(); ++i) toy.log_fiducial[i] = toy.scan.point(i)[0];
  // 100 events where 50 exp(mu) are expected: exp(d) − 1 − d = 0.005 at the interval's ends.
  const auto fit = toy.fit({.luminosity = 100, .branching_fraction = 0.5});
  EXPECT_THAT(fit.parameters[0].at_68, ElementsAre(is_interval(std::numbers::ln2 - 0.10169,
                                                               std::numbers::ln2 + 0.09836, 1e-4)));
}

TEST(Fit, EventsThatAreLeftOutStillCountForTheRate) {
  Toy toy({mean}, sample(), [](double, auto, std::size_t) { return 0.0; });
  for (std::size_t i = 0; i < toy.scan.size(); ++i) toy.log_fiducial[i] = toy.scan.point(i)[0];
  toy.left_out = 10;
  const auto fit = toy.fit({.luminosity = 50});
  EXPECT_NEAR(fit.parameters[0].best, std::log(2.2), 1e-4);
  EXPECT_NEAR(*fit.signal_events, 110, 0.05);
}

TEST(Scan, SharesAPointAmongTheCornersOfItsCell) {
  const Scan scan({mean, angle});
  std::array<double, 3> sums{};
  for (const auto& [point, share] : scan.corners(std::array{0.4, 45.0})) {
    sums = {sums[0] + share, sums[1] + share * scan.point(point)[0],
            sums[2] + share * scan.point(point)[1]};
  }
  EXPECT_THAT(sums,
              ElementsAre(DoubleNear(1, 1e-12), DoubleNear(0.4, 1e-12), DoubleNear(45, 1e-12)));
  EXPECT_EQ(scan.corners(std::array{3.0, 180.0})[0].first, scan.size() - 1);
}

TEST(Profile, AFlatCurveOfASampledNetworkScattersOverTheWholeRange) {
  Profile nominal{{.name = "c", .range = {-3, 3}}, std::vector<double>(601)};
  const std::array flat{nominal};
  for (std::size_t i = 0; i < nominal.curve.size(); ++i)
    nominal.curve[i] = std::pow(nominal.value_of(i), 2);
  EXPECT_NEAR(nominal.scatter_near(0, flat).value(), 6 / std::sqrt(12), 0.01);
}

TEST(Scan, HoldsZeroExactly) {
  const Scan scan({{.name = "c", .range = {-0.3, 0.7}, .points = 21}});
  EXPECT_EQ(scan.point(6)[0], 0);
}

TEST(Fit, ABackgroundIsCountedAndDoesNotPull) {
  auto xs = sample();
  xs.resize(125, 9);
  Toy toy({mean}, xs, shifted);
  for (std::size_t i = 0; i < xs.size(); ++i) toy.events[i].log_background = log_normal(xs[i] - 9);
  for (const FitSpec& settings : {FitSpec{}, FitSpec{.background_events = 25}}) {
    const auto fit = toy.fit(settings, true);
    EXPECT_NEAR(*fit.background_events, 25, 0.01);
    EXPECT_THAT(fit.parameters[0].at_68, ElementsAre(is_interval(0.3, 0.5, 1e-3)));
  }
  EXPECT_THROW(std::ignore = toy.fit({.background_events = 125}, true), InputError);
}

// At the best mu, a background that the events lack and a nuisance parameter that they pull far
// both end at their limits.
TEST(Fit, ProfilesABackgroundAndANuisanceParameterUpToTheirLimits) {
  for (const double pull : {-30.0, -0.5, 0.0, 1.2, 30.0}) {
    for (const std::size_t background : {0, 1, 25, 3000}) {
      auto xs = sample();
      xs.resize(100 + background, 9);
      Toy toy({mean}, xs,
              [&](double x, auto point, std::size_t variant) {
                return log_normal(x - point[0]) + pull / 100 * std::array{0, -1, 1}.at(variant);
              },
              {true, 0});
      for (std::size_t i = 0; i < xs.size(); ++i) toy.events[i].log_background = i < 100 ? -60 : 30;
      const auto fit = toy.fit({}, true);
      EXPECT_NEAR(*fit.nuisance, std::clamp(pull, -nuisance_limit, nuisance_limit), 1e-3);
      EXPECT_NEAR(*fit.background_events, static_cast<double>(background), 0.01);
      EXPECT_THAT(fit.parameters[0].at_68, ElementsAre(is_interval(0.3, 0.5, 1e-4)));
    }
  }
}

TEST(Minimise, KeepsFixedParametersAndIsSilentWhereItFails) {
  const auto bowl = [](auto at) { return std::pow(at[0] - at[1], 2); };
  const BoundedParameter fixed{3}, free{0, 1, -5, 5};
  EXPECT_THAT(minimise(bowl, std::array{fixed, free}), ElementsAre(3, DoubleNear(3, 1e-3)));
  EXPECT_THAT(minimise(bowl, std::array{fixed, fixed}), ElementsAre(3, 3));
  testing::internal::CaptureStderr();
  minimise([](auto) { return 1.0; }, std::array{free, free});
  minimise([](auto) { return std::nan(""); }, std::array{free});
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
}

TEST(Fit, AnEventThatDominatesIsNamed) {
  auto xs = sample();
  xs[17] = 40;
  EXPECT_EQ(Toy({mean}, xs, shifted).fit().dominant, 17);
}

/// x is normal about mu. The reco-level curve is off by 0.1, and claims half the variance.
class Miscalibrated : public testing::Test {
 protected:
  Miscalibrated() {
    Random random(3);
    for (int i = 0; i < 8000; ++i) {
      const double truth = i % 3 - 1, x = truth + random.normal();
      std::vector<float> reco;
      std::vector<double> parton;
      for (const double mu : scan.values()) {
        reco.push_back(static_cast<float>(2 * log_normal(x + 0.1 - mu)));
        parton.push_back(log_normal(x - mu));
      }
      pool.add(reco, parton, {&truth, 1}, 1);
    }
  }

  Scan scan{{{.name = "mu", .range = {-2, 2}, .points = 21}}};
  EventPool pool{scan};
};

TEST_F(Miscalibrated, PseudoExperimentsFindBiasCoverageAndWrongSigns) {
  const double truth = 0.2;
  const auto ensemble =
      run_pseudo_experiments(pool, scan.nearest({&truth, 1}), 25, 3000, Random(1))[0];
  EXPECT_NEAR(ensemble.shift.value, 0.1, 1e-3);
  EXPECT_NEAR(ensemble.bias.value, 0.1, 3 * ensemble.bias.error);
  EXPECT_NEAR(ensemble.bias.error, 1 / std::sqrt(ensemble.pool_events), 2e-3);
  EXPECT_NEAR(ensemble.parton_width, 0.4, 1e-3);
  EXPECT_NEAR(ensemble.reco_width, 0.4 / std::numbers::sqrt2, 1e-3);
  // Φ(0.707 − 0.5) − Φ(−0.707 − 0.5), Φ(−1.5) and Φ(−1).
  EXPECT_NEAR(ensemble.coverage_68, 0.468, 0.04);
  EXPECT_NEAR(*ensemble.wrong_sign, 0.067, 0.025);
  EXPECT_NEAR(*ensemble.parton_wrong_sign, 0.159, 0.04);

  MeasurementValidation validation{.ensembles = {ensemble}, .integration = {.errors = {0.02}}};
  judge(validation);
  EXPECT_FALSE(validation.verdict.passed);
  EXPECT_EQ(validation.ensembles[0].outcome, CheckOutcome::failed);
}

TEST_F(Miscalibrated, IntervalsThatAreTooShortFailWithoutAnyBias) {
  const double truth = 0;
  auto ensemble = run_pseudo_experiments(pool, scan.nearest({&truth, 1}), 800, 2000, Random(1))[0];
  add_pool_error({&ensemble, 1}, pool, scan.nearest({&truth, 1}), Random(1));
  // 2 Φ(0.707) − 1, and the errors of the pseudo-experiments and of the variance of normal scores.
  EXPECT_NEAR(ensemble.centred_coverage.value, 0.52, 0.035);
  EXPECT_NEAR(ensemble.parton_centred_coverage, 0.683, 0.035);
  EXPECT_NEAR(ensemble.centred_coverage.error,
              std::sqrt(0.25 / 2000 + 2 * 0.242 * 0.242 / ensemble.pool_events), 0.001);
  ensemble.bias.value = ensemble.shift.value = 0;
  MeasurementValidation validation{.ensembles = {ensemble}, .integration = {.errors = {0.02}}};
  judge(validation);
  ASSERT_EQ(validation.verdict.failures.size(), 1);
  EXPECT_EQ(validation.verdict.failures[0].check, "coverage");
}

TEST(PseudoExperiments, TheCoveragesErrorIsItsScatterWhereTheLikelihoodIsFlat) {
  // x is normal about mu², so that at 0 the likelihood has no curvature.
  const Scan scan({{.name = "mu", .range = {-1, 1}, .points = 11}});
  const double truth = 0;
  const std::size_t point = scan.nearest({&truth, 1});
  constexpr int pools = 80, with_errors = 8;
  double sum = 0, squares = 0, variances = 0;
  for (int seed = 0; seed < pools; ++seed) {
    Random random(seed);
    EventPool pool(scan);
    for (int i = 0; i < 300; ++i) {
      const double x = random.normal();
      std::vector<double> curve;
      for (const double mu : scan.values()) curve.push_back(log_normal(x - mu * mu));
      pool.add_parton(curve, {&truth, 1}, 1);
    }
    auto ensembles = run_pseudo_experiments(pool, point, 50, 1000, Random(seed));
    const Estimate& coverage = ensembles[0].centred_coverage;
    sum += coverage.value;
    squares += coverage.value * coverage.value;
    if (seed >= with_errors) continue;
    add_pool_error(ensembles, pool, point, Random(seed));
    variances += coverage.error * coverage.error;
  }
  const double scatter = std::sqrt(squares / pools - std::pow(sum / pools, 2));
  EXPECT_NEAR(std::sqrt(variances / with_errors), scatter, 0.3 * scatter);
}

TEST_F(Miscalibrated, PartonEventsSharpenABiasThatFewIntegralsLeaveOpen) {
  EventPool few(scan);
  for (std::size_t e = 0; e < 150; ++e) {
    const auto parton = pool.parton(e);
    few.add(parton, std::vector<double>(parton.begin(), parton.end()),
            scan.point(pool.true_points()[e]), 1);
  }
  const double truth = 0;
  const std::size_t point = scan.nearest({&truth, 1});
  MeasurementValidation validation{
      .ensembles = run_pseudo_experiments(few, point, 30, 1000, Random(1)),
      .integration = {.errors = {0.02}}};
  judge(validation);
  EXPECT_THAT(validation.verdict.summary, testing::StartsWith("No verdict"));
  EXPECT_EQ(validation.checks[0].outcome, CheckOutcome::not_enough_events);
  EXPECT_GT(validation.checks[0].events_needed, 150);

  refine_bias(validation.ensembles, pool, point);
  const Ensemble& refined = validation.ensembles[0];
  EXPECT_NEAR(refined.bias.error * std::sqrt(refined.parton_pool_events), 1, 0.2);
  EXPECT_NEAR(refined.bias.value, 0, 3 * refined.bias.error);
  judge(validation);
  EXPECT_EQ(validation.checks[0].outcome, CheckOutcome::passed);
}

TEST(MeasurementChecks, TheTransferMayMisplaceFewerEventsForLargerExperiments) {
  // Of 20 bins, the last has `excess` too much, which the others lack.
  const auto outcome = [](double excess, std::size_t events) {
    Closure closure{.cuts = std::vector<double>(19), .truth = std::vector<double>(20, 1)};
    closure.deviations.assign(19, {-excess / 19, 0.001});
    closure.deviations.push_back({excess, 0.001});
    closure.p_value = 0;
    MeasurementValidation validation{.ensembles = {{.events = events}},
                                     .integration = {.errors = {0.02}}};
    validation.transfer.observables.resize(1);
    validation.transfer.regions.emplace_back().observables.emplace_back().closure = closure;
    judge(validation);
    return validation.transfer.regions[0].observables[0].closure_outcome;
  };
  EXPECT_EQ(outcome(0.8, 100), CheckOutcome::failed);
  EXPECT_EQ(outcome(0.8, 10), CheckOutcome::failed);
  EXPECT_EQ(outcome(0.4, 100), CheckOutcome::tolerated);
  EXPECT_EQ(outcome(0.4, 400), CheckOutcome::failed);
}

TEST_F(Miscalibrated, CalibrationRestoresTheRightInterval) {
  std::vector<double> curve;
  for (const double mu : scan.values()) curve.push_back(-2 * 100 * log_normal(0.4 + 0.1 - mu));
  const auto data = profile(scan, curve)[0];
  const auto fit = calibrate(data, 100, pool, Random(1));
  EXPECT_NEAR(fit.best, 0.4, 0.04);
  EXPECT_THAT(fit.at_68, ElementsAre(is_interval(0.3, 0.5, 0.04)));
  EXPECT_THAT(fit.at_95, ElementsAre(is_interval(0.204, 0.596, 0.04)));
  EXPECT_THROW(calibrate(data, 3000, pool, Random(1)), InputError);
}

TEST(Calibration, FollowsABiasOfManyStandardDeviations) {
  // The reco-level curve is off by 1.5, which is fifteen standard deviations of a hundred events.
  const Scan scan({{.name = "mu", .range = {-3, 3}, .points = 31}});
  EventPool pool(scan);
  Random random(3);
  for (int i = 0; i < 10000; ++i) {
    const double truth = i % 5 - 2, x = truth + random.normal();
    std::vector<float> reco;
    std::vector<double> parton;
    for (const double mu : scan.values()) {
      reco.push_back(static_cast<float>(log_normal(x + 1.5 - mu)));
      parton.push_back(log_normal(x - mu));
    }
    pool.add(reco, parton, {&truth, 1}, 1);
  }
  std::vector<double> curve;
  for (const double mu : scan.values()) curve.push_back(-100 * log_normal(-0.8 + 1.5 - mu));
  const auto fit = calibrate(profile(scan, curve)[0], 100, pool, Random(1));
  EXPECT_NEAR(fit.best, -0.8, 0.04);
  EXPECT_THAT(fit.at_68, ElementsAre(is_interval(-0.9, -0.7, 0.04)));
  EXPECT_THAT(fit.at_95, ElementsAre(is_interval(-0.996, -0.604, 0.04)));
}

// x measures |mu| and y, barely, its sign. The intervals of such fits must hold the truth.
TEST(Fit, IntervalsCoverWhereTwoMinimaAreNearlyDegenerate) {
  const Scan scan({{.name = "mu", .range = {-2, 2}, .points = 21}});
  Random random(5);
  const auto event = [&](double truth) {
    const double x = truth * truth + random.normal(), y = 0.1 * truth + random.normal();
    std::vector<double> curve;
    curve.reserve(scan.size());
    for (const double mu : scan.values())
      curve.push_back(log_normal(x - mu * mu) + log_normal(y - 0.1 * mu));
    return curve;
  };
  const double truth = 1;
  EventPool pool(scan);
  for (int i = 0; i < 5000; ++i) {
    const auto curve = event(truth);
    pool.add(std::vector<float>(curve.begin(), curve.end()), curve, {&truth, 1}, 1);
  }
  const auto ensemble =
      run_pseudo_experiments(pool, scan.nearest({&truth, 1}), 25, 4000, Random(1))[0];
  EXPECT_LT(ensemble.coverage_68, 0.61);

  // Data with the expected curve, whose width is 0.2 about the truth.
  const auto data = expected_profiles(pool, pool.weights_at(scan.nearest({&truth, 1})), 25)[0];
  const auto own = widen_to_cover(data, 25, pool, Random(2)).at_68.back();
  EXPECT_NEAR(own[1] - own[0], 0.2 * std::sqrt(ensemble.level_68 / level_68), 0.015);
  EXPECT_GT(own[1] - own[0], 0.22);
}

}  // namespace
}  // namespace unsmear
