#include "unsmear/baselines/losses.hpp"

#include <ATen/TensorOperators.h>
#include <ATen/core/grad_mode.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/softplus.h>

#include <cmath>
#include <numbers>

#include "unsmear/baselines/mmd_loss.hpp"
#include "unsmear/train/tensor_flow.hpp"
#include "unsmear/train/trainer.hpp"

namespace unsmear {
namespace {

using at::Tensor;

/// Some of the training events. Their noise depends on their rows alone, so that a resumed training
/// repeats it, and every validation has the same.
struct Events {
  Tensor points, conditions, key;
  std::uint64_t draws = 0;

  [[nodiscard]] Tensor noise(std::int64_t width) {
    const std::int64_t events = points.size(0);
    return keyed_normals(Random(0).keyed(draws++), key, events * width).view({events, width});
  }
  [[nodiscard]] Tensor padded(std::size_t noise_width) {
    return at::cat({conditions, noise(static_cast<std::int64_t>(noise_width))}, 1);
  }
};

/// A `SampledLevel` on the device.
struct DeviceLevel {
  DeviceLevel(const SampledLevel& level, std::size_t events, const MmdSpec& mmd, at::Device device)
      : points(table(level.points, events, level.points.size() / events, device)),
        conditions(table(level.conditions, events, level.conditions.size() / events, device)),
        mass_loss(level.masses, level.points.size() / events, mmd, device) {}

  [[nodiscard]] Events take(const Rows& rows) const {
    return {points.index_select(0, rows.indices), conditions.index_select(0, rows.indices),
            rows.indices.cumsum(0).sum()};
  }

