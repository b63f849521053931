
#include <gmock/gmock.h>

#include "support/toy_process.hpp"
#include "unsmear/unfold/train_unfolding.hpp"

namespace unsmear::test {
namespace {

TEST(SamplerDefaults, OfAGpuTakeHalfTheStepsOnALargeSampleUnlessTheCardHasItsOwn) {
  auto card = toy_zw_card();
  card.training = {};
  const auto c = fit_coordinates(card, toy_zw(500, 1));
  const auto ratios = [&](double events) {
    const auto cpu = sampler_training(card, c, events, false),
               gpu = sampler_training(card, c, events, true);
    const auto ratio = [](auto a, auto b) {
      return static_cast<double>(a.value()) / static_cast<double>(b.value());
    };
    return std::array{ratio(gpu.batch_size, cpu.batch_size), ratio(gpu.steps, cpu.steps),
                      ratio(gpu.learning_rate, cpu.learning_rate)};
  };
  const auto near = [](const std::array<double, 3>& expected) {
    return testing::Pointwise(testing::DoubleNear(1e-3), expected);
  };
  EXPECT_THAT(ratios(270'000), near({2, 0.5, 2}));
  EXPECT_THAT(ratios(200'000), near({1, 1, 1}));
  for (const auto& own :
       {TrainingSpec{.steps = 900}, TrainingSpec{.batch_size = 1024},
        TrainingSpec{.learning_rate = 0.004}, TrainingSpec{.optimiser = OptimiserKind::adam}}) {
    card.training = own;
    EXPECT_THAT(ratios(270'000), near({1, 1, 1}));
  }
}

}  // namespace
}  // namespace unsmear::test
