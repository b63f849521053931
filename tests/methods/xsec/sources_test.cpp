#include "unsmear/xsec/sources.hpp"

#include <gmock/gmock.h>

#include <cmath>

#include "unsmear/base/errors.hpp"
#include "unsmear/base/random.hpp"
#include "unsmear/stats/arrays.hpp"
#include "unsmear/xsec/interpretation.hpp"
#include "unsmear/xsec/predictions.hpp"

namespace unsmear {
namespace {

using testing::ElementsAre;

auto are_near(const std::vector<double>& values, double tolerance = 1e-12) {
  return testing::Pointwise(testing::DoubleNear(tolerance), values);
}

CrossSections::Source source_by(SourceRule rule, std::vector<BinValues> shifts, double scale = 1) {
  const BinValues nominal{10, 20};
  SystematicSpec spec{"source", rule, {"down", "up", "third", "fourth"}, scale};
  spec.members.resize(shifts.size());
  for (auto& shift : shifts) shift = plus(shift, nominal);
  return systematic_source(spec, nominal, shifts);
}

TEST(Sources, EachRuleGivesItsFormula) {
  const auto sides = source_by(SourceRule::up_down, {{-1, 0}, {3, 2}});
  EXPECT_THAT(sides.covariance.values, are_near({5, 3, 3, 2}));
  EXPECT_THAT(sides.up, ElementsAre(3, 2));
  EXPECT_THAT(sides.down, ElementsAre(-1, 0));
  EXPECT_THAT(source_by(SourceRule::one_sided, {{1, -2}}).covariance.values,
              are_near({1, -2, -2, 4}));

  const std::vector<BinValues> shifts{{1, 2}, {-3, 0}, {2, -1}, {4, 3}};
  EXPECT_THAT(source_by(SourceRule::hessian, shifts, 0.5).covariance.values,
              are_near({7.5, 3, 3, 3.5}));
  EXPECT_THAT(source_by(SourceRule::hessian_pairs, shifts).covariance.values,
              are_near({5, 4, 4, 5}));
  EXPECT_THAT(source_by(SourceRule::replicas, shifts).covariance.values,
              are_near({26.0 / 3, 8.0 / 3, 8.0 / 3, 10.0 / 3}));
  const auto envelope = source_by(SourceRule::envelope, shifts);
  const double mixed = 4 * 3 * 12 / std::sqrt(30 * 14);
  EXPECT_THAT(envelope.covariance.values, are_near({16, mixed, mixed, 9}));
  EXPECT_THAT(envelope.up, ElementsAre(4, 3));
  EXPECT_THAT(envelope.down, ElementsAre(-3, -1));
}

TEST(Sources, TheAttributeHoldsTheRules) {
  const CrossSectionSpec spec{
      .luminosity_uncertainty = 0.02,
      .systematics = {SystematicSpec{"pdf", SourceRule::hessian_pairs, {"1", "2"}, 0.6}}};
  const auto read = sources_from_attribute(sources_attribute(spec));
  ASSERT_EQ(read.size(), 2);
  EXPECT_EQ(weight_name(read[0].name, read[0].members[1]), "weight_luminosity_down");
  EXPECT_EQ(read[1].rule, SourceRule::hessian_pairs);
  EXPECT_EQ(read[1].scale, 0.6);
  EXPECT_THROW(sources_from_attribute(R"({"a": {"rule": "hessian_pairs", "members": ["1"]}})"),
               InputError);
  EXPECT_THROW(sources_from_attribute("{"), InputError);
}

/// x in two slices of y, and then y.
std::vector<BinnedObservable> sliced_spectra() {
  return {BinnedObservable{"xy", "x", {}, "GeV", {{"y", {0, 1, 3}, {}, {{0, 1, 4}, {0, 4}}}}},
          BinnedObservable{"y", "y", {0, 2, 3}}};
}

TEST(Binning, SlicesHaveTheirOwnEdgesAndAreas) {
  const auto spectra = sliced_spectra();
  const Binning binning(spectra);
  ASSERT_EQ(Binning::variables_of(spectra).at(2).text, "y");
  const std::vector<double> x{0, 1, 1, 4, NAN, 2}, y{0, 0.5, 1, 2, 2.5, 3};
  const auto indices = binning.bin_indices(std::vector{x, y, y});
  EXPECT_THAT(indices, ElementsAre(1, 4, 2, 4, 3, 4, 0, 5, 0, 5, 0, 0));
  const std::vector<double> weights{1, 6, -8, 2, 3, 5};
  const auto values =
      binning.histogram(indices, std::vector<std::uint8_t>{1, 1, 1, 0, 1, 1}, weights);
  EXPECT_THAT(values, ElementsAre(7, 1, 6, -8, -1, 3));
  const auto& sliced = binning.observables()[1];
  EXPECT_THAT(sliced.densities(values), ElementsAre(1, 2, -1));
  EXPECT_EQ(sliced.range_name(3), "from 0 to 4 at 1 <= y < 3");
  const auto covariance = binning.covariance(indices, {}, weights);
  EXPECT_EQ(covariance(3, 4), 64);
  EXPECT_EQ(covariance(0, 5), 13);
  EXPECT_EQ(covariance(1, 2), 0);
}

/// Events of weight `weight` that are even in 0 < x < 4 and 0 < y < 3, as rows (x, y).
EventSample even_sample(double events, double weight, Random random) {
  auto drawn = std::make_shared<Dataset>();
  drawn->truth.schema.add("xy", Slot::Kind::numbers, 2);
  EventSample sample{"even", drawn};
  for (auto left = std::lround(events + std::sqrt(events) * random.normal()); left > 0; --left) {
    drawn->truth.values.insert(drawn->truth.values.end(),
                               {4 * random.uniform(), 3 * random.uniform()});
    sample.truth_weights.push_back(weight);
  }
  return sample;
}

TEST(Interpretation, TestsOfATruePredictionFollowTheirDegreesOfFreedom) {
  CrossSectionSpec spec{.observables = sliced_spectra()};
  spec.predictions = {PredictionSpec{"flat", {}, {{"y", {400, 400}}}},
                      PredictionSpec{"double", {}, {{"y", {800, 800}}}}};
  const Binning binning(spec.observables);
  const auto bin = [&](std::span<const double> rows) {
    std::vector<std::vector<double>> table(3);
    for (std::size_t i = 0; i < rows.size(); ++i) table[i % 2].push_back(rows[i]);
    table[2] = table[1];
    return Variables::Values{table};
  };
  constexpr int experiments = 300;
  std::map<std::string, double> means;
  for (int k = 0; k < experiments; ++k) {
    const auto data = predictions_of(spec, binning, even_sample(1200, 1, Random(k)), {}, bin)[0];
    CrossSections result{binning.observables(), 1, data.values};
    result.sources.push_back({"data", {}, data.covariance});
    result.predictions =
        predictions_of(spec, binning, even_sample(600, 2, Random(k).keyed(1)), {}, bin);
    interpret({}, result);
    for (const CrossSections* own : {&std::as_const(result), result.normalised.get()}) {
      for (const auto& test : own->comparisons) {
        means[formatted("{} {} {}", test.prediction, test.observable, test.degrees_of_freedom)] +=
            test.chi2 / static_cast<double>(test.degrees_of_freedom) / experiments;
      }
    }
  }
  EXPECT_GT(means.at("double y 2"), 100);
  means.erase("double y 2");
  EXPECT_THAT(means, testing::SizeIs(8));
  // The mean of χ² / n has an error of √(2 / 300 n), at most 0.082.
  for (const char* name :
       {"simulation fiducial 1", "simulation xy 3", "simulation xy 2", "simulation y 2",
        "simulation y 1", "flat y 2", "flat y 1", "double y 1"}) {
    EXPECT_NEAR(means.at(name), 1, 0.25) << name;
  }
}

TEST(Interpretation, ACovarianceFromFewReplicasGivesWiderPValuesOrNoTest) {
  const Binning binning(std::vector{BinnedObservable{"x", "x", {0, 1, 2, 3, 4}}});
  const auto tests_with = [&](std::size_t replicas, double widening) {
    CrossSections result{binning.observables(), 1, {40, 10, 10, 10, 10}};
    std::vector variants(replicas, result.values);
    for (Random random(1); auto& variant : variants) {
      for (double& value : variant) value += random.normal();
    }
    result.sources.push_back({"data", {}, covariance_of(variants), variants});
    for (double& value : result.sources[0].covariance.values) value *= widening;
    result.predictions.push_back({"given", {NAN, 12, 8, 12, 8}, {5, 5}});
    for (std::size_t i = 0; i < 5; ++i) result.predictions[0].covariance(i, i) = 0.01;
    interpret({}, result);
    return result.comparisons;
  };
  EXPECT_THAT(tests_with(7, 1), testing::IsEmpty());
  const auto sampled = tests_with(12, 1).at(0), propagated = tests_with(12, 1.001).at(0);
  // With four degrees of freedom, p = (1 + χ² / 2) exp(−χ² / 2).
  const double half = propagated.chi2 / 2;
  EXPECT_NEAR(propagated.p_value, (1 + half) * std::exp(-half), 1e-12);
  EXPECT_NEAR(sampled.chi2, propagated.chi2, 0.002 * sampled.chi2);
  EXPECT_GT(sampled.p_value, 5 * propagated.p_value);
}

TEST(Interpretation, NormalisingRemovesRatesAndGivesTheMultinomialCovariance) {
  const Binning binning(std::vector{BinnedObservable{"x", "x", {0, 1, 2}}});
  CrossSections result{binning.observables(), 1, {120, 25, 75}};
  DenseMatrix counts(3, 3);
  counts.values = {120, 25, 75, 25, 25, 0, 75, 0, 75};
  const std::vector specs{luminosity_source(),
                          SystematicSpec{"scale", SourceRule::envelope, {"a", "b"}}};
  result.sources = systematic_sources(
      specs, result.values,
      std::vector<BinValues>{{132, 27.5, 82.5}, {108, 22.5, 67.5}, {240, 50, 150}, {120, 30, 70}});
  result.sources.push_back({"data", {}, counts});
  const auto shares = normalised(result, specs);
  EXPECT_THAT(shares.values, ElementsAre(1, 0.25, 0.75));
  EXPECT_THAT(shares.sources[0].covariance.values, are_near(std::vector(9, 0.0)));
  EXPECT_THAT(errors_of(shares.sources[1].covariance), are_near({0, 0.05, 0.05}));
  const double variance = 0.25 * 0.75 / 100;
  EXPECT_THAT(shares.sources[2].covariance.values,
              are_near({0, 0, 0, 0, variance, -variance, 0, -variance, variance}));
}

}  // namespace
}  // namespace unsmear