  Tensor points, conditions;
  MassLoss mass_loss;
};

/// The kernel's widths suit points of unit width in each dimension.
Tensor point_mmd(MmdKernel shape, const Tensor& samples, const Tensor& truths) {
  const double scale = std::sqrt(static_cast<double>(samples.size(1)));
  return mmd_loss({shape, {scale / 6, scale / 2, scale}}, samples, truths);
}

/// LibTorch does not promise that a Cholesky decomposition can be recorded.
Replay replay_with(const MmdSpec& mmd) {
  return mmd.conditional ? Replay::never : Replay::possible;
}

/// An MMD costs n², so the validation set is taken in batches of the training's size.
Objective batchwise(Objective objective, const FitOptions& options) {
  return {[loss = std::move(objective.loss), size = options.training.batch_size.value()](
              const Tensor& parameters, const Rows& rows) {
            auto sum = parameters.new_zeros({});
            for (std::size_t first = 0; first < rows.numbers.size(); first += size) {
              const auto part = rows.part(first, size);
              sum = sum + loss(parameters, part) * static_cast<double>(part.numbers.size()) /
                              static_cast<double>(rows.numbers.size());
            }
            return sum;
          },
          objective.replay};
}

Fit train_flow(const FlowLayout& layout, Objective objective, std::span<const double> weights,
               const FitOptions& options) {
  const auto blocks = blocks_of(layout.layers());
  auto start = starting_parameters(blocks, options);
  start_as_identity(layout, options, start);
  return train(batchwise(std::move(objective), options), blocks, {}, start, weights, options);
}

ParameterBlocks generator_blocks(const GeneratorLayout& layout) {
  auto layers = layout.generator;
  layers.insert(layers.end(), layout.partner.begin(), layout.partner.end());
  return blocks_of(layers);
}

/// Returns the generator's parameters and its partner's.
std::vector<Tensor> part(const GeneratorLayout& layout, const Tensor& parameters) {
  const auto first = static_cast<std::int64_t>(layout.generator.back().end());
  return parameters.split_with_sizes({first, parameters.size(0) - first});
}

/// Makes a network's first outputs its inputs from `first` on, and the others 0. Two units of each
/// hidden layer carry each value, as f(x) − f(−x) = x for all activations but the sigmoid.
void pass_through(const MlpLayout& layers, std::size_t first, std::size_t carried,
                  std::span<float> parameters) {
  std::fill(&parameters[layers.back().offset], parameters.data() + layers.back().end(), 0.0F);
  for (const auto& layer : std::span(layers).first(layers.size() - 1))
    carried = std::min(carried, layer.outputs / 2);
  for (const auto& layer : layers) {
    const std::size_t copies = &layer == &layers.back() ? 1 : 2;
    for (std::size_t unit = 0; unit < copies * carried; ++unit) {
      const auto row = parameters.subspan(layer.offset + unit * layer.inputs, layer.inputs);
      const std::size_t value = unit / copies;
      const float sign = unit % copies == 0 ? 1 : -1;
      std::ranges::fill(row, 0.0F);
      if (&layer == &layers.front()) {
        row[first + value] = sign;
      } else {
        row[2 * value] = sign;
        row[2 * value + 1] = -sign;
      }
    }
  }
}

Tensor run_partner(const GeneratorLayout& layout, const Tensor& parameters, const Tensor& points,
                   const Tensor& conditions) {
  const bool sees_conditions = std::cmp_greater(layout.partner.front().inputs, points.size(1));
  return run_mlp(layout.partner, parameters,
                 sees_conditions ? at::cat({points, conditions}, 1) : points);
}

}  // namespace

Fit fit_flow_with_mmd(const FlowLayout& layout, const SampledLevel& level, const MmdSpec& mmd,
                      std::span<const double> weights, const FitOptions& options) {
  const DeviceLevel data(level, weights.size(), mmd, at::Device(options.device));
  const TensorFlow sampler(layout, Direction::to_data, at::Device(options.device));
  const auto likelihood = flow_objective(layout, level.points, level.conditions, options);
  const auto objective = [&](const Tensor& parameters, const Rows& rows) {
    auto events = data.take(rows);
    const auto draw = [&] {
      return sampler(parameters, events.noise(events.points.size(1)), events.conditions).points;
    };
    const auto samples = draw();
    return likelihood.loss(parameters, rows) +
           data.mass_loss(samples, draw, events.points, events.conditions);
  };
  // The CPU's fused likelihood reads the rows from the host.
  return train_flow(layout, {objective, std::min(likelihood.replay, replay_with(mmd))}, weights,
                    options);
}

Fit fit_inn(const FlowLayout& layout, const SampledLevel& truth, const SampledLevel& reco,
            const MmdSpec& mmd, std::span<const double> weights, const FitOptions& options) {
  // The squared error is a mean over whitened coordinates, and counts this many times an MMD.
  constexpr double error_weight = 10;
  const at::Device device(options.device);
  const std::array levels{std::pair(DeviceLevel(truth, weights.size(), mmd, device),
                                    TensorFlow(layout, Direction::to_data, device)),
                          std::pair(DeviceLevel(reco, weights.size(), mmd, device),
                                    TensorFlow(layout, Direction::to_latent, device))};
  const auto objective = [&](const Tensor& parameters, const Rows& rows) {
    auto loss = parameters.new_zeros({});
    for (const auto& [level, flow] : levels) {
      auto events = level.take(rows);
      const auto map = [&] {
        return flow(parameters, events.padded(layout.features - events.conditions.size(1)),
                    parameters.new_zeros({std::ssize(rows.numbers), 1}))
            .points.tensor_split(std::array{events.points.size(1)}, 1);
      };
      const auto mapped = map();
      const auto &samples = mapped[0], &noise = mapped[1];
      loss = loss + error_weight * (samples - events.points).square().mean() +
             point_mmd(MmdKernel::breit_wigner, samples, events.points) +
             level.mass_loss(samples, [&] { return map()[0]; }, events.points, events.conditions);
      if (noise.size(1) > 0) {
        loss = loss + point_mmd(MmdKernel::gaussian, noise, events.noise(noise.size(1)));
      }
    }
    return loss;
  };
  return train_flow(layout, {objective, replay_with(mmd)}, weights, options);
}

Fit fit_gan(const GeneratorLayout& layout, const SampledLevel& level, const MmdSpec& mmd,
            std::span<const double> weights, const FitOptions& options) {
  constexpr double penalty = 0.003, nudge = 0.01;
  // The critic's parameters count this many times, so that it learns that much faster.
  constexpr float pace = 4;
  const DeviceLevel data(level, weights.size(), mmd, at::Device(options.device));
  const bool is_conditioned = (data.conditions != data.conditions[0]).any().item<bool>();
  const auto objective = [&](const Tensor& parameters, const Rows& rows) {
    auto events = data.take(rows);
    const auto &real = events.points, &conditions = events.conditions;
    auto parts = part(layout, parameters);
    parts[1] = parts[1] * pace;
    const auto draw = [&] {
      return run_mlp(layout.generator, parts[0], events.padded(layout.noise));
    };
    const auto made = draw();
    const auto masses = data.mass_loss(made, draw, real, conditions);
    if (!at::GradMode::is_enabled()) {
      // The energy score |x − truth| − |x − x'| / 2 is least for the true posterior.
      const auto score =
          (made - real).norm(2, {1}).mean() - (made - draw()).norm(2, {1}).mean() / 2;
      return masses + point_mmd(MmdKernel::breit_wigner, made, real) +
             (is_conditioned ? 1 : 0) * score;
    }
    // Each network sees the other as fixed, so one step of the sum trains both. The critic's
    // squared gradient at the events, which keeps the game from circling (Mescheder et al. 2018),
    // is estimated by a small step in a random direction.
    const auto logits =
        run_partner(layout, parts[1],
                    at::cat({real, made.detach(), real + nudge * events.noise(real.size(1))}),
                    conditions.repeat({3, 1}))
            .chunk(3);
    const auto critic = at::softplus(-logits[0]) + at::softplus(logits[1]) +
                        penalty * ((logits[2] - logits[0]) / nudge).square();
    const auto fooled = at::softplus(-run_partner(layout, parts[1].detach(), made, conditions));
    return (critic + fooled).mean() + masses;
  };
  const auto blocks = generator_blocks(layout);
  auto start = starting_parameters(blocks, options);
  for (float& value : std::span(start).subspan(layout.generator.back().end())) value /= pace;
  // The noise already has the right marginals.
  if (!is_conditioned) {
    pass_through(layout.generator, data.conditions.size(1),
                 std::min(layout.noise, layout.generator.back().outputs), start);
  }
  // Without conditions to score by, the validation loss is mostly noise.
  return train(batchwise({objective, replay_with(mmd)}, options), blocks, {}, start, weights,
               options, is_conditioned ? Keep::best : Keep::last);
}

Fit fit_vae(const GeneratorLayout& layout, const SampledLevel& level,
            std::span<const double> weights, const FitOptions& options) {
  const DeviceLevel data(level, weights.size(), {}, at::Device(options.device));
  const auto n = static_cast<std::int64_t>(layout.noise);
  const auto objective = [&](const Tensor& parameters, const Rows& rows) {
    auto events = data.take(rows);
    const auto parts = part(layout, parameters);
    const auto code =
        run_partner(layout, parts[1], events.points, events.conditions).tensor_split({n, 2 * n}, 1);
    const auto noise = events.noise(n),
               lower = code[2].view({std::ssize(rows.numbers), n, -1}).tril(-1);
    const auto latent =
        code[0] +
        code[1].exp() * (noise + (lower * noise.slice(1, 0, lower.size(2)).unsqueeze(1)).sum(2));
    const auto made =
        run_mlp(layout.generator, parts[0], at::cat({events.conditions, latent}, 1)).chunk(2, 1);
    const auto pulls = (events.points - made[0]) * (-made[1]).exp();
    // −log p(point | z) and log q(z | point) − log p(z).
    const auto misfit = (pulls.square() + std::log(2 * std::numbers::pi)) / 2 + made[1];
    const auto divergence = (latent.square() - noise.square()) / 2 - code[1];
    return (misfit.sum() + divergence.sum()) / std::ssize(rows.numbers);
  };
  const auto blocks = generator_blocks(layout);
  auto start = starting_parameters(blocks, options);
  // Both start as a narrow identity. A wide decoder would explain the points as noise, and never
  // learn to use its inputs.
  constexpr float log_width = -1.2F;
  const std::size_t features = data.points.size(1), carried = std::min(features, layout.noise);
  pass_through(layout.generator, data.conditions.size(1), carried, start);
  pass_through(layout.partner, 0, carried, start);
  std::fill_n(&start[layout.generator.back().bias_offset() + features], carried, log_width);
  std::fill_n(&start[layout.partner.back().bias_offset() + layout.noise], carried, log_width);
  return train({objective, Replay::possible}, blocks, {}, start, weights, options);
}

}  // namespace unsmear
