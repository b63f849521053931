#include "unsmear/unfold/growth.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "unsmear/base/format.hpp"

namespace unsmear {
namespace {

/// How a further training differs from the first. All but the depth are factors.
struct GrowthStage {
  std::size_t conditioning_depth;  ///< The number of hidden layers of the conditioning network.
  double conditioning_width;
  double hidden_width;
  std::size_t steps;
  double learning_rate;
  double weight_decay;
};

// The first stage has more room, and more decay against the longer training's overfitting. Where
// that gains much, the posterior is an intricate function of the conditions. Depth learns such a
// function from fewer events than width does, so the second stage trades the one for the other.
constexpr std::array growth_stages{GrowthStage{4, 4.0 / 3, 1, 4, 1, 1.5},
                                   GrowthStage{6, 2.0 / 3, 2.0 / 3, 6, 3, 0.4}};
/// Ten times the events fill a network that is both deep and wide.
constexpr GrowthStage synthetic_stage{5, 4.0 / 3, 1, 6, 1.2, 0.3};

/// A card's own steps are its budget. The stages were found for SOAP and a falling rate, and they
/// grow a conditioning network, which a generator lacks. Baselines keep their papers' settings.
bool may_grow(const Analysis& card) {
  return !card.training.steps && card.training.optimiser == OptimiserKind::soap &&
         card.training.schedule == Schedule::linear && !card.network.bayesian.value_or(false) &&
         card.task != Task::generate && card.network.coordinates == CoordinateKind::physics;
}

/// Pretrained parameters fit only the conditioning network that they were made for.
bool may_deepen(const Analysis& card) {
  return !card.network.conditioning && !card.collections.pretrain;
}

/// The kernels are fastest for multiples of 16.
std::size_t scaled_width(std::size_t width, double factor) {
  return 16 * std::max<std::size_t>(1, std::lround(static_cast<double>(width) * factor / 16));
}

FlowPlan grown_plan(const Analysis& card, FlowPlan plan, const GrowthStage& stage) {
  auto& [network, training, layout] = plan;
  if (auto& widths = network.conditioning.value(); may_deepen(card) && !widths.empty()) {
    const std::size_t outputs = widths.back();
    widths.assign(stage.conditioning_depth, scaled_width(widths[0], stage.conditioning_width));
    widths.push_back(outputs);
  }
  if (!card.network.hidden) {
    for (auto& width : network.hidden.value()) width = scaled_width(width, stage.hidden_width);
  }
  training.steps.value() *= stage.steps;
  if (!card.training.learning_rate) training.learning_rate.value() *= stage.learning_rate;
  if (!card.training.weight_decay) training.weight_decay.value() *= stage.weight_decay;
  // A long training's loss can rest for a while, and still fall when the rate does.
  if (!card.training.patience) training.patience = 0;
  layout = lay_out_flow(network, layout.features, layout.conditions);
  return plan;
}

double training_work(const FlowPlan& plan) {
  return static_cast<double>(plan.layout.parameters()) *
         static_cast<double>(plan.training.steps.value()) *
         static_cast<double>(plan.training.batch_size.value());
}

double lowest_validation(const Fit& fit) {
  return std::ranges::min(fit.losses, {}, &LossPoint::validation).validation;
}

/// Returns how far the validation loss fell in the second half of the schedule, or 0 if the flow is
/// short of events rather than of steps. That is so if it stopped early, or if it does better on
/// its training events than on others by more than that fall.
double late_gain(const GrownFlow& flow) {
  const auto& losses = flow.fit.losses;
  const auto steps = static_cast<std::int64_t>(flow.plan.training.steps.value());
  if (losses.back().step < steps) return 0;
  const auto middle = std::ranges::lower_bound(losses, steps / 2, {}, &LossPoint::step);
  const double gain = middle->validation - losses.back().validation;
  return gain > losses.back().validation - losses.back().training ? gain : 0;
}

/// A checkpoint does not hold why a finished training stopped, so no decision may rest on that.
GrownFlow train_plan(const FlowPlan& plan, NamedFits& fits, const std::string& name,
                     const FlowTrainer& train) {
  auto stop = Fit::Stop::schedule_ended;
  auto [parameters, spread, record] = fits.get(name, [&](FitOptions options) {
    options.training = plan.training;
    Fit fit = train(plan.layout, options);
    // Only the divergence of the flow that is kept concerns the user, and the caller tells of it.
    std::swap(stop, fit.stop);
    return fit;
  });
  return {
      plan,
      {std::move(parameters), std::move(spread), std::move(record.losses), record.best_step, stop}};
}

}  // namespace

GrownFlow train_while_gaining(const Analysis& card, const FlowPlan& first, NamedFits& fits,
                              const std::string& name, const FlowTrainer& train,
                              const GrowthLimits& limits, const SyntheticTrainer& synthesise) {
  GrownFlow best = train_plan(first, fits, name, train);
  if (!may_grow(card) || fits.options().events.value() < limits.min_events) return best;

  const Monitor& monitor = fits.options().monitor;
  const double min_gain = limits.min_gain * static_cast<double>(first.layout.features);
  const std::size_t stages = may_deepen(card) ? growth_stages.size() : 1;
  const auto keep_better = [&](GrownFlow next) {
    const double before = lowest_validation(best.fit), after = lowest_validation(next.fit);
    monitor.note(formatted("its validation loss is {:.3f} against {:.3f}, so {} is kept", after,
                           before, after < before ? "it" : "the earlier flow"));
    if (after < before) best = std::move(next);
    return before - after;
  };
  double gain = late_gain(best);
  std::size_t done = 0;
  for (; done < stages && gain >= min_gain; ++done) {
    const FlowPlan plan = grown_plan(card, first, growth_stages.at(done));
    if (training_work(plan) > limits.max_work) break;
    monitor.note(formatted(
        "the validation loss {} by {:.2f}, so a flow of {} weights is trained for {} steps; set "
        "training.steps to train only once",
        done == 0 ? "still fell" : "fell again", gain, plan.layout.parameters(),
        plan.training.steps.value()));
    gain = keep_better(train_plan(plan, fits, formatted("{}, round {}", name, done + 2), train));
  }

  const FlowPlan plan = grown_plan(card, first, synthetic_stage);
  const double gap = best.fit.losses.back().validation - best.fit.losses.back().training;
  if (synthesise && done > 0 && gap >= min_gain && training_work(plan) <= limits.max_work) {
    monitor.note(
        formatted("the flow does better on its training events by {:.2f}, so the detector is "
                  "learned, and gives a last flow more events",
                  gap));
    keep_better(synthesise(plan));
  }
  return best;
}

}  // namespace unsmear
