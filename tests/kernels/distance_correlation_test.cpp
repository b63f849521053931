#include "unsmear/kernels/distance_correlation.hpp"

#include <cmath>
#include <vector>

#include "support/scratch.hpp"
#include "unsmear/base/random.hpp"

namespace unsmear::test {
namespace {

using testing::DoubleNear;
using testing::Each;
using testing::Pointwise;
using Values = std::vector<double>;

/// dCor² by its definition, from doubly centred n × n matrices.
double by_definition(const Values& x, const Values& y, const Values& weights) {
  const std::size_t n = x.size();
  double total = 0;
  for (const double weight : weights) total += weight;
  const auto centred = [&](const Values& v) {
    const std::size_t width = v.size() / n;
    Values matrix(n * n), rows(n);
    double mean = 0;
    for (std::size_t k = 0; k < n * n; ++k) {
      for (std::size_t d = 0; d < width; ++d) {
        matrix[k] = std::hypot(matrix[k], v[k / n * width + d] - v[k % n * width + d]);
      }
      rows[k / n] += weights[k % n] / total * matrix[k];
    }
    for (std::size_t i = 0; i < n; ++i) mean += weights[i] / total * rows[i];
    for (std::size_t k = 0; k < n * n; ++k) matrix[k] += mean - rows[k / n] - rows[k % n];
    return matrix;
  };
  const auto product = [&](const Values& a, const Values& b) {
    double sum = 0;
    for (std::size_t k = 0; k < n * n; ++k) sum += weights[k / n] * weights[k % n] * a[k] * b[k];
    return sum;
  };
  const auto a = centred(x), b = centred(y);
  return product(a, b) / std::sqrt(product(a, a) * product(b, b));
}

/// Dependent but uncorrelated, with ties in both, and weights of either sign and of 0.
struct Sample {
  Sample(std::size_t events, std::size_t width) {
    Random random(events + width);
    for (std::size_t i = 0; i < events; ++i) {
      x.push_back(std::round(8 * random.normal()) / 8);
      for (std::size_t d = 0; d < width; ++d) {
        y.push_back(std::round(4 * (x[i] * x[i] + random.normal())));
      }
      weights.push_back(i % 11 == 3 ? 0 : 2 * random.uniform() - 0.2);
    }
  }
  Values x, y, weights;
};

class DistanceCorrelation : public testing::TestWithParam<std::size_t> {};

TEST_P(DistanceCorrelation, IsItsDefinition) {
  // The larger spans more than one tile.
  for (const std::size_t events : {7, 613}) {
    const auto [x, y, weights] = Sample(events, GetParam());
    EXPECT_NEAR(squared_distance_correlation(x, y, weights), by_definition(x, y, weights), 1e-12);
    EXPECT_NEAR(squared_distance_correlation(x, y), by_definition(x, y, Values(events, 1)), 1e-12);
  }
}

// A central difference at a tie is the mean of the two slopes, which is what sign(0) = 0 gives.
TEST_P(DistanceCorrelation, GradientIsThatOfItsDefinition) {
  const auto [x, y, weights] = Sample(45, GetParam());
  Values gradient(x.size()), expected(x.size());
  squared_distance_correlation(x, y, weights, gradient);
  for (std::size_t i = 0; i < x.size(); ++i) {
    for (const double step : {1e-7, -1e-7}) {
      auto moved = x;
      moved[i] += step;
      expected[i] += by_definition(moved, y, weights) / (2 * step);
    }
  }
  EXPECT_THAT(gradient, Pointwise(DoubleNear(5e-8), expected));
}

TEST_P(DistanceCorrelation, IntegerWeightsAreRepeatedRows) {
  const std::size_t width = GetParam();
  auto [x, y, weights] = Sample(60, width);
  Values many_x, many_y;
  std::vector<std::size_t> origins;
  for (std::size_t i = 0; i < x.size(); ++i) {
    weights[i] = static_cast<double>(i % 4);
    for (std::size_t copy = 0; copy < i % 4; ++copy) {
      many_x.push_back(x[i]);
      std::copy_n(&y[i * width], width, std::back_inserter(many_y));
      origins.push_back(i);
    }
  }
  Values gradient(x.size()), of_copies(many_x.size()), summed(x.size());
  EXPECT_NEAR(squared_distance_correlation(x, y, weights, gradient),
              squared_distance_correlation(many_x, many_y, {}, of_copies), 1e-13);
  for (std::size_t k = 0; k < origins.size(); ++k) summed[origins[k]] += of_copies[k];
  EXPECT_THAT(gradient, Pointwise(DoubleNear(1e-13), summed));
}

TEST_P(DistanceCorrelation, IgnoresUnitsAndOffsets) {
  auto [x, y, weights] = Sample(200, GetParam());
  const double before = squared_distance_correlation(x, y, weights);
  for (double& value : x) value += 1e12;
  for (double& value : y) value *= -1e200;
  EXPECT_NEAR(squared_distance_correlation(x, y, weights), before, 1e-12);
}

INSTANTIATE_TEST_SUITE_P(Columns, DistanceCorrelation, testing::Values(1, 2, 3));

// Székely, Rizzo and Bakirov 2007, theorem 7.
TEST(DistanceCorrelationOfNormals, ReachesItsClosedForm) {
  constexpr double rho = 0.6;
  Random random(1);
  Values x(200'000), y(x.size());
  for (std::size_t i = 0; i < x.size(); ++i) {
    x[i] = random.normal();
    y[i] = rho * x[i] + 0.8 * random.normal();
  }
  const double exact = (rho * std::asin(rho) + std::sqrt(1 - rho * rho) - rho * std::asin(rho / 2) -
                        std::sqrt(4 - rho * rho) + 1) /
                       (1 + std::numbers::pi / 3 - std::sqrt(3));
  EXPECT_NEAR(squared_distance_correlation(x, y), exact, 0.005);
  EXPECT_NEAR(squared_distance_correlation(x, x), 1, 1e-10);
}

TEST(DistanceCorrelationOfOddSamples, IsZeroForConstantsAndRefusesWhatHasNoMeaning) {
  const Values varied{1, 2, 4}, constant{0.1, 0.1, 0.1};
  Values gradient(3, 7);
  EXPECT_EQ(squared_distance_correlation({}, {}), 0);
  EXPECT_EQ(squared_distance_correlation(Values{1}, Values{2}), 0);
  EXPECT_EQ(squared_distance_correlation(constant, varied, {}, gradient), 0);
  EXPECT_EQ(squared_distance_correlation(varied, constant, {}, gradient), 0);
  EXPECT_EQ(squared_distance_correlation(varied, Values{3, 3, 9}, Values{1, 2, 0}, gradient), 0);
  EXPECT_THAT(gradient, Each(0.0));
  EXPECT_TRUE(std::isnan(squared_distance_correlation(varied, Values{1, NAN, 2})));
  EXPECT_THAT([&] { return squared_distance_correlation(varied, varied, Values{1, -2, 1}); },
              refuses("positive sum"));
}

}  // namespace
}  // namespace unsmear::test
