#include "unsmear/stats/covariance.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <numbers>

#include <cmath>
#include "unsmear/base/random.hpp"

namespace unsmear {
namespace {

using testing::DoubleNear;
using testing::Pointwise;

DenseMatrix square(std::size_t size, std::vector<double> values) {
  return {size, size, std::move(values)};
}

TEST(Cholesky, SolvesInvertsAndGivesTheDeterminant) {
  const auto a = square(3, {4, 2, 0, 2, 5, 1, 0, 1, 3});
  const Cholesky factor(a);
  const std::vector<double> x{1, -2, 3};
  EXPECT_THAT(factor.solve(product(a, x)), Pointwise(DoubleNear(1e-12), x));
  EXPECT_THAT(product(factor.inverse(), product(a, x)), Pointwise(DoubleNear(1e-12), x));
  EXPECT_NEAR(factor.log_determinant(), std::log(44), 1e-12);
  EXPECT_THROW(Cholesky(square(2, {1, 2, 2, 1})), std::domain_error);
}

TEST(Chi2, ProbabilitiesMatchTheTables) {
  EXPECT_NEAR(chi2_p_value(3.841459, 1), 0.05, 1e-6);
  EXPECT_NEAR(chi2_p_value(9.210340, 2), 0.01, 1e-6);
  EXPECT_NEAR(chi2_p_value(30.14353, 19), 0.05, 1e-6);
  EXPECT_NEAR(chi2_p_value(45.31475, 20), 0.001, 1e-7);
  EXPECT_EQ(chi2_p_value(1e7, 19), 0);
}

TEST(Chi2, ProbabilitiesHoldForManyDegreesOfFreedomAndAtTheEnds) {
  // For an even n, this is the chance of fewer than n / 2 Poisson events with the mean χ² / 2.
  for (const double chi2 : {3800.0, 4000.0, 4500.0}) {
    double expected = 0;
    for (int k = 0; k < 2000; ++k)
      expected += std::exp(k * std::log(chi2 / 2) - chi2 / 2 - std::lgamma(k + 1));
    EXPECT_NEAR(chi2_p_value(chi2, 4000) / expected, 1, 1e-9);
  }
  EXPECT_EQ(chi2_p_value(0, 3), 1);
  EXPECT_EQ(chi2_p_value(5, 0), 1);
  EXPECT_TRUE(std::isnan(chi2_p_value(NAN, 3)));
}

TEST(Covariance, IsTheUnbiasedEstimate) {
  const std::vector<std::vector<double>> replicas{{1, 2}, {3, 2}, {5, 8}};
  EXPECT_THAT(covariance_of(replicas).values, Pointwise(DoubleNear(1e-12), {4, 6, 6, 12}));
  EXPECT_NEAR(correlation_of(covariance_of(replicas))(0, 1), std::numbers::sqrt3 / 2, 1e-12);
}

TEST(Covariance, TheTestIsStudentsForOneBinAndChiSquaredForManyReplicas) {
  // With one degree of freedom, t follows Cauchy's distribution.
  EXPECT_NEAR(test_difference(std::vector{2.0}, square(1, {4}), 2).p_value, 0.5, 1e-6);
  const auto test = test_difference(std::vector{1.0, -1.0}, square(2, {1, 0.5, 0.5, 1}), 10'000);
  EXPECT_NEAR(test.chi2, 4, 1e-6);
  EXPECT_NEAR(test.p_value, chi2_p_value(4, 2), 1e-3);
}

TEST(Covariance, PValuesAreUniformWithFewReplicas) {
  Random random(1);
  const auto draw = [&] {
    std::vector<double> values(6, random.normal());
    for (double& value : values) value += random.normal();
    return values;
  };
  int below = 0;
  for (int trial = 0; trial < 2000; ++trial) {
    std::vector<std::vector<double>> replicas(12);
    std::ranges::generate(replicas, draw);
    below +=
        test_difference(draw(), covariance_of(replicas), replicas.size()).p_value < 0.1 ? 1 : 0;
  }
  EXPECT_NEAR(below, 200, 45);
}

}  // namespace
}  // namespace unsmear
