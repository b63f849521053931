#include "unsmear/unfold/growth.hpp"

#include <gmock/gmock.h>

#include <cmath>
#include <numbers>

#include "unsmear/base/random.hpp"
#include "unsmear/nn/networks.hpp"
#include "unsmear/train/defaults.hpp"
#include "unsmear/unfold/synthetic_events.hpp"

namespace unsmear::test {
namespace {

/// The truth is sin(frequency x y) with a little noise, so the frequency sets the difficulty.
class Growth : public testing::Test {
 protected:
  static constexpr std::size_t events = 8000;
  static constexpr double easy = 0, hard = 2;

  GrownFlow grow(double frequency, FitOptions options = {},
                 const std::optional<FlowPlan>& plan = {}) {
    use_threads(1);
    Random random(1);
    std::vector<float> points, conditions;
    for (std::size_t i = 0; i < events; ++i) {
      const double x = random.normal(), y = random.normal();
      conditions.insert(conditions.end(), {static_cast<float>(x), static_cast<float>(y)});
      points.push_back(static_cast<float>(frequency == easy ? x + random.normal()
                                                            : std::sin(frequency * x * y) +
                                                                  0.05 * random.normal()));
    }
    const std::vector<double> weights(events, 1);
    options.events = events;
    options.monitor.note = [&](const std::string& text) { notes.push_back(text); };
    NamedFits fits(std::move(options));
    return train_while_gaining(
        card, plan.value_or(first()), fits, "training",
        [&](const FlowLayout& layout, const FitOptions& own) {
          ++trainings;
          Fit fit = fit_flow(layout, points, conditions, weights, own);
          if (own.training.steps > first().training.steps)
            fit.losses.back().training -= overfitting;
          return fit;
        },
        limits, synthesise);
  }

  /// The plan is smaller than the default one, to keep the tests quick.
  [[nodiscard]] FlowPlan first() const {
    FlowPlan plan{flow_network(card.network, events, 1), card.training};
    plan.network.blocks = 1;
    plan.training.steps = 200;
    plan.training.batch_size = 128;
    plan.training = flow_training(plan.training, events, 1);
    if (!card.training.weight_decay) plan.training.weight_decay = 0.02;
    plan.layout = lay_out_flow(plan.network, 1, 2);
    return plan;
  }

