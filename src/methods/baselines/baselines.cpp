#include "unsmear/baselines/baselines.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include "unsmear/baselines/method.hpp"
#include "unsmear/dataset/event_reader.hpp"
#include "unsmear/train/defaults.hpp"
#include "unsmear/unfold/method.hpp"
#include "unsmear/unfold/train_unfolding.hpp"

namespace unsmear {
namespace {

Dataset as_folded(Dataset events) {
  events.sampled_level = Level::reco;
  return events;
}

Coordinates folding_coordinates(const Analysis& unfolding, const Dataset& sample) {
  for (const auto& slot : sample.reco.schema.slots()) {
    if (slot.kind != Slot::Kind::collection) continue;
    throw InputError(
        "reco.{0} is a list, but an INN takes a fixed number of particles; name each, as in {0}[0]",
        slot.name);
  }
  return fit_any_coordinates(unfolding.as_fold(), as_folded(sample));
}

/// Each of `sums` holds the offsets of four-vectors in the sampled row.
MassMap mass_map(const Coordinates& c, const std::vector<Indices>& sums) {
  const std::size_t features = c.targets.size(), particles = c.mapping.particles.size();
  MassMap map{std::vector<float>(4 * particles * (features + 1)),
              std::vector<float>(sums.size() * particles)};
  const auto row = [&](std::size_t particle, std::size_t part) {
    return std::span(&map.particles[(4 * particle + part) * (features + 1)], features + 1);
  };
  std::size_t coordinate = 0;
  // The next coordinates are these parts of the particle.
  const auto take = [&](std::size_t particle, const Indices& parts) {
    for (const auto part : parts) {
      const auto own = row(particle, part);
      std::copy_n(&c.whitening.inverse[coordinate * features], features, own.begin());
      own.back() = static_cast<float>(c.whitening.mean[coordinate++]);
    }
  };
  for (const auto& step : c.mapping.steps) {
    if (std::holds_alternative<maps::Number>(step)) ++coordinate;
    if (const auto* mass = std::get_if<maps::Mass>(&step)) take(mass->node, {3});
    if (const auto* momentum = std::get_if<maps::Momentum>(&step)) take(momentum->node, {2, 0, 1});
    if (const auto* fixed = std::get_if<maps::FixedMass>(&step)) {
      row(fixed->node, 3).back() = static_cast<float>(std::log(fixed->value + mass_offset));
    }
    const auto* balance = std::get_if<maps::Balance>(&step);
    if (balance == nullptr) continue;
    take(balance->node, {2});
    for (const auto other : balance->others) {
      for (const std::size_t part : {0, 1}) {
        const auto own = row(balance->node, part);
        std::ranges::transform(own, row(other, part), own.begin(), std::minus());
      }
    }
  }
  for (std::size_t i = 0; i < map.sums.size(); ++i) {
    map.sums[i] = static_cast<float>(
        std::ranges::count(sums[i / particles], c.mapping.particles[i % particles]));
  }
  return map;
}

/// Returns the masses of what measures the card's resonances.
MassMap reco_masses(const Analysis& analysis, const Coordinates& folding) {
  const Process process(analysis, folding.given, folding.sampled);
  std::vector<Indices> sums;
  for (const auto& name : read_mmd(analysis).masses) {
    const auto& node = *std::ranges::find(process.nodes, name, &Process::Node::name);
    if (!node.measured_by.empty()) sums.push_back(node.measured_by);
  }
  return mass_map(folding, sums);
}

// These two fill in the open settings of an INN, a GAN or a VAE.

NetworkSpec default_baseline_network(NetworkSpec given, std::size_t features) {
  const bool is_inn = given.method == NetworkMethod::inn;
  given.hidden = given.hidden.value_or(is_inn ? Indices{128} : Indices{128, 128, 128});
  if (is_inn) {
    given.blocks = given.blocks.value_or(16);
    given.conditioning = given.conditioning.value_or(Indices());
  }
  const std::size_t spare = given.method == NetworkMethod::gan ? 2 : 0;
  if (!given.noise && given.method != NetworkMethod::naive_gan) {
    given.noise = is_inn ? 10 : std::min<std::size_t>(features + spare, 256);
  }
  return given;
}

TrainingSpec default_baseline_training(TrainingSpec given, NetworkMethod method, double events,
                                       std::size_t features) {
  using enum OptimiserKind;
  const bool is_gan = method == NetworkMethod::gan || method == NetworkMethod::naive_gan;
  if (!given.batch_size) given.batch_size = 512;
  if (!given.steps)
    given.steps = static_cast<std::size_t>(std::clamp(events / 25, 2000.0, 20000.0));
  if (!given.learning_rate && given.optimiser == soap) given.learning_rate = is_gan ? 1e-3 : 5e-3;
  // A GAN's opponent moves, so old gradients mislead.
  if (!given.momentum && is_gan && given.optimiser != sgd && given.optimiser != rmsprop)
    given.momentum = 0.5;
  // These losses have long flat spells, which say little about the end.
  if (!given.patience) given.patience = 0;
  return flow_training(given, events, features);
}

TrainedSampler train_inn(const SamplerInput& input, const FoldingSet& folding) {
  const auto& [analysis, c, set, weights, options] = input;
  const std::size_t features =
      std::max(c.targets.size(), folding.coordinates.targets.size()) + *analysis.network.noise;
  const auto layout = lay_out_flow(analysis.network, features, 1);
  announce_training(input, layout.parameters());
  auto fit =
      fit_inn(layout, {set.points, folding.given_reco, truth_masses(analysis, c)},
              {folding.set.points, folding.given_truth, reco_masses(analysis, folding.coordinates)},
              read_mmd(analysis), weights.positive, options);
  Inn inn{Flow(layout, fit.parameters), Direction::to_data, folding.coordinates, folding.outputs,
          training_profile(folding.coordinates, folding.set.conditions, set.weights)};
  return {std::move(inn), std::move(fit)};
}

TrainedSampler train_generator(const SamplerInput& input) {
  const auto& [analysis, c, set, weights, options] = input;
  const auto& network = analysis.network;
  const bool is_vae = network.method == NetworkMethod::vae;
  const std::size_t features = c.targets.size(), conditions = c.conditions.size();
  const auto layers = [&](std::size_t inputs, std::size_t outputs, std::size_t offset) {
    auto widths = *network.hidden;
    widths.push_back(outputs);
    return lay_out_mlp(inputs, widths, network.activation, offset);
  };
  GeneratorLayout layout{.noise = network.noise.value_or(0)};
  layout.generator = layers(conditions + layout.noise, (is_vae ? 2 : 1) * features, 0);
  layout.partner =
      layers(features + (network.method == NetworkMethod::naive_gan ? 0 : conditions),
             is_vae ? encoder_outputs(layout.noise) : 1, layout.generator.back().end());
  announce_training(input, layout.partner.back().end());
  const SampledLevel level{set.points, set.conditions, truth_masses(analysis, c)};
  auto fit = is_vae ? fit_vae(layout, level, weights.positive, options)
                    : fit_gan(layout, level, read_mmd(analysis), weights.positive, options);
  fit.parameters.resize(layout.generator.back().end());
  Generator generator{Mlp(layout.generator, fit.parameters), layout.noise, is_vae};
  return {std::move(generator), std::move(fit)};
}

TrainedSampler train_mmd_flow(SamplerInput& input) {
  auto layout = prepare_flow(input);
  const auto& [analysis, c, set, weights, options] = input;
  auto fit = fit_flow_with_mmd(layout, {set.points, set.conditions, truth_masses(analysis, c)},
                               read_mmd(analysis), weights.positive, options);
  Flow flow(std::move(layout), std::move(fit.parameters), std::move(fit.spread));
  return {std::move(flow), std::move(fit)};
}

class BaselineTraining final : public SamplerTraining {
 public:
  Coordinates coordinates(const Analysis& analysis, const Dataset& sample) override {
    if (analysis.network.method == NetworkMethod::inn) folding_.emplace(analysis, sample);
    return fit_any_coordinates(analysis, sample);
  }

