#include "unsmear/event/even_weights.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "unsmear/base/random.hpp"

namespace unsmear {
namespace {

/// Three uniform inputs, and weights that are a function of them and of a normal number.
struct WeightedToy {
  template <class Weight>
  explicit WeightedToy(const Weight& weight) {
    Random random(1);
    for (int e = 0; e < 20000; ++e) {
      for (int i = 0; i < 3; ++i) inputs.push_back(static_cast<float>(random.uniform()));
      noise.push_back(random.normal());
      weights.push_back(weight(&inputs[inputs.size() - 3], noise.back()));
    }
  }

  [[nodiscard]] std::vector<double> evened() const {
    auto result = evening_factors(inputs, weights);
    std::ranges::transform(result, weights, result.begin(), std::multiplies());
    return result;
  }
  /// The weighted mean of a function of the event's index.
  template <class Value>
  static double mean(const std::vector<double>& weights, const Value& value) {
    double sum = 0, total = 0;
    for (std::size_t e = 0; e < weights.size(); ++e) {
      sum += weights[e] * value(e);
      total += weights[e];
    }
    return sum / total;
  }

  std::vector<float> inputs;
  std::vector<double> noise, weights;
};

TEST(EvenWeights, EachRegionGetsItsShareOfTheEventsAndKeepsItsPosterior) {
  // The weight exp(z / 2) moves the mean of z to 1/2, whatever the inputs are.
  const WeightedToy toy(
      [](const float* x, double z) { return std::exp(z / 2 - 15 * x[0] - 6 * x[2]); });
  const auto evened = toy.evened();
  const auto in_corner = [&](std::size_t e) {
    return toy.inputs[3 * e] > 0.7 && toy.inputs[3 * e + 2] > 0.5;
  };
  EXPECT_LT(WeightedToy::mean(toy.weights, in_corner), 1e-5);
  EXPECT_NEAR(WeightedToy::mean(evened, in_corner), 0.15, 0.015);
  EXPECT_NEAR(WeightedToy::mean(evened, [&](std::size_t e) { return toy.noise[e]; }), 0.5, 0.025);
}

TEST(EvenWeights, WeightsThatIgnoreTheInputsStayAsTheyAre) {
  for (const double width : {0.5, 1.5, 3.0}) {
    const WeightedToy toy([&](const float*, double z) { return std::exp(width * z); });
    EXPECT_EQ(toy.evened(), toy.weights) << width;
  }
}

TEST(EvenWeights, ASmallLightRegionIsFoundAndAStrayHeavyEventIsNotInflated) {
  WeightedToy toy([](const float* x, double) { return x[1] > 0.98 ? 1e-6 : 1.0; });
  const auto in_tail = [&](std::size_t e) { return toy.inputs[3 * e + 1] > 0.98; };
  EXPECT_GT(WeightedToy::mean(toy.evened(), in_tail), 0.012);

  toy.inputs[1] = 0.999F;
  EXPECT_LT(WeightedToy::mean(toy.evened(), [](std::size_t e) { return e == 0; }), 1.1e-3);
}

}  // namespace
}  // namespace unsmear