  Analysis card;
  GrowthLimits limits{.min_events = events};
  SyntheticTrainer synthesise;
  std::vector<std::string> notes;
  double overfitting = 0;  ///< The later rounds pretend to have so much more of it.
  int trainings = 0;
};

TEST_F(Growth, AnEasyToyIsTrainedOnce) {
  EXPECT_EQ(grow(easy).plan.training.steps, first().training.steps);
  EXPECT_EQ(trainings, 1);
  EXPECT_THAT(notes, testing::IsEmpty());
}

TEST_F(Growth, AHardToyIsTrainedOnAndItsPlanGivesTheSameFlowAlone) {
  const auto grown = grow(hard);
  EXPECT_EQ(trainings, 3);
  EXPECT_THAT(notes, testing::Contains(testing::HasSubstr("the validation loss still fell")));
  EXPECT_GT(grown.plan.training.steps, first().training.steps);
  EXPECT_GT(grown.plan.network.conditioning->size(), first().network.conditioning->size());

  card.training.steps = 200;
  EXPECT_LT(grown.fit.losses.back().validation, grow(hard).fit.losses.back().validation - 0.3);
  EXPECT_EQ(trainings, 4);

  card.network = grown.plan.network;
  card.training = grown.plan.training;
  EXPECT_EQ(grow(hard, {}, grown.plan).fit.parameters, grown.fit.parameters);
}

TEST_F(Growth, KeepsWhatTheCardSets) {
  card.network = {.hidden = {{20}}, .conditioning = {{20, 4}}};
  card.training = {.learning_rate = 0.01, .weight_decay = 0.01, .patience = 20};
  const auto [network, training, layout] = grow(hard).plan;
  EXPECT_GT(training.steps, first().training.steps);
  EXPECT_EQ(network.hidden, card.network.hidden);
  EXPECT_EQ(network.conditioning, card.network.conditioning);
  EXPECT_EQ(training.learning_rate, card.training.learning_rate);
  EXPECT_EQ(training.weight_decay, card.training.weight_decay);
  EXPECT_EQ(training.patience, card.training.patience);
}

TEST_F(Growth, SparesSmallSamplesAndCostlyFlows) {
  for (const auto& own : {GrowthLimits{}, GrowthLimits{.min_events = events, .max_work = 1e8}}) {
    limits = own;
    trainings = 0;
    grow(hard);
    EXPECT_EQ(trainings, 1);
  }
}

TEST_F(Growth, KeepsAFlowOfSyntheticEventsOnlyIfItIsBetterOnRealOnes) {
  for (const double loss : {-100, 100}) {
    int calls = 0;
    synthesise = [&](const FlowPlan& plan) {
      ++calls;
      return GrownFlow{plan, {.losses = {{1, loss, loss}}}, true};
    };
    overfitting = 1;
    EXPECT_EQ(grow(hard).is_synthetic, loss < 0);
    grow(easy);
    overfitting = -1;
    grow(hard);
    EXPECT_EQ(calls, 1);
  }
}

// The truth is normal, and each condition is it plus noise of the width 0.5. The posterior then has
// the width 1 / 3. The flow takes 25 steps on the real events, from which alone it would learn
// little.
TEST(SyntheticEvents, TeachTheTruePosterior) {
  use_threads(1);
  Random random(2);
  FlowRows real;
  const std::vector<double> weights(5000, 1);
  for (std::size_t i = 0; i < weights.size(); ++i) {
    const float truth = real.points.emplace_back(random.normal());
    for (int k = 0; k < 2; ++k)
      real.conditions.push_back(truth + 0.5F * static_cast<float>(random.normal()));
  }
  FlowPlan plan{flow_network({}, 5000, 1),
                flow_training({.steps = 100, .learning_rate = 0.02}, 5000, 1)};
  plan.layout = lay_out_flow(plan.network, 1, 2);
  NamedFits fits({.events = 5000});
  const Flow flow(
      plan.layout,
      SyntheticEvents(real, weights, plan.training, fits).train(plan, "flow", 1).fit.parameters);
  const auto logs = mixture_log_densities({&flow, 1}, real.conditions, 1, real.points);
  double divergence = 0;
  for (std::size_t i = 0; i < logs.size(); ++i) {
    const double pull =
        3 * (real.points[i] - 4 * (real.conditions[2 * i] + real.conditions[2 * i + 1]) / 9.0);
    divergence +=
        (std::log(3 / std::sqrt(2 * std::numbers::pi)) - pull * pull / 2 - logs[i]) / 5000;
  }
  EXPECT_NEAR(divergence, 0, 0.02);
}

TEST_F(Growth, ResumesExactlyInEachRound) {
  const auto whole = grow(hard);
  FitOptions options;
  std::optional<TensorFile> saved;
  Progress now;
  options.save_checkpoint = [&](const TensorFile& state) { saved = state; };
  options.monitor.progress = [&](const Progress& progress) { now = progress; };
  for (const std::string stage : {"training", "training, round 2", "training, round 3"}) {
    options.monitor.cancelled = [&] { return now.stage == stage && now.done == 50; };
    EXPECT_THROW(grow(hard, options), Cancelled) << stage;
    options.resume = saved;
  }
  options.monitor.cancelled = Monitor().cancelled;
  trainings = 0;
  const auto resumed = grow(hard, options);
  EXPECT_EQ(trainings, 1);
  EXPECT_EQ(resumed.fit.parameters, whole.fit.parameters);
  EXPECT_EQ(resumed.fit.losses, whole.fit.losses);
}

}  // namespace
}  // namespace unsmear::test
