#include <cmath>
#include <numeric>
#include <set>

#include "support/random_flow.hpp"
#include "support/scratch.hpp"
#include "unsmear/base/setting.hpp"
#include "unsmear/nn/networks.hpp"
#include "unsmear/train/batches.hpp"
#include "unsmear/train/defaults.hpp"
#include "unsmear/train/density_ratio.hpp"
#include "unsmear/train/device.hpp"
#include "unsmear/train/fit.hpp"
#include "unsmear/train/optimiser.hpp"
#include "unsmear/train/tensor_networks.hpp"
#include "unsmear/train/trainer.hpp"

namespace unsmear::test {
namespace {

/// x is normal with the mean c and the width 1/2, and y with the mean x and the same width.
class Training : public testing::Test {
 protected:
  static constexpr std::size_t events = 8000;

  Training() {
    for (std::size_t e = 0; e < events; ++e) {
      points[2 * e] += conditions[e];
      points[2 * e + 1] += points[2 * e];
    }
    options.training = {.steps = 300,
                        .batch_size = 128,
                        .learning_rate = 5e-3,
                        .weight_decay = 0,
                        .validation_fraction = 0.2};
  }
  [[nodiscard]] Fit fit() const { return fit_flow(layout, points, conditions, weights, options); }

  /// The mean and the width of x at c = 1.
  [[nodiscard]] std::pair<double, double> posterior(const Fit& result) const {
    constexpr std::size_t count = 10000;
    auto samples = normals(2 * count, 9);
    Flow(layout, result.parameters).map(Direction::to_data, std::vector{1.0F}, count, samples);
    double mean = 0, square = 0;
    for (std::size_t i = 0; i < count; ++i) {
      mean += samples[2 * i] / count;
      square += samples[2 * i] * samples[2 * i] / count;
    }
    return {mean, std::sqrt(square - mean * mean)};
  }

