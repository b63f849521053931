#include "unsmear/unfold/train_unfolding.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "unsmear/base/parallel.hpp"
#include "unsmear/base/text.hpp"
#include "unsmear/learn/cool_down.hpp"
#include "unsmear/learn/defaults.hpp"
#include "unsmear/runtime/conditioned.hpp"
#include "unsmear/spec/card_sides.hpp"
#include "unsmear/unfold/multiplicities.hpp"
#include "unsmear/unfold/sampler_defaults.hpp"
#include "unsmear/unfold/train_dealer.hpp"
#include "unsmear/unfold/training_profile.hpp"
#include "unsmear/unfold/training_weights.hpp"

namespace unsmear {
namespace {

/// The layers of a set encoder.
constexpr std::array<std::size_t, 3> set_widths{32, 32, 12};

/// What the events were found to fix, so that the user can object.
std::string constraints_found(const Analysis& analysis, const Coordinates& c) {
  const Process process(analysis, c.truth, c.reco);
  std::vector<std::string> found;
  for (const auto& step : c.chart.steps) {
    if (step.kind == ChartStep::Kind::recoil || step.kind == ChartStep::Kind::balance) {
      found.emplace_back("total pT = 0");
    }
    if (step.kind == ChartStep::Kind::fixed_mass && step.node < process.nodes.size()) {
      found.push_back(
          formatted("mass({}) = {:.3f} GeV", process.nodes[step.node].name, step.value));
    }
  }
  for (const auto& group : c.chart.sorted) {
    std::vector<std::string> order;
    order.reserve(group.size());
    for (const auto node : group) order.push_back(formatted("pt({})", process.nodes[node].name));
    found.push_back(join(order, " > "));
  }
  return join(found);
}

/// Tells what else the events were found to hold.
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
  if (!c.sentinels.empty()) monitor.note(sentinels_note(c.view_side(), c.sentinels));
}

/// The copies of a hard event teach a fold as much as any events. To an unfolding they show nothing
/// new of the truth.
double independent_events(const Analysis& analysis, const TrainingSet& set,
                          std::span<const double> weights) {
  return analysis.task == Task::fold ? effective_events(weights)
                                     : effective_events(weights, set.first_copies);
}

std::string dealing_found(const Coordinates& c) {
  std::vector<std::string> parts;
  for (std::size_t s = 0; s < c.reco.slots().size(); ++s) {
    if (const std::size_t roles = c.dealing.roles_in(s); roles > 0) {
      parts.push_back(formatted("{} of the {}", roles, c.reco.slots()[s].name));
    }
  }
  return formatted("a classifier will tell which {} measure the truth", join(parts, " and "));
}

std::vector<SetLayout> lay_out_sets(const Coordinates& c, Activation activation,
                                    std::size_t offset) {
  std::vector<SetLayout> sets;
  for (const auto members : c.sets) {
    sets.push_back({members, lay_out_mlp(member_features, set_widths, activation, offset)});
    offset = sets.back().layers.back().end();
  }
  return sets;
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

/// The training events' views match their truths, but a file to unfold has only its likeliest.
RecoProfile profile_of_likeliest(const ModelContent& model, const TrainingSet& set) {
  constexpr std::size_t tile = 4096;
  const std::size_t events = set.weights.size(), width = model.coordinates.reco.width();
  RecoProfile profile = model.profile.blank();
  std::vector parts(round_up(events, tile) / tile, profile);
  parallel_for(parts.size(), [&](std::size_t i) {
    std::vector<std::uint8_t> flags(std::min(tile, events - i * tile));
    const Conditioned profiled(model, {&set.reco_rows[i * tile * width], flags.size() * width},
                               flags, &parts[i], {&set.weights[i * tile], flags.size()});
  });
  for (const auto& part : parts) profile.add(part);
  return profile;
}

TrainedSampler train_flow(Analysis& analysis, const Coordinates& c, const TrainingSet& set,
                          const TrainingWeights& training, FitOptions options,
                          std::vector<SetEncoder>& encoders) {
  const auto& [evened, weights] = training;
  // Copies still show more of the detector, so the defaults are for a sample between the two sizes.
  const double rows = effective_events(evened),
               independent = independent_events(analysis, set, evened);
  const double events = independent < rows ? std::sqrt(independent * rows) : rows;
  const std::size_t features = c.targets.size();
  analysis.network = sampler_network(analysis, c, events);
  analysis.training = sampler_training(analysis, c, events, options.is_batched());
  options.training = analysis.training;
  std::size_t conditions = c.conditions.size();
  for (const auto members : c.sets)
    conditions = conditions - members * member_features + set_widths.back();
  auto layout = lay_out_flow(analysis.network, features, conditions);
  const auto activation = analysis.network.activation;
  const auto sets = lay_out_sets(c, activation, layout.parameters());
  announce_training(c, layout.parameters(), options);

  if (analysis.collections.pretrain)
    options.start = pretrain(layout, activation, set, weights, options);
  auto fit =
      analysis.mmd.masses.empty()
          ? fit_flow(layout, set.points, set.conditions, weights, options, sets)
          : fit_flow_with_mmd(layout, {set.points, set.conditions, truth_masses(analysis, c)},
                              analysis.mmd, weights, options);
  if (analysis.mmd.masses.empty()) {
    cool_down_flow(fit, layout, set.points, set.conditions, weights, options, sets);
  }
  encoders = take_encoders(sets, fit.parameters);
  Flow flow(std::move(layout), std::move(fit.parameters), std::move(fit.spread));
  return {std::move(flow), std::move(fit)};
}

}  // namespace

void announce_training(const Coordinates& c, std::size_t weights, const FitOptions& options) {
  constexpr std::size_t most_weights = 100'000'000;
  if (weights > most_weights) {
    throw InputError("[network] asks for {} weights; the limit is {}", weights, most_weights);
  }
  const bool generates = c.reco.slots().front().name == no_condition;
  options.monitor.note(
      formatted("{} coordinates{}; {} weights; at most {} steps of {} events", c.targets.size(),
                generates ? "" : formatted(" given {} conditions", c.conditions.size()), weights,
                *options.training.steps, *options.training.batch_size));
}

std::vector<SetEncoder> take_encoders(std::span<const SetLayout> sets,
                                      std::vector<float>& parameters) {
  std::vector<SetEncoder> encoders;
  encoders.reserve(sets.size());
  for (const auto& set : sets) {
    const std::size_t first = set.layers.front().offset;
    auto layers = set.layers;
    for (auto& layer : layers) layer.offset -= first;
    const float* all = parameters.data();
    encoders.push_back({set.members, Mlp(layers, {all + first, all + set.layers.back().end()})});
  }
  if (!sets.empty()) parameters.resize(sets.front().layers.front().offset);
  return encoders;
}

ModelContent train_unfolding(Analysis analysis, Coordinates coordinates, const TrainingSet& set,
                             FitOptions options, const FoldingSet* folding) {
  options.training = analysis.training;
  auto training = training_weights(analysis, coordinates, set, options);
  auto& weights = training.positive;
  announce_findings(analysis, coordinates, options.monitor);
  options.first_copies = set.first_copies;

  options.bayesian = analysis.network.bayesian.value_or(false);
  // Reweighting hides the noise of negative weights, but does not take it away.
  options.events = independent_events(analysis, set, training.evened);
  if (analysis.collections.balance) {
    const double before = effective_events(weights);
    weights = balanced_weights(set.multiplicities, weights);
    *options.events *= effective_events(weights) / before;
  }
  analysis.collections.order =
      coordinates.dealing.is_active() ? MemberOrder::classifier : MemberOrder::given;
  std::optional<Mlp> dealer;
  if (coordinates.dealing.is_active()) {
    options.monitor.note(dealing_found(coordinates));
    dealer = train_dealer(coordinates, set, weights, options);
  }

  std::vector<SetEncoder> encoders;
  auto [sampler, fit] = analysis.network.method == NetworkMethod::flow
                            ? train_flow(analysis, coordinates, set, training, options, encoders)
                            : train_baseline(analysis, coordinates, set, folding, weights, options);
  if (fit.stop == Fit::Stop::no_improvement) {
    options.monitor.note(
        formatted("stopped early, as the validation loss was lowest at step {}", fit.best_step));
  } else if (fit.stop == Fit::Stop::diverged) {
    options.monitor.warn(formatted(
        "the training diverged; the model is that of step {}. Lower training.learning_rate",
        fit.best_step));
  }

  auto profile = training_profile(coordinates, set.conditions, set.weights);
  ModelContent model{std::move(analysis), std::move(coordinates), std::move(sampler), {},
                     std::move(profile),  std::move(fit.losses),  fit.best_step,      {},
                     std::move(dealer),   std::move(encoders)};
  if (model.dealer) model.profile = profile_of_likeliest(model, set);
  return model;
}

}  // namespace unsmear
