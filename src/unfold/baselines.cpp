#include "unsmear/unfold/baselines.hpp"

#include <algorithm>
#include <cmath>

#include "unsmear/learn/defaults.hpp"
#include "unsmear/spec/card_sides.hpp"
#include "unsmear/unfold/fit_whitening.hpp"
#include "unsmear/unfold/train_unfolding.hpp"
#include "unsmear/unfold/training_profile.hpp"

namespace unsmear {
namespace {

PairedSample exchanged(const PairedSample& events) {
  return {events.reco_side, events.truth_side, events.reco_rows, events.truth_rows, events.weights};
}

Coordinates folding_coordinates(const Analysis& unfolding, const PairedSample& sample) {
  for (const auto& slot : sample.reco_side.slots()) {
    if (slot.kind != Slot::Kind::collection) continue;
    throw InputError(
        "reco.{0} is a list, but an INN takes a fixed number of particles; name each, as in {0}[0]",
        slot.name);
  }
  return fit_coordinates(fold_of(unfolding), exchanged(sample));
}

/// Each of `sums` holds the offsets of four-vectors in the sampled side's row.
MassMap mass_map(const Coordinates& c, const std::vector<Indices>& sums) {
  using enum ChartStep::Kind;
  const std::size_t features = c.targets.size(), particles = c.chart.particles.size();
  MassMap map{std::vector<float>(4 * particles * (features + 1)),
              std::vector<float>(sums.size() * particles)};
  const auto row = [&](std::size_t particle, std::size_t part) {
    return std::span(&map.particles[(4 * particle + part) * (features + 1)], features + 1);
  };
  std::size_t coordinate = 0;
  for (const auto& step : c.chart.steps) {
    // The rows that the step's coordinates fill: pz comes first.
    const Indices parts = step.kind == mass ? Indices{3} : Indices{2, 0, 1};
    for (std::size_t i = 0; i < step.coordinates(); ++i, ++coordinate) {
      if (step.kind == number) continue;
      const auto own = row(step.node, parts[i]);
      std::copy_n(&c.whitening.inverse[coordinate * features], features, own.begin());
      own.back() = static_cast<float>(c.whitening.mean[coordinate]);
    }
    if (step.kind == fixed_mass)
      row(step.node, 3).back() = static_cast<float>(std::log(step.value + mass_offset));
    for (const auto other : step.others) {
      for (const std::size_t part : {0, 1}) {
        const auto own = row(step.node, part);
        std::ranges::transform(own, row(other, part), own.begin(), std::minus());
      }
    }
  }
  for (std::size_t i = 0; i < map.sums.size(); ++i) {
    map.sums[i] = static_cast<float>(
        std::ranges::count(sums[i / particles], c.chart.particles[i % particles]));
  }
  return map;
}

/// The masses of what measures the card's resonances.
MassMap reco_masses(const Analysis& analysis, const Coordinates& folding) {
  const Process process(analysis, folding.reco, folding.truth);
  std::vector<Indices> sums;
  for (const auto& name : analysis.mmd.masses) {
    const auto& node = *std::ranges::find(process.nodes, name, &Process::Node::name);
    if (!node.measured_by.empty()) sums.push_back(node.measured_by);
  }
  return mass_map(folding, sums);
}

TrainedSampler train_inn(const Analysis& analysis, const Coordinates& c, const TrainingSet& set,
                         const FoldingSet& folding, std::span<const double> weights,
                         const FitOptions& options) {
  const std::size_t features =
      std::max(c.targets.size(), folding.coordinates.targets.size()) + *analysis.network.noise;
  const auto layout = lay_out_flow(analysis.network, features, 1);
  announce_training(c, layout.parameters(), options);
  auto fit =
      fit_inn(layout, {set.points, folding.given_reco, truth_masses(analysis, c)},
              {folding.set.points, folding.given_truth, reco_masses(analysis, folding.coordinates)},
              analysis.mmd, weights, options);
  Inn inn{Flow(layout, fit.parameters), Direction::to_data, folding.coordinates, folding.outputs,
          training_profile(folding.coordinates, folding.set.conditions, set.weights)};
  return {std::move(inn), std::move(fit)};
}

TrainedSampler train_generator(const Analysis& analysis, const Coordinates& c,
                               const TrainingSet& set, std::span<const double> weights,
                               const FitOptions& options) {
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
  announce_training(c, layout.partner.back().end(), options);
  const SampledSide side{set.points, set.conditions, truth_masses(analysis, c)};
  auto fit = is_vae ? fit_vae(layout, side, weights, options)
                    : fit_gan(layout, side, analysis.mmd, weights, options);
  fit.parameters.resize(layout.generator.back().end());
  Generator generator{Mlp(layout.generator, fit.parameters), layout.noise, is_vae};
  return {std::move(generator), std::move(fit)};
}

}  // namespace

Coordinates fit_coordinates(const Analysis& analysis, const PairedSample& sample) {
  const bool is_physics = analysis.network.coordinates == CoordinateKind::physics;
  auto c =
      is_physics ? Coordinates::fit(analysis, sample) : Coordinates::cartesian(analysis, sample);
  if (!is_physics) {
    c.whitening = fit_whitening(c.unwhitened(sample), c.targets.size(), analysis.network.whitening);
  }
  // A network without noise would give the same sample again.
  if (analysis.network.method != NetworkMethod::naive_gan) {
    c.thresholds = find_thresholds(analysis, c.chart, sample);
  }
  return c;
}

MassMap truth_masses(const Analysis& analysis, const Coordinates& c) {
  if (analysis.mmd.masses.empty()) return {};
  const Process process(analysis, c.truth, c.reco);
  std::vector<Indices> sums;
  for (const auto& name : analysis.mmd.masses) {
    auto& offsets = sums.emplace_back();
    for (const auto particle :
         std::ranges::find(process.nodes, name, &Process::Node::name)->particles) {
      offsets.push_back(process.offsets[particle]);
    }
  }
  return mass_map(c, sums);
}

FoldingSet::FoldingSet(const Analysis& unfolding, const PairedSample& sample)
    : coordinates(folding_coordinates(unfolding, sample)), set(coordinates, 0) {}

void FoldingSet::add(const Coordinates& unfolding, const PairedSample& events, std::uint64_t seed) {
  set.add(coordinates, exchanged(events), seed);
  std::ranges::copy(coordinates.cartesian_points(events.reco_rows), std::back_inserter(given_reco));
  std::ranges::copy(unfolding.cartesian_points(events.truth_rows), std::back_inserter(given_truth));
}

TrainedSampler train_baseline(Analysis& analysis, const Coordinates& c, const TrainingSet& set,
                              const FoldingSet* folding, std::span<const double> weights,
                              FitOptions options) {
  const std::size_t features = c.targets.size();
  analysis.network = baseline_network(analysis.network, features);
  options.training = analysis.training = baseline_training(
      analysis.training, analysis.network.method, options.events.value(), features);
  return folding != nullptr ? train_inn(analysis, c, set, *folding, weights, options)
                            : train_generator(analysis, c, set, weights, options);
}

}  // namespace unsmear
