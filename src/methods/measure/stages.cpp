#include "unsmear/measure/stages.hpp"

#include <algorithm>
#include <cmath>

#include "unsmear/train/defaults.hpp"

namespace unsmear {
namespace {

std::size_t steps_for(const Stage& stage, std::size_t batch_size) {
  return static_cast<std::size_t>(
      std::clamp(stage.epochs * stage.events / static_cast<double>(batch_size), 200.0, 1e5));
}

TrainingSpec classifier_settings(const Stage& stage, const TrainingSpec& card) {
  auto training = classifier_training(stage.events, card.seed);
  training.steps = card.steps.value_or(steps_for(stage, *training.batch_size));
  return training;
}

}  // namespace

Stages::Stages(const Analysis& analysis, FitOptions options)
    : analysis_(analysis), fits_(std::move(options)) {}

template <class Network, class Layout, class Train>
Network Stages::run(const Stage& stage, const Layout& layout, const TrainingSpec& training,
                    const Train& train) {
  auto [parameters, spread, record] = fits_.get(stage.name, [&](FitOptions options) {
    options.training = training;
    options.bayesian = !stage.is_draft && analysis_.network.bayesian.value_or(true);
    options.events = stage.real_events.value_or(stage.events);
    return train(options);
  });
  if (!stage.is_draft) records_.push_back(std::move(record));
  return Network(layout, std::move(parameters), std::move(spread));
}

Flow Stages::flow(const Stage& stage, std::span<const float> points,
                  std::span<const float> conditions, std::span<const double> weights) {
  const std::size_t features = points.size() / weights.size();
  NetworkSpec network = analysis_.network;
  TrainingSpec training = analysis_.training;
  if (features <= 2) {
    // The transfer's flows run several times for every integration point. They do as well with a
    // shorter chain and half the usual width, if they take more and smaller steps.
    const auto width = 8 * static_cast<std::size_t>(
                               std::clamp(std::round(std::cbrt(stage.events) / 14), 2.0, 8.0));
    if (!network.blocks && !network.split) {
      network.split = Split::chain;
      network.blocks = 2 * features;
    }
    if (!network.hidden) network.hidden = std::vector(2, width);
    if (!network.conditioning) network.conditioning = std::vector{2 * width, 2 * width, width / 2};
    if (!training.batch_size)
      training.batch_size = *flow_training({}, stage.events, features).batch_size / 2;
    if (!training.weight_decay) training.weight_decay = std::min(3000 / stage.events, 0.5);
  }
  if (stage.has_sharp_edges) network.bins = std::min(2 * network.bins, Transform::max_bins);
  const auto layout = lay_out_flow(flow_network(network, stage.events, features), features,
                                   conditions.size() / weights.size());
  training = flow_training(training, stage.events, features);
  training.steps = analysis_.training.steps.value_or(steps_for(stage, *training.batch_size));
  return run<Flow>(stage, layout, training, [&](const FitOptions& options) {
    return fit_flow(layout, points, conditions, weights, options);
  });
}

Mlp Stages::classifier(const Stage& stage, std::span<const float> inputs,
                       std::span<const float> labels, std::span<const double> weights) {
  const auto layout = classifier_network(inputs.size() / labels.size());
  return run<Mlp>(stage, layout, classifier_settings(stage, analysis_.training),
                  [&](const FitOptions& options) {
                    return fit_classifier(layout, inputs, labels, weights, options);
                  });
}

Mlp Stages::choice(const Stage& stage, const Candidates& candidates,
                   std::span<const double> weights) {
  const auto layout = classifier_network(candidates.inputs.size() / candidates.shares.size());
  return run<Mlp>(
      stage, layout, classifier_settings(stage, analysis_.training),
      [&](const FitOptions& options) { return fit_choice(layout, candidates, weights, options); });
}

}  // namespace unsmear
