// Every kind of training on a GPU's path, against the CPU's own. That path runs on the CPU too,
// with everything but the graphs and the fused kernels. Without a GPU the rest is skipped.

#include <gmock/gmock.h>

#include <functional>
#include <numeric>

#include "support/random_flow.hpp"
#include "unsmear/baselines/losses.hpp"
#include "unsmear/nn/encoders/set_encoder.hpp"
#include "unsmear/tag/decorrelation.hpp"
#include "unsmear/train/batches.hpp"
#include "unsmear/train/device.hpp"

namespace unsmear::test {
namespace {

class GpuPath : public testing::TestWithParam<std::string> {
 protected:
  static constexpr std::size_t events = 4000, features = 5, given = 2;

  void SetUp() override {
    try {
      open_device(GetParam());
    } catch (const InputError& absent) {
      GTEST_SKIP() << absent.what();
    }
    for (std::size_t i = 0; i < points.size(); ++i) points[i] += conditions[i / features * given];
    options.training = {.steps = 60,
                        .batch_size = 128,
                        .learning_rate = 2e-3,
                        .weight_decay = 0.01,
                        .validation_fraction = 0.2};
  }

  void take_gpu_path(bool takes) {
    options.device = takes ? GetParam() : "cpu";
    options.as_on_a_gpu = takes;
  }

  /// The batches and the noise are the same, so the two trainings differ by rounding alone.
  void expect_alike(const std::function<Fit()>& fit, double tolerance = 0.01) {
    take_gpu_path(false);
    const auto expected = fit().losses;
    take_gpu_path(true);
    const auto losses = fit().losses;
    ASSERT_EQ(losses.size(), expected.size());
    for (std::size_t i = 0; i < losses.size(); ++i) {
      EXPECT_NEAR(losses[i].validation, expected[i].validation,
                  tolerance * (1 + std::abs(expected[i].validation)));
    }
    EXPECT_NE(losses.front().validation, losses.back().validation);
  }

  [[nodiscard]] Fit flow() const { return fit_flow(layout, points, conditions, weights, options); }

  static MlpLayout perceptron(std::size_t inputs, std::size_t outputs, std::size_t offset = 0) {
    return lay_out_mlp(inputs, std::array<std::size_t, 2>{16, outputs}, Activation::silu, offset);
  }