  void check_selection(const Analysis& analysis, const Coordinates& c, const EventReader& source,
                       const Monitor& monitor) override {
    if (!folding_) return SamplerTraining::check_selection(analysis, c, source, monitor);
    const auto fold = analysis.as_fold();
    folding_->outputs =
        EventReader(fold, EventReader::Levels::both, EventReader::Weight::required, monitor)
            .output_columns(folding_->coordinates.sampled);
    SamplerTraining::check_selection(fold, folding_->coordinates, source, monitor);
  }

  void see(const Coordinates& c, const Dataset& batch, std::uint64_t seed) override {
    if (!folding_) return;
    auto& [own, outputs, set, given_reco, given_truth] = *folding_;
    set.add(own, as_folded(batch), seed);
    std::ranges::copy(own.cartesian_points(batch.reco.values), std::back_inserter(given_reco));
    std::ranges::copy(c.cartesian_points(batch.truth.values), std::back_inserter(given_truth));
  }

  /// An INN also learns p(reco | truth), and a naive GAN p(truth), which evening would change.
  [[nodiscard]] bool may_even_weights(const Analysis& analysis) const override {
    return analysis.network.method != NetworkMethod::inn &&
           analysis.network.method != NetworkMethod::naive_gan;
  }

  [[nodiscard]] TrainedSampler train(SamplerInput& input) const override {
    auto& [analysis, c, set, weights, options] = input;
    if (analysis.network.method == NetworkMethod::flow) {
      return read_mmd(analysis).masses.empty() ? SamplerTraining::train(input)
                                               : train_mmd_flow(input);
    }
    analysis.network = default_baseline_network(analysis.network, c.targets.size());
    options.training = analysis.training = default_baseline_training(
        analysis.training, analysis.network.method, options.events.value(), c.targets.size());
    return folding_ ? train_inn(input, *folding_) : train_generator(input);
  }

