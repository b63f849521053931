// The few, large operations that a GPU takes, against the CPU's many small ones.

#include <ATen/TensorOperators.h>
#include <ATen/record_function.h>
#include <gtest/gtest.h>

#include "support/random_flow.hpp"
#include "unsmear/train/defaults.hpp"
#include "unsmear/train/device.hpp"
#include "unsmear/train/fit.hpp"
#include "unsmear/train/gaussian_weights.hpp"
#include "unsmear/train/optimiser.hpp"
#include "unsmear/train/tensor_networks.hpp"

namespace unsmear::test {
namespace {

class Stacks : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    try {
      open_device(GetParam());
    } catch (const InputError& absent) {
      GTEST_SKIP() << absent.what();
    }
  }

  /// Its elements have unlike sizes, so that the eigenvectors are well apart.
  [[nodiscard]] at::Tensor gradient(std::int64_t step) const {
    return view_of(normals(layers.back().end(), step)) *
           view_of(normals(layers.back().end(), 0)).exp();
  }

  /// Square ones have gradients of full rank from the first step on, and so no arbitrary
  /// directions.
  MlpLayout layers{
      {5, 5, Activation::none, 0}, {9, 9, Activation::none, 30}, {3, 3, Activation::none, 120}};
  TrainingSpec training{.batch_size = 100, .weight_decay = 0.1};
};

TEST_P(Stacks, TakeTheSameStepsOfSoap) {
  const auto end = [&](at::Device device, bool batched) {
    const auto parameters = gradient(1000).to(device);
    Optimiser optimiser(training, blocks_of(layers), parameters, batched);
    for (std::int64_t step = 1; step <= 90; ++step) {
      // The first gradient is diagonal in its own bases, and Adam would magnify the rounding there.
      optimiser.step(gradient(step).to(device), parameters.new_full({}, step == 1 ? 0 : 0.01),
                     parameters.new_full({}, step), optimiser.chores(step));
    }
    return parameters.cpu() - gradient(1000);
  };
  const auto expected = end(at::kCPU, false);
  EXPECT_LT((end(at::Device(GetParam()), true) - expected).norm().item<double>(),
            1e-3 * expected.norm().item<double>());
}

TEST_P(Stacks, FindTheSameSpreadOfWeights) {
  const auto spread = [&](at::Device device, bool batched) {
    GaussianWeights weights(blocks_of(layers), 1000, training, device, batched);
    const auto means = gradient(1000).to(device);
    for (std::int64_t step = 1; step <= 60; ++step) {
      weights.update(gradient(step).to(device), means, means.new_full({}, step, at::kLong),
                     GaussianWeights::renews_bases(step));
    }
    weights.keep();
    // The signs of the eigenvectors are arbitrary, and the length of a draw does not depend on
    // them.
    const auto drawn = weights.draw(means, means.new_full({}, 61, at::kLong)) - means;
    return std::pair(weights.kept(), drawn.norm().item<double>());
  };
  const auto [expected, expected_length] = spread(at::kCPU, false);
  const auto [found, length] = spread(at::Device(GetParam()), true);
  EXPECT_NEAR(length / expected_length, 1, 1e-3);
  for (std::size_t i = 0; i < layers.size(); ++i) {
    const auto &a = found.layers.at(i), &b = expected.layers.at(i);
    EXPECT_TRUE(view_of(a.widths).allclose(view_of(b.widths), 1e-3));
    EXPECT_TRUE(view_of(a.left).abs().allclose(view_of(b.left).abs(), 0, 1e-3));
    EXPECT_TRUE(view_of(a.right).abs().allclose(view_of(b.right).abs(), 0, 1e-3));
  }
}

INSTANTIATE_TEST_SUITE_P(Devices, Stacks, testing::Values("cpu", "cuda"),
                         [](const auto& test) { return test.param; });

// Taken block by block and matrix by matrix, such a step is 18,775 operations.
TEST(Operations, OfADefaultStepOnTenCoordinatesAreFew) {
  static std::int64_t count = 0;
  const auto counter = at::addThreadLocalCallback(at::RecordFunctionCallback(
      [](const at::RecordFunction& call) -> std::unique_ptr<at::ObserverContext> {
        if (std::string_view(call.name()).starts_with("aten::")) ++count;
        return nullptr;
      }));
  const auto layout = lay_out_flow(flow_network({}, 270000, 10), 10, 47);
  FitOptions options{.training = flow_training({.steps = 80, .batch_size = 16}, 270000, 10),
                     .as_on_a_gpu = true};
  std::map<std::int64_t, std::int64_t> counts;
  options.monitor.progress = [&](const Progress& progress) { counts[progress.done] = count; };
  fit_flow(layout, normals(1000, 1), normals(4700, 2), std::vector(100, 1.0), options);
  at::removeCallback(counter);
  // These 40 steps hold one renewal of the bases, and two validations.
  EXPECT_LT((counts.at(80) - counts.at(40)) / 40, 1877);
  EXPECT_GT(counts.at(80) - counts.at(40), 40 * 100);
}

}  // namespace
}  // namespace unsmear::test