  FlowLayout layout = odd_flow(Coupling::affine_spline, features, given);
  std::vector<float> conditions = normals(events * given, 1),
                     points = normals(events * features, 2, 0.5);
  std::vector<double> weights = std::vector(events, 1.0);
  FitOptions options;
  /// The mass of two particles.
  SampledLevel level{points, conditions, {normals(8 * (features + 1), 3), {1, 1}}};
};

TEST_P(GpuPath, FlowWithEveryOptimiser) {
  using enum OptimiserKind;
  for (const auto optimiser : {soap, adam, sgd, momentum, nesterov, rmsprop}) {
    options.training.optimiser = optimiser;
    expect_alike([&] { return flow(); });
  }
}

TEST_P(GpuPath, EveryKindOfFlow) {
  for (const auto& own : {chain_flow(Activation::silu, features), with_cubic_splines(layout),
                          odd_flow(Coupling::affine, features, given, Activation::prelu),
                          mixing_flow(Split::all_in_one, Permutation::soft)}) {
    layout = own;
    expect_alike([&] { return flow(); });
  }
  options.training.dropout = 0.1;
  expect_alike([&] { return flow(); });
}

TEST_P(GpuPath, BayesianFlow) {
  options.bayesian = true;
  expect_alike([&] { return flow(); }, 0.03);
}

TEST_P(GpuPath, SetEncoder) {
  layout = odd_flow(Coupling::affine, features, 3);
  const auto network = perceptron(1, 3);
  const Encoders sets{
      std::make_shared<SetEncoder>(2, Mlp(network, std::vector<float>(network.back().end())))};
  expect_alike([&] { return fit_flow(layout, points, conditions, weights, options, sets); });
}

TEST_P(GpuPath, ResumesFromACheckpointOfEitherDevice) {
  options.training.steps = 100;
  const auto resumed = [&](bool starts_on_gpu, bool ends_on_gpu) {
    TensorFile saved;
    std::int64_t done = 0;
    options.resume.reset();
    options.save_checkpoint = [&](const TensorFile& state) { saved = state; };
    options.monitor.progress = [&](const Progress& progress) { done = progress.done; };
    options.monitor.cancelled = [&] { return done == 60 && !options.resume; };
    take_gpu_path(starts_on_gpu);
    EXPECT_THROW(std::ignore = flow(), Cancelled);
    options.resume = saved;
    take_gpu_path(ends_on_gpu);
    return flow();
  };
  for (const bool starts_on_gpu : {false, true}) {
    const double whole = resumed(starts_on_gpu, starts_on_gpu).losses.back().validation;
    EXPECT_NEAR(resumed(starts_on_gpu, !starts_on_gpu).losses.back().validation, whole, 0.01);
  }
  options.bayesian = true;
  options.resume.reset();
  options.monitor = {};
  take_gpu_path(true);
  const auto exact = flow().parameters;
  EXPECT_EQ(resumed(true, true).parameters, exact);
}

TEST_P(GpuPath, PassesOverStepsThatAreNotFinite) {
  // About every third batch has one of these. The validation set has none.
  const Batches batches(
      weights,
      [] {
        std::vector<std::size_t> all(events);
        std::iota(all.begin(), all.end(), 0);
        return all;
      }(),
      *options.training.validation_fraction, options.training.seed);
  for (std::int64_t row = 0; row < 12; ++row) {
    if (std::ranges::count(batches.validation(), row) == 0) points[row * features] = NAN;
  }
  const auto losses = [&] {
    take_gpu_path(true);
    return flow().losses;
  }();
  EXPECT_LT(losses.back().validation, losses.front().validation - 0.1);
  options.training.optimiser = OptimiserKind::adam;
  expect_alike([&] { return flow(); }, 1e-3);
  options.training.optimiser = OptimiserKind::sgd;
  options.training.learning_rate = 0.1;
  expect_alike([&] { return flow(); }, 1e-3);
  std::ranges::fill(points, NAN);
  EXPECT_THAT([&] { return flow(); },
              testing::ThrowsMessage<InputError>(testing::HasSubstr("diverged")));
}

TEST_P(GpuPath, Classifiers) {
  std::vector<float> labels(events);
  std::vector<std::size_t> offsets{0};
  for (std::size_t e = 0; e < events; ++e) {
    labels[e] = points[e * features] > points[(e ^ 1U) * features] ? 1 : 0;
    if (e % 2 == 1) offsets.push_back(e + 1);
  }
  const auto network = perceptron(given, 1), autoencoder = perceptron(given, given);
  expect_alike([&] { return fit_classifier(network, conditions, labels, weights, options); });
  expect_alike([&] {
    return fit_choice(network, {conditions, labels, offsets}, std::span(weights).first(events / 2),
                      options);
  });
  // Sets of two and of four options in turn, whose shares are then halves.
  std::erase_if(offsets, [](std::size_t offset) { return offset % 6 == 4 && offset < events; });
  for (std::size_t e = 0; e + 4 < events; ++e) labels[e] /= e % 6 < 2 ? 1 : 2;
  expect_alike([&] {
    return fit_choice(network, {conditions, labels, offsets},
                      std::span(weights).first(offsets.size() - 1), options);
  });
  expect_alike(
      [&] { return fit_regression(autoencoder, conditions, conditions, weights, options); });
}

TEST_P(GpuPath, DecorrelatedClassifiers) {
  std::vector<float> labels(events), bins(events);
  for (std::size_t e = 0; e < events; ++e) {
    labels[e] = points[e * features] > 0 ? 1 : 0;
    bins[e] = conditions[e * given] > 0 ? 1 : 0;
  }
  const auto network = perceptron(given, 1);
  const DecorrelationSet set{conditions, labels, bins, weights};
  options.start = normals(network.back().end(), 4, 0.3);
  expect_alike([&] { return fit_disco(network, set, {1}, options); }, 0.03);
  using enum AdversaryKind;
  for (const auto kind : {binned, mixture, regression}) {
    expect_alike([&] { return fit_against_adversary(network, set, kind, {1}, options); }, 0.03);
  }
}

TEST_P(GpuPath, Baselines) {
  const MmdSpec mmd{.widths = {1, 3}}, conditional{.widths = {1, 3}, .conditional = true};
  expect_alike([&] { return fit_flow_with_mmd(layout, level, mmd, weights, options); });
  expect_alike([&] { return fit_flow_with_mmd(layout, level, conditional, weights, options); });
  layout = odd_flow(Coupling::affine, features + 1, 1);
  expect_alike([&] { return fit_inn(layout, level, {conditions, points}, mmd, weights, options); });
  const auto generator = perceptron(given + 3, features),
             decoder = perceptron(given + 3, 2 * features);
  expect_alike(
      [&] {
        return fit_gan({generator, perceptron(features + given, 1, generator.back().end()), 3},
                       level, mmd, weights, options);
      },
      0.05);
  expect_alike(
      [&] {
        return fit_vae(
            {decoder, perceptron(features + given, encoder_outputs(3), decoder.back().end()), 3},
            level, weights, options);
      },
      0.05);
}

INSTANTIATE_TEST_SUITE_P(Devices, GpuPath, testing::Values("cpu", "cuda"),
                         [](const auto& test) { return test.param; });

}  // namespace
}  // namespace unsmear::test
