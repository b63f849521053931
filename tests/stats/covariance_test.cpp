#include "unsmear/stats/covariance.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <numbers>

#include "unsmear/base/random.hpp"
#include "unsmear/stats/closure.hpp"
#include "unsmear/stats/iterative_bayes.hpp"

namespace unsmear {
namespace {

using testing::DoubleNear;
using testing::Pointwise;

DenseMatrix square(std::size_t size, std::vector<double> values) {
  DenseMatrix matrix(size, size);
  matrix.values = std::move(values);
  return matrix;
}

TEST(Cholesky, SolvesInvertsAndGivesTheDeterminant) {
  const auto a = square(3, {4, 2, 0, 2, 5, 1, 0, 1, 3});
  const Cholesky factor(a);
  const std::vector<double> x{1, -2, 3};
  EXPECT_THAT(factor.solve(product(a, x)), Pointwise(DoubleNear(1e-12), x));
  EXPECT_THAT(solve(a, product(a, x)), Pointwise(DoubleNear(1e-12), x));
  EXPECT_THAT(product(factor.inverse(), product(a, x)), Pointwise(DoubleNear(1e-12), x));
  EXPECT_NEAR(factor.log_determinant(), std::log(44), 1e-12);
  EXPECT_THROW(Cholesky(square(2, {1, 2, 2, 1})), std::domain_error);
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

const BinnedResponse response{
    square(3, {60, 20, 0, 15, 90, 25, 5, 10, 75}), {100, 200, 125}, {20, 10, 10}};

// The example of docs/xsec-method.md, worked in exact fractions.
TEST(IterativeBayes, MatchesTheWorkedExample) {
  const std::vector<double> measured{130, 120, 70};
  EXPECT_THAT(iterative_bayes(response, measured, 1),
              Pointwise(DoubleNear(1e-6), {117.946428571, 183.571428571, 92.410714286}));
  EXPECT_THAT(iterative_bayes(response, measured, 4),
              Pointwise(DoubleNear(1e-6), {140.632682068, 171.341891889, 78.896613301}));
}

TEST(IterativeBayes, TendsToTheInverseOfTheResponse) {
  // The truth (200, 100, 125), folded and divided by each bin's purity.
  const std::vector measured{130 / 0.8, 100 * 14 / 13.0, 90 / 0.9};
  EXPECT_THAT(iterative_bayes(response, measured, 2000),
              Pointwise(DoubleNear(1e-6), {200, 100, 125}));
}

}  // namespace
}  // namespace unsmear
