#include "unsmear/unfold/train_unfolding.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "unsmear/base/text.hpp"
#include "unsmear/dataset/event_reader.hpp"
#include "unsmear/event/sample_cuts.hpp"
#include "unsmear/nn/encoders/set_encoder.hpp"
#include "unsmear/train/defaults.hpp"
#include "unsmear/train/fit.hpp"
#include "unsmear/train/named_fits.hpp"
#include "unsmear/unfold/growth.hpp"
#include "unsmear/unfold/reconstruction/train_reconstruction.hpp"
#include "unsmear/unfold/synthetic_events.hpp"

namespace unsmear {
namespace {

/// Returns what the events were found to fix, so that the user can object.
std::string constraints_found(const Analysis& analysis, const Coordinates& c) {
  const Process process(analysis, c.sampled, c.given);
  std::vector<std::string> found;
  for (const auto& step : c.mapping.steps) {
    if (std::visit([](const auto& map) { return map.balances; }, step)) {
      found.emplace_back("total pT = 0");
    }
    const auto* mass = std::get_if<maps::FixedMass>(&step);
    if (mass != nullptr && mass->node < process.nodes.size()) {
      found.push_back(
          formatted("mass({}) = {:.3f} GeV", process.nodes[mass->node].name, mass->value));
    }
  }
  for (const auto& group : c.mapping.sorted) {
    std::vector<std::string> order;
    order.reserve(group.size());
    for (const auto node : group) order.push_back(formatted("pt({})", process.nodes[node].name));
    found.push_back(join(order, " > "));
  }
  return join(found);
}

void announce_findings(const Analysis& analysis, const Coordinates& c, const Monitor& monitor) {
  if (const auto found = constraints_found(analysis, c); !found.empty()) {
    monitor.note("every sample will have " + found);
  }
  if (!c.thresholds.empty()) {
    std::vector<std::string> texts;
    texts.reserve(c.thresholds.size());
    for (const auto& threshold : c.thresholds) texts.push_back(threshold.text());
    monitor.note("samples will keep the events' signs and sharp edges: " + join(texts));
  }
  if (!c.sentinels.empty()) monitor.note(sentinels_note(c.view_schema(), c.sentinels));
}

/// Their parameters are zero, since `fit_flow` draws the starting values.
Encoders untrained_encoders(const Coordinates& c, Activation activation) {
  Encoders encoders;
  encoders.reserve(c.sets.size());
  for (const auto& set : c.sets) {
    const auto layout = lay_out_mlp(set.features(), Indices{32, 32, 12}, activation);
    encoders.push_back(std::make_shared<SetEncoder>(
        set.objects, Mlp(layout, std::vector<float>(layout.back().end()))));
  }
  return encoders;
}

/// Trains the conditioning network and its mirror image to give back the conditions, and returns
/// the former's parameters.
std::vector<float> pretrain(const FlowLayout& flow, Activation activation, const TrainingSet& set,
                            std::span<const double> weights, FitOptions options) {
  if (flow.conditioner.empty()) {
    throw InputError(
        "collections.pretrain needs a conditioning network, but network.conditioning is []");
  }
  Indices widths;
  for (const auto& layer : std::views::reverse(flow.conditioner)) widths.push_back(layer.inputs);
  auto layers = flow.conditioner;
  std::ranges::copy(lay_out_mlp(flow.learned_context(), widths, activation, layers.back().end()),
                    std::back_inserter(layers));
  options.stage = "pretraining";
  options.bayesian = false;
  options.training = classifier_training(options.events.value(), options.training.seed);
  auto parameters =
      fit_regression(layers, set.conditions, set.conditions, weights, without_checkpoints(options))
          .parameters;
  parameters.resize(flow.conditioner.back().end());
  return parameters;
}

Fit fit_and_cool(const FlowLayout& layout, const SamplerInput& input,
                 std::span<const float> conditions, const FitOptions& options,
                 const Encoders& encoders) {
  const auto& weights = input.weights.positive;
  auto fit = fit_flow(layout, input.set.points, conditions, weights, options, encoders);
  cool_down_flow(fit, layout, input.set.points, conditions, weights, options, encoders);
  return fit;
}

/// Returns whether a flow can learn the conditions. Those of particles are many, and functions of
/// each other.
bool has_few_plain_conditions(const Coordinates& c) {
  constexpr std::size_t max_conditions = 32;
  return c.conditions.size() <= max_conditions &&
         std::ranges::none_of(c.given.slots(), &Slot::has_particles);
}

/// Trains the flow of `prepare_flow`, or a larger one where that gains, and leaves the settings of
/// the one that is kept in `input` and `layout`. `card` has the settings as the user gave them.
/// `synthetic` receives the events from which that one has learned, if it has.
Fit fit_and_grow(const Analysis& card, FlowLayout& layout, SamplerInput& input, NamedFits& fits,
                 const std::string& name, const Encoders& encoders,
                 std::optional<SyntheticEvents>& synthetic) {
  const auto synthesise = [&](const FlowPlan& plan) {
    return synthetic.emplace(input.set, input.weights.positive, plan.training, fits)
        .train(plan, name, plan.training.seed);
  };
  auto [plan, fit, is_synthetic] = train_while_gaining(
      card, {input.analysis.network, input.analysis.training, layout}, fits, name,
      [&](const FlowLayout& own, const FitOptions& options) {
        return fit_and_cool(own, input, input.set.conditions, options, encoders);
      },
      {}, has_few_plain_conditions(input.coordinates) ? synthesise : SyntheticTrainer());
  if (!is_synthetic) synthetic.reset();
  input.analysis.network = std::move(plan.network);
  input.options.training = input.analysis.training = plan.training;
  layout = std::move(plan.layout);
  return std::move(fit);
}

/// The first flow is the one that the card would give alone. It settles the settings and trains the
/// encoders, and the others take the conditions that those give.
TrainedSampler train_ensemble(const Analysis& card, FlowLayout layout, SamplerInput& input,
                              Encoders encoders) {
  const std::size_t size = input.analysis.network.ensemble;
  NamedFits fits(input.options);
  std::optional<SyntheticEvents> synthetic;
  Fit first = fit_and_grow(card, layout, input, fits, "network 0", encoders, synthetic);
  // A resumed run would no longer know of a divergence, so it is told before the other flows train.
  if (std::exchange(first.stop, Fit::Stop::schedule_ended) == Fit::Stop::diverged) {
    input.options.monitor.warn(
        "the training of 'network 0' diverged; lower training.learning_rate");
  }
  std::span<const float> conditions = input.set.conditions;
  std::vector<float> encoded;
  if (!encoders.empty()) {
    encoders = take_parameters(std::move(encoders), first.parameters);
    encoded =
        encode_conditions(encoders, input.set.conditions, input.coordinates.conditions.size());
    conditions = encoded;
  }
  FlowEnsemble flows;
  flows.reserve(size);
  flows.emplace_back(layout, std::move(first.parameters));
  for (std::size_t k = 1; k < size; ++k) {
    const auto name = formatted("network {}", k);
    const auto seed = Random(input.options.training.seed).keyed(~6ULL).keyed(k).bits();
    if (synthetic) {
      const FlowPlan plan{input.analysis.network, input.analysis.training, layout};
      flows.emplace_back(layout, synthetic->train(plan, name, seed).fit.parameters);
      continue;
    }
    auto trained = fits.get(name, [&](FitOptions options) {
      options.training = input.options.training;
      options.training.seed = seed;
      return fit_and_cool(layout, input, conditions, options, {});
    });
    flows.emplace_back(layout, std::move(trained.parameters));
  }
  return {std::move(flows), std::move(first), std::move(encoders)};
}

}  // namespace

Coordinates fit_coordinates(const Analysis& analysis, const Dataset& sample) {
  Analysis padded = analysis;
  padded.collections.encoding = ObjectEncoding::padded;
  auto c = Coordinates::fit(padded, sample);
  c.is_reconstructed = choose_reconstruction(analysis, sample, c);
  if (!c.is_reconstructed && analysis.collections.encoding == ObjectEncoding::set)
    c = Coordinates::fit(analysis, sample);
  c.thresholds = find_thresholds(analysis, c.mapping, sample);
  return c;
}

void announce_training(const SamplerInput& input, std::size_t weights) {
  constexpr std::size_t max_weights = 100'000'000;
  if (weights > max_weights) {
    throw InputError("[network] asks for {} weights; the limit is {}", weights, max_weights);
  }
  const auto& c = input.coordinates;
  const auto& training = input.options.training;
  input.options.monitor.note(
      formatted("{} coordinates{}; {} weights; at most {} steps of {} events", c.targets.size(),
                c.given.width() == 0 ? "" : formatted(" given {} conditions", c.conditions.size()),
                weights, *training.steps, *training.batch_size));
}

FlowLayout prepare_flow(SamplerInput& input, const Encoders& encoders) {
  auto& [analysis, c, set, weights, options] = input;
  // Copies still show more of the detector, so the defaults are for a sample between the two sizes.
  const double rows = effective_events(weights.evened);
  const double events = weights.independent < rows ? std::sqrt(weights.independent * rows) : rows;
  analysis.network = sampler_network(analysis, c, events);
  options.training = analysis.training =
      sampler_training(analysis, c, events, options.is_batched());
  auto layout = lay_out_flow(analysis.network, c.targets.size(),
                             encoded_width(encoders, c.conditions.size()));
  announce_training(input, analysis.network.ensemble * layout.parameters());
  if (analysis.collections.pretrain) {
    options.start = pretrain(layout, analysis.network.activation, set, weights.positive, options);
  }
  return layout;
}

void SamplerTraining::check_selection(const Analysis& analysis, const Coordinates& coordinates,
                                      const EventReader& source, const Monitor& monitor) {
  const SampleCuts cuts(analysis, coordinates.sampled);
  for (const auto& cut : cuts.others()) {
    monitor.warn(
        formatted("selection.{} reads the file's columns, so samples follow it only as far as "
                  "the flow learns it; write it in the card's objects to enforce it",
                  cut.name));
  }
  if (analysis.task == Task::fold && source.cut_flow().passed() < source.cut_flow().events()) {
    monitor.warn(
        "a fold learns what selected events look like, and not how often an event is selected; it "
        "will give every truth event reco objects that pass the cuts");
  }
}

TrainedSampler SamplerTraining::train(SamplerInput& input) const {
  if (input.coordinates.is_reconstructed) {
    return {train_reconstruction(input.analysis, input.coordinates, input.set.events,
                                 input.weights.positive, input.options)};
  }
  auto encoders = untrained_encoders(input.coordinates, input.analysis.network.activation);
  const Analysis card = input.analysis;
  auto layout = prepare_flow(input, encoders);
  if (input.analysis.network.ensemble > 1)
    return train_ensemble(card, std::move(layout), input, std::move(encoders));
  NamedFits fits(input.options);
  std::optional<SyntheticEvents> synthetic;
  auto fit = fit_and_grow(card, layout, input, fits, input.options.stage, encoders, synthetic);
  encoders = take_parameters(std::move(encoders), fit.parameters);
  Flow flow(std::move(layout), std::move(fit.parameters), std::move(fit.spread));
  return {std::move(flow), std::move(fit), std::move(encoders)};
}

ModelParts train_unfolding(Analysis analysis, Coordinates coordinates, const TrainingSet& set,
                           FitOptions options, const SamplerTraining& training) {
  const Monitor monitor = options.monitor;
  options.training = analysis.training;
  auto weights =
      training_weights(analysis, coordinates, set, options, training.may_even_weights(analysis));
  announce_findings(analysis, coordinates, monitor);
  options.first_copies = set.first_copies;
  options.bayesian = analysis.network.bayesian.value_or(false);
  options.events = weights.independent;
  if (analysis.collections.balance) {
    const double before = effective_events(weights.positive);
    weights.positive = balanced_weights(set.multiplicities, weights.positive);
    *options.events *= effective_events(weights.positive) / before;
  }
  if (!coordinates.is_reconstructed) analysis.collections.order = ObjectOrder::given;

  SamplerInput input{analysis, coordinates, set, std::move(weights), std::move(options)};
  auto [sampler, fit, encoders] = training.train(input);
  if (fit.stop == Fit::Stop::no_improvement) {
    monitor.note(
        formatted("stopped early, as the validation loss was lowest at step {}", fit.best_step));
  } else if (fit.stop == Fit::Stop::diverged) {
    monitor.warn(formatted(
        "the training diverged; the model is that of step {}. Lower training.learning_rate",
        fit.best_step));
  }

  auto profile = training_profile(coordinates, set.conditions, set.weights);
  return {{std::move(analysis)}, std::move(coordinates), std::move(sampler), {},
          std::move(profile),    std::move(fit.losses),  fit.best_step,      std::nullopt,
          std::move(encoders)};
}

}  // namespace unsmear