  FlowLayout layout = lay_out_flow(
      {2, Coupling::affine_spline, 4, std::vector<std::size_t>{16}, std::vector<std::size_t>{}}, 2,
      1);
  std::vector<float> conditions = normals(events, 1), points = normals(2 * events, 2, 0.5);
  std::vector<double> weights = std::vector(events, 1.0);
  FitOptions options;
};

TEST_F(Training, ReachesTheEntropyOfTheTrueDensity) {
  for (const auto optimiser : {OptimiserKind::soap, OptimiserKind::adam}) {
    options.training.optimiser = optimiser;
    const auto result = fit();
    EXPECT_NEAR(result.losses.back().validation, std::log(2 * M_PI * M_E / 4), 0.07);
    EXPECT_NEAR(posterior(result).first, 1, 0.05);
    EXPECT_NEAR(posterior(result).second, 0.5, 0.04);
  }
}

TEST_F(Training, EveryOptimiserScheduleAndDropoutReachesIt) {
  const auto usual = options.training;
  const auto check = [&](const char* name) {
    EXPECT_NEAR(fit().losses.back().validation, std::log(2 * M_PI * M_E / 4), 0.1) << name;
    options.training = usual;
  };
  for (const auto optimiser : {OptimiserKind::sgd, OptimiserKind::momentum, OptimiserKind::nesterov,
                               OptimiserKind::rmsprop}) {
    options.training =
        flow_training({.optimiser = optimiser, .steps = 800, .batch_size = 128}, events, 2);
    check(spelling(optimiser).c_str());
  }
  for (const auto schedule : {Schedule::step, Schedule::exponential, Schedule::plateau}) {
    options.training.schedule = schedule;
    options.training.learning_rate = 0.01;
    check(spelling(schedule).c_str());
  }
  // Dropout costs the training loss something, and the validation little.
  options.training.dropout = 0.2;
  const auto result = fit();
  EXPECT_GT(result.losses.back().training, result.losses.back().validation + 0.03);
  EXPECT_EQ(result.parameters, fit().parameters);
  check("dropout");
}

// On the loss x² / 2, whose gradient is x, from x = 1 and with a rate of 0.1.
TEST(Optimiser, TakesTheTextbookSteps) {
  for (const auto& [kind, expected] :
       {std::pair{OptimiserKind::sgd, 0.81},
        {OptimiserKind::momentum, 0.9 - 0.1 * (0.9 + 0.9)},
        {OptimiserKind::nesterov, 0.81 - 0.1 * (0.81 + 0.9 * (0.9 + 0.81))},
        {OptimiserKind::rmsprop, 1 - 0.1 / std::sqrt(0.01)}}) {
    const auto x = view_of(std::vector{1.0F}).clone();
    Optimiser optimiser({.optimiser = kind, .weight_decay = 0}, {}, x);
    for (const int step : {1, 2}) {
      optimiser.step(x.clone(), x.new_full({}, 0.1), x.new_full({}, step), optimiser.chores(step));
    }
    EXPECT_NEAR(x.item<double>(), expected, 1e-5) << spelling(kind);
  }
}

TEST_F(Training, WeightsTiltTheDensity) {
  // exp(x − c) moves a normal's mean by its variance.
  const double unweighted = posterior(fit()).first;
  for (std::size_t e = 0; e < events; ++e) {
    weights[e] = 1e-6 * std::exp(points[2 * e] - conditions[e]);
  }
  EXPECT_NEAR(posterior(fit()).first - unweighted, 0.25, 0.05);
}

TEST_F(Training, ResumesBitForBit) {
  const auto whole = fit();
  int calls = 0;
  std::string saved;
  options.monitor.cancelled = [&] { return ++calls == 131; };
  options.save_checkpoint = [&](const TensorFile& state) { saved = state.serialise(); };
  EXPECT_THROW(std::ignore = fit(), Cancelled);

  options.resume = TensorFile::parse(saved);
  const auto resumed = fit();
  EXPECT_EQ(calls, 131 + 170);
  EXPECT_EQ(resumed.parameters, whole.parameters);
  EXPECT_EQ(resumed.losses, whole.losses);

  *options.training.batch_size *= 2;
  EXPECT_THAT([&] { return fit(); }, refuses("the --device that began it"));
}

TEST_F(Training, StopsWhenItOverfitsAndKeepsTheBest) {
  std::fill(weights.begin() + 60, weights.end(), 0);
  options.training.steps = 2000;
  const auto result = fit();
  EXPECT_EQ(result.stop, Fit::Stop::no_improvement);
  EXPECT_LT(result.losses.back().step, 2000);
  EXPECT_EQ(result.best_step, std::ranges::min(result.losses, {}, &LossPoint::validation).step);
}

TEST_F(Training, NeverReturnsNaN) {
  std::ranges::fill(points, NAN);
  EXPECT_THAT([&] { return fit(); }, refuses("diverged"));
}

TEST_F(Training, ALossThatExplodesAndStaysFiniteHasDiverged) {
  const auto exploding_at = [&](int call) {
    const auto loss = [&](const at::Tensor& parameters, const Rows&) {
      return parameters.square().mean().mul(--call < 0 ? 1e12 : 1.0);
    };
    return train({loss}, blocks_of(layout), {}, normals(layout.parameters(), 3), weights, options,
                 Keep::last);
  };
  EXPECT_THAT([&] { return exploding_at(5); }, refuses("diverged"));
  const auto late = exploding_at(250);
  EXPECT_EQ(late.stop, Fit::Stop::diverged);
  EXPECT_LT(late.best_step, 250);
}

TEST(Devices, AnAbsentOrUnknownOneIsRefused) {
  EXPECT_THAT([] { open_device("cuda:99"); }, refuses("is absent"));
  for (const auto* name : {"tpu", "cuda:", "cuda:-1", "cuda:0x", "cuda:01", "cuda:4294967296"}) {
    EXPECT_THAT([&] { open_device(name); }, refuses("is unknown"));
  }
}

TEST(Batches, DrawEachRowAsOftenAsItsWeightSays) {
  std::vector<double> weights(1000);
  for (std::size_t i = 0; i < weights.size(); ++i) weights[i] = static_cast<double>(i % 3);
  std::vector<std::size_t> rows(weights.size());
  std::iota(rows.begin(), rows.end(), 0);
  Batches batches(weights, rows, 0.1, 1);
  std::vector<int> drawn(weights.size());
  std::array<double, 3> by_weight{};
  for (int step = 0; step < 600; ++step) {
    for (const auto row : batches.batch(step, 100)) {
      ++drawn[row];
      ++by_weight.at(row % 3);
    }
  }
  EXPECT_EQ(by_weight[0], 0);
  EXPECT_NEAR(by_weight[2] / by_weight[1], 2, 0.12);
  for (const auto row : batches.validation()) EXPECT_EQ(drawn[row], 0);
}

TEST(Batches, HoldOutAllCopiesOfAnEventOrNone) {
  const std::vector<double> weights(1000, 1);
  std::vector<std::size_t> firsts(weights.size());
  for (std::size_t row = 0; row < firsts.size(); ++row) firsts[row] = row % 50;
  Batches batches(weights, firsts, 0.1, 1);
  std::set<std::size_t> held_out, trained;
  for (const auto row : batches.validation()) held_out.insert(firsts[row]);
  for (const auto row : batches.batch(0, 900)) trained.insert(firsts[row]);
  EXPECT_EQ(batches.validation().size(), 100);
  EXPECT_EQ(held_out.size(), 5);
  EXPECT_EQ(trained.size(), 45);
  for (const auto event : held_out) EXPECT_FALSE(trained.contains(event));
}

TEST(PositiveWeights, KeepTheNetDensityOrRefuse) {
  constexpr std::size_t events = 20000;
  const auto x = normals(events, 1);
  Random random(2);
  std::vector<double> weights;
  weights.reserve(x.size());
  // A share of 0.3 is negative above 0, and none below.
  for (const float value : x) weights.push_back(value > 0 && random.uniform() < 0.3 ? -1 : 1);
  const auto positive = positive_weights(x, weights, {});
  std::array<double, 2> sums{};
  for (std::size_t i = 0; i < events; ++i) sums.at(x[i] > 0 ? 1 : 0) += positive[i];
  EXPECT_GE(std::ranges::min(positive), 0);
  EXPECT_NEAR(sums[1] / sums[0], 0.4, 0.04);

  for (std::size_t i = 0; i < events; ++i) weights[i] = x[i] > 1 ? -1 : 1;
  EXPECT_THAT([&] { return positive_weights(x, weights, {}); }, refuses("negative density"));
}

TEST(PositiveWeights, TakeTheBackgroundOutOfAnSWeightedSample) {
  // The signal is normal around 3 and the background around 0. A background event's weight has the
  // mean 0, so the net density below 0 is 0.13% of the total, far less than its noise of 3%.
  constexpr std::size_t signal = 2000, events = 12000;
  for (const std::uint64_t seed : {1, 2}) {
    auto x = normals(events, seed);
    std::vector<double> weights(events);
    Random random(seed + 10);
    for (std::size_t i = 0; i < events; ++i) {
      x[i] += i < signal ? 3 : 0;
      weights[i] = i < signal ? 1 : random.uniform() < 0.2 ? 1.6 : -0.4;
    }
    const auto positive = positive_weights(x, weights, {});
    double total = 0, below = 0, above = 0;
    for (std::size_t i = 0; i < events; ++i) {
      total += positive[i];
      below += x[i] < 0 ? positive[i] : 0;
      above += x[i] > 3 ? positive[i] : 0;
    }
    EXPECT_LT(below / total, 0.03);
    EXPECT_NEAR(above / signal, 0.5, 0.04);
  }
}

}  // namespace
}  // namespace unsmear::test
