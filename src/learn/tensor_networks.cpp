#include "unsmear/learn/tensor_networks.hpp"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/TensorOperators.h>
#include <ATen/core/grad_mode.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/constant_pad_nd.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/linear.h>
#include <ATen/ops/rand.h>
#include <ATen/ops/silu.h>
#include <ATen/ops/softplus.h>

#include <cmath>
#include <numbers>

#include "unsmear/base/random.hpp"
#include "unsmear/kernels/cubic_spline.hpp"
#include "unsmear/learn/objective.hpp"

namespace unsmear {
namespace {

using at::Tensor;

/// Each layer's weights, and its bias with any slopes. One split costs one copy in the backward
/// pass, where a slice for each would cost a whole array of zeros each.
std::vector<Tensor> split_parameters(const MlpLayout& layers, const Tensor& parameters) {
  std::vector<std::int64_t> sizes;
  for (const auto& layer : layers) {
    sizes.push_back(static_cast<std::int64_t>(layer.inputs * layer.outputs));
    sizes.push_back(static_cast<std::int64_t>(layer.end() - layer.bias_offset()));
  }
  return parameters.split_with_sizes(sizes);
}

Tensor run_layers(const MlpLayout& layers, const Tensor* pieces, Tensor values,
                  const Dropout& dropout = {}) {
  for (const auto& layer : layers) {
    const auto outputs = static_cast<std::int64_t>(layer.outputs);
    const bool has_slopes = layer.activation == Activation::prelu;
    values = at::linear(values, pieces[0].view({outputs, values.size(1)}),
                        has_slopes ? pieces[1].narrow(0, 0, outputs) : pieces[1]);
    if (has_slopes)
      values = values.where(values > 0, values * pieces[1].narrow(0, outputs, outputs));
    if (layer.activation == Activation::relu) values = values.relu();
    if (layer.activation == Activation::silu) values = at::silu(values);
    if (layer.activation == Activation::leaky_relu)
      values = values.where(values > 0, values * leak);
    if (layer.activation == Activation::sigmoid) values = values.sigmoid();
    if (layer.activation == Activation::softplus) values = at::softplus(values);
    if (dropout.rate > 0 && &layer != &layers.back()) {
      const auto kept = at::rand(values.sizes(), dropout.generator) >= dropout.rate;
      values = values * kept.to(values.device()) / (1 - dropout.rate);
    }
    pieces += 2;
  }
  return values;
}

/// Each value's bin: its mean slope s, and the slopes d0 and d1 at its ends. The formulas of the
/// two curves are those in kernels/spline-inl.hpp and kernels/cubic_spline-inl.hpp.
struct Bin {
  Tensor s, d0, d1;
};

/// A point in a bin, in shares of the bin's width and height.
struct OnCurve {
  Tensor xi, eta;
  Tensor slope;  ///< dy/dx
};

/// `share` is η for the inverse, and otherwise ξ.
OnCurve on_rational_quadratic(const Bin& bin, bool inverse, const Tensor& share) {
  const auto& [s, d0, d1] = bin;
  const auto bend = d0 + d1 - 2 * s;
  Tensor xi = share;
  if (inverse) {
    const auto b = d0 - share * bend;
    const auto c = s * share;
    xi = 2 * c / (b + (b * b + 4 * (s - b) * c).clamp_min(1e-30).sqrt());
  }
  const auto q = xi * (1 - xi);
  const auto d = s + bend * q;
  const auto m = d1 * xi * xi + 2 * s * q + d0 * (1 - xi) * (1 - xi);
  return {xi, (s * xi * xi + d0 * q) / d, s * s * m / (d * d)};
}

OnCurve on_cubic(const Bin& bin, bool inverse, const Tensor& share) {
  const auto a = bin.d0 / bin.s, b = 3 - (2 * bin.d0 + bin.d1) / bin.s, c = 1 - a - b;
  const auto point = [&](const Tensor& xi) {
    return OnCurve{xi, xi * (a + xi * (b + xi * c)), bin.s * (a + xi * (2 * b + 3 * xi * c))};
  };
  if (!inverse) return point(share);
  // Bisection, and then a step of Newton's method, which carries the gradient.
  auto xi = share.new_zeros(share.sizes());
  for (int bit = 1; bit <= 30; ++bit) {
    const auto trial = xi + std::ldexp(1.0, -bit);
    xi = trial.where(point(trial).eta <= share, xi);
  }
  const auto near = point(xi);
  return point(xi + (share - near.eta) * bin.s / near.slope);
}

/// Values are (events, moved) and parameters (events, parameter, moved). Returns the mapped values
/// and adds to `log_slope`.
Tensor run_spline(const Transform& t, const Tensor& parameters, bool inverse, const Tensor& values,
                  Tensor& log_slope) {
  const auto bins = static_cast<std::int64_t>(t.bins);
  const auto knots = [&](std::int64_t first) {
    const auto shares = parameters.narrow(1, first, bins).softmax(1) *
                            (1 - static_cast<double>(bins) * Transform::smallest_bin) +
                        Transform::smallest_bin;
    return (at::constant_pad_nd(shares.cumsum(1), {0, 0, 1, 0}) * 2 - 1) * t.bound;
  };
  const auto xs = knots(0), ys = knots(bins);
  const auto u = at::constant_pad_nd(parameters.narrow(1, 2 * bins, bins - 1), {0, 0, 1, 1});
  auto slopes = (u + (u * u + 4).sqrt()) * ((1.0 - Transform::smallest_slope) / 2) +
                Transform::smallest_slope;
  const bool cubic = t.spline == SplineKind::cubic;
  if (cubic) {
    const auto secants = at::constant_pad_nd(ys.diff(1, 1) / xs.diff(1, 1), {0, 0, 1, 1}, 1);
    slopes = slopes.minimum(steepest_cubic_knot *
                            secants.narrow(1, 0, bins + 1).minimum(secants.narrow(1, 1, bins + 1)));
  }

  const auto inside = values.abs() < t.bound;
  const auto v = values.where(inside, 0);
  const auto bin = (v.unsqueeze(1) >= (inverse ? ys : xs).narrow(1, 1, bins - 1)).sum(1, true);
  const auto at_knot = [&](const Tensor& all, int next) {
    return all.gather(1, bin + next).squeeze(1);
  };
  const auto x0 = at_knot(xs, 0), y0 = at_knot(ys, 0);
  const auto w = at_knot(xs, 1) - x0, h = at_knot(ys, 1) - y0;
  const Bin own{h / w, at_knot(slopes, 0), at_knot(slopes, 1)};
  const auto on = (cubic ? on_cubic : on_rational_quadratic)(own, inverse,
                                                             inverse ? (v - y0) / h : (v - x0) / w);
  log_slope = log_slope + on.slope.log().where(inside, 0).sum(1);
  return (inverse ? x0 + on.xi * w : y0 + on.eta * h).where(inside, values);
}

Tensor run_transform(const Transform& t, const Tensor& parameters, bool inverse, Tensor values,
                     Tensor& log_slope) {
  Tensor log_scale;
  if (t.has_affine()) {
    log_scale = (parameters.select(1, 1) / t.clamp).tanh() * t.clamp;
    log_slope = log_slope + log_scale.sum(1);
    if (!inverse) values = (values - parameters.select(1, 0)) * log_scale.exp();
  }
  if (t.has_spline()) {
    values = run_spline(t, parameters.slice(1, t.affine_parameters()), inverse, values, log_slope);
  }
  if (t.has_affine() && inverse) values = values * (-log_scale).exp() + parameters.select(1, 0);
  return values;
}

/// A block's global affine map, whose parameters are `global`, and its rotation.
Tensor run_mixing(const CouplingBlock& block, const Tensor& global, bool inverse, Tensor values,
                  Tensor& log_slope) {
  const std::int64_t n = values.size(1);
  const bool rotates = !block.rotation.empty();
  const auto rotation =
      rotates ? view_of(block.rotation).view({n, n}).to(values.options()) : Tensor();
  if (rotates && inverse) values = values.mm(rotation);
  if (block.global) {
    const auto parts = global.split(n);
    log_slope = log_slope + parts[0].sum();
    values = inverse ? (values - parts[1]) * (-parts[0]).exp() : values * parts[0].exp() + parts[1];
  }
  return rotates && !inverse ? values.mm(rotation.t()) : values;
}

/// As `encode_sets` in the runtime.
Tensor run_sets(std::span<const SetLayout> sets, const Tensor& parameters,
                const Tensor& conditions) {
  if (sets.empty()) return conditions;
  std::vector<std::int64_t> widths{conditions.size(1)};
  for (const auto& set : sets) {
    widths.push_back(static_cast<std::int64_t>(set.members * set.layers.front().inputs));
    widths.front() -= widths.back();
  }
  auto parts = conditions.split_with_sizes(widths, 1);
  for (std::size_t i = 0; i < sets.size(); ++i) {
    const auto& [count, layers] = sets[i];
    const auto members =
        parts[i + 1].reshape({-1, static_cast<std::int64_t>(layers.front().inputs)});
    const auto own = parameters.slice(0, layers.front().offset, layers.back().end());
    parts[i + 1] = (run_mlp(layers, own, members) * (members != 0).any(1, true))
                       .view({conditions.size(0), static_cast<std::int64_t>(count), -1})
                       .sum(1);
  }
  return at::cat(parts, 1);
}

}  // namespace

Tensor view_of(std::span<const float> values) {
  return at::from_blob(const_cast<float*>(values.data()), {std::ssize(values)}, at::kFloat);
}

std::vector<float> to_vector(const Tensor& tensor) {
  const auto flat = tensor.detach().to(at::kCPU, at::kFloat).contiguous();
  return {flat.const_data_ptr<float>(), flat.const_data_ptr<float>() + flat.numel()};
}

Tensor table(std::span<const float> values, std::size_t rows, std::size_t width,
             at::Device device) {
  return view_of(values)
      .view({static_cast<std::int64_t>(rows), static_cast<std::int64_t>(width)})
      .to(device);
}

Tensor indices(std::span<const std::int64_t> rows, at::Device device) {
  return at::from_blob(const_cast<std::int64_t*>(rows.data()), {std::ssize(rows)}, at::kLong)
      .to(device);
}

at::Generator generator_for(std::span<const std::int64_t> rows) {
  Random random(0);
  for (const auto row : rows) random = random.keyed(row);
  return at::detail::createCPUGenerator(random.bits());
}

Tensor run_mlp(const MlpLayout& layers, const Tensor& parameters, const Tensor& inputs) {
  return run_layers(layers, split_parameters(layers, parameters).data(), inputs);
}

Mapped run_flow(const FlowLayout& flow, const Tensor& parameters, Direction direction,
                const Tensor& points, const Tensor& conditions, const Dropout& dropout) {
  const bool inverse = direction == Direction::to_data;
  const auto pieces = split_parameters(flow.layers(), parameters);
  const auto context =
      flow.conditioner.empty()
          ? conditions
          : at::cat({conditions, run_layers(flow.conditioner, pieces.data(), conditions, dropout)},
                    1);
  std::vector<std::size_t> first_piece{2 * flow.conditioner.size()};
  std::vector<std::int64_t> places, counts;
  for (const auto& block : flow.blocks) {
    first_piece.push_back(first_piece.back() + 2 * (block.subnet.size() + (block.global ? 1 : 0)));
    for (const auto* half : {&block.kept, &block.moved}) {
      places.insert(places.end(), half->begin(), half->end());
      counts.push_back(std::ssize(*half));
    }
  }
  const auto halves = indices(places, points.device()).clone().split_with_sizes(counts);

  auto mapped = points;
  auto log_slope = points.new_zeros({points.size(0)});
  for (std::size_t step = 0; step < flow.blocks.size(); ++step) {
    const std::size_t index = inverse ? flow.blocks.size() - 1 - step : step;
    const auto& block = flow.blocks[index];
    const auto &kept = halves[2 * index], &moved = halves[2 * index + 1];
    const auto& global = pieces[first_piece[index + 1] - 1];
    if (inverse) mapped = run_mixing(block, global, true, mapped, log_slope);
    const auto inputs =
        block.kept.empty() ? context : at::cat({context, mapped.index_select(1, kept)}, 1);
    const auto outputs = run_layers(block.subnet, &pieces[first_piece[index]], inputs, dropout)
                             .view({points.size(0), -1, std::ssize(block.moved)});
    mapped = mapped.index_copy(
        1, moved,
        run_transform(block.transform, outputs, inverse, mapped.index_select(1, moved), log_slope));
    if (!inverse) mapped = run_mixing(block, global, false, mapped, log_slope);
  }
  const auto& latent = inverse ? points : mapped;
  return {mapped, log_slope - (latent * latent + std::log(2 * std::numbers::pi)).sum(1) / 2};
}

Objective tensor_flow_objective(const FlowLayout& layout, std::span<const float> points,
                                std::span<const float> conditions, at::Device device,
                                double dropout, std::span<const SetLayout> sets) {
  const std::size_t events = points.size() / layout.features;
  return [&layout, dropout, sets, x = table(points, events, layout.features, device),
          c = table(conditions, events, conditions.size() / events, device)](
             const Tensor& parameters, std::span<const std::int64_t> rows) {
    const auto chosen = indices(rows, x.device());
    const Dropout own{at::GradMode::is_enabled() ? dropout : 0, generator_for(rows)};
    return -run_flow(layout, parameters.slice(0, 0, layout.parameters()), Direction::to_latent,
                     x.index_select(0, chosen),
                     run_sets(sets, parameters, c.index_select(0, chosen)), own)
                .log_density.mean();
  };
}

Objective regression_objective(const MlpLayout& layout, std::span<const float> inputs,
                               std::span<const float> targets, at::Device device) {
  const std::size_t width = layout.front().inputs, events = inputs.size() / width;
  return [&layout, x = table(inputs, events, width, device),
          y = table(targets, events, layout.back().outputs, device)](
             const Tensor& parameters, std::span<const std::int64_t> rows) {
    const auto chosen = indices(rows, x.device());
    return (run_mlp(layout, parameters, x.index_select(0, chosen)) - y.index_select(0, chosen))
        .square()
        .mean();
  };
}

Objective classifier_objective(const MlpLayout& layout, std::span<const float> inputs,
                               std::span<const float> labels, at::Device device) {
  return [&layout, x = table(inputs, labels.size(), layout.front().inputs, device),
          y = table(labels, labels.size(), 1, device)](const Tensor& parameters,
                                                       std::span<const std::int64_t> rows) {
    const auto chosen = indices(rows, x.device());
    const auto logits = run_mlp(layout, parameters, x.index_select(0, chosen));
    return (at::softplus(logits) - logits * y.index_select(0, chosen)).mean();
  };
}

Objective choice_objective(const MlpLayout& layout, const Choices& choices, at::Device device) {
  const std::size_t count = choices.shares.size();
  return [&layout, offsets = choices.offsets,
          x = table(choices.inputs, count, layout.front().inputs, device),
          y = view_of(choices.shares).to(device)](const Tensor& parameters,
                                                  std::span<const std::int64_t> sets) {
    std::size_t widest = 0;
    for (const auto set : sets) widest = std::max(widest, offsets[set + 1] - offsets[set]);
    // Each set gets a row of a matrix, whose other places hold a logit that counts for nothing.
    std::vector<std::int64_t> options, places;
    for (std::size_t i = 0; i < sets.size(); ++i) {
      for (std::size_t option = offsets[sets[i]]; option < offsets[sets[i] + 1]; ++option) {
        options.push_back(static_cast<std::int64_t>(option));
        places.push_back(static_cast<std::int64_t>(i * widest + option - offsets[sets[i]]));
      }
    }
    const auto chosen = indices(options, x.device()).clone();
    const auto logits = run_mlp(layout, parameters, x.index_select(0, chosen)).squeeze(1);
    const auto padded = logits.new_full({static_cast<std::int64_t>(sets.size() * widest)}, -1e4)
                            .index_copy(0, indices(places, x.device()).clone(), logits)
                            .view({std::ssize(sets), -1});
    return (padded.logsumexp(1).sum() - logits.dot(y.index_select(0, chosen))) / std::ssize(sets);
  };
}

}  // namespace unsmear