 private:
  std::optional<FoldingSet> folding_;
};

std::string train_baseline(const Analysis& analysis, const TrainOptions& options,
                           const Monitor& monitor) {
  BaselineTraining training;
  return train_sampler_model(analysis, options, monitor, training);
}

}  // namespace

const Method baseline_method{train_baseline, unfold_method.for_testing, unfold_method.report,
                             unfold_method.facts};

bool is_baseline(const Analysis& analysis) {
  return analysis.network.method != NetworkMethod::flow || !read_mmd(analysis).masses.empty() ||
         analysis.network.coordinates != CoordinateKind::physics;
}

ModelParts train_any_sampler(Analysis analysis, Coordinates coordinates, const TrainingSet& set,
                             FitOptions options) {
  return train_unfolding(std::move(analysis), std::move(coordinates), set, std::move(options),
                         BaselineTraining());
}

Coordinates fit_any_coordinates(const Analysis& analysis, const Dataset& sample) {
  const bool is_physics = analysis.network.coordinates == CoordinateKind::physics;
  auto c =
      is_physics ? Coordinates::fit(analysis, sample) : Coordinates::cartesian(analysis, sample);
  if (!is_physics) {
    c.whitening = fit_whitening(c.unwhitened(sample), c.targets.size(), analysis.network.whitening);
  }
  // A network without noise would give the same sample again.
  if (analysis.network.method != NetworkMethod::naive_gan) {
    c.thresholds = find_thresholds(analysis, c.mapping, sample);
  }
  return c;
}

MassMap truth_masses(const Analysis& analysis, const Coordinates& c) {
  const auto masses = read_mmd(analysis).masses;
  if (masses.empty()) return {};
  const Process process(analysis, c.sampled, c.given);
  std::vector<Indices> sums;
  sums.reserve(masses.size());
  for (const auto& name : masses) {
    sums.push_back(process.offsets_of(std::ranges::find(process.nodes, name, &Process::Node::name) -
                                      process.nodes.begin()));
  }
  return mass_map(c, sums);
}

FoldingSet::FoldingSet(const Analysis& unfolding, const Dataset& sample)
    : coordinates(folding_coordinates(unfolding, sample)), set(coordinates, 0) {}

}  // namespace unsmear
