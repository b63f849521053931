#include "unsmear/mem/stages.hpp"

#include <algorithm>

#include "unsmear/learn/defaults.hpp"
#include "unsmear/runtime/stored.hpp"

namespace unsmear {
namespace {

const std::string prefix = "finished.", index_name = "finished";

Json store(const Flow& flow, const std::string& name, TensorFile& file) {
  return store_flow(flow, name, file);
}
Json store(const Mlp& mlp, const std::string& name, TensorFile& file) {
  return store_mlp(mlp, name, file);
}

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
    : analysis_(analysis), options_(std::move(options)) {
  if (!options_.resume) return;
  const auto& text = options_.resume->get<std::int64_t>(index_name);
  index_ = parse_json(std::string(text.begin(), text.end()));
  for (const auto& [name, tensor] : options_.resume->tensors) {
    if (name.starts_with(prefix)) finished_.tensors[name] = tensor;
  }
}

template <class Network, class Layout, class Train>
Network Stages::run(const Stage& stage, const Layout& layout, TrainingSpec training,
                    const Train& train) {
  const std::string name = prefix + stage.name;
  if (!index_.contains(stage.name)) {
    FitOptions options = options_;
    options_.resume.reset();  // The trainer's state is that of the first unfinished stage.
    options.training = training;
    options.stage = stage.name;
    options.bayesian = !stage.is_draft && analysis_.network.bayesian.value_or(true);
    options.events = stage.real_events.value_or(stage.events);
    if (options_.save_checkpoint) {
      options.save_checkpoint = [&](TensorFile state) {
        const auto text = json_text(index_);
        state.put(index_name, std::vector<std::int64_t>(text.begin(), text.end()));
        state.tensors.insert(finished_.tensors.begin(), finished_.tensors.end());
        options_.save_checkpoint(state);
      };
    }
    auto fit = train(options);
    if (fit.stop == Fit::Stop::diverged) {
      monitor().warn(
          std::format("the training of the {} diverged; lower training.learning_rate", stage.name));
    }
    index_[stage.name] = {
        {"network",
         store(Network(layout, std::move(fit.parameters), std::move(fit.spread)), name, finished_)},
        {"losses", store_losses(fit.losses)},
        {"best_step", fit.best_step}};
  }
  const Setting entry(index_[stage.name], stage.name);
  if (!stage.is_draft) {
    records_.push_back({stage.name, restore_losses(entry["losses"]),
                        static_cast<std::int64_t>(entry["best_step"].count(0, 1ULL << 62))});
  }
  if constexpr (std::is_same_v<Network, Flow>) {
    return restore_flow(entry["network"], name, finished_);
  } else {
    return restore_mlp(entry["network"], name, finished_);
  }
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
    if (!training.weight_decay) training.weight_decay = std::min(8000 / stage.events, 0.5);
  }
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

Mlp Stages::choice(const Stage& stage, const Choices& choices, std::span<const double> weights) {
  const auto layout = classifier_network(choices.inputs.size() / choices.shares.size());
  return run<Mlp>(
      stage, layout, classifier_settings(stage, analysis_.training),
      [&](const FitOptions& options) { return fit_choice(layout, choices, weights, options); });
}

}  // namespace unsmear
