#include "unsmear/nn/networks.hpp"

#include <algorithm>
#include <cassert>
#include <cmath>

#include "unsmear/base/log_terms.hpp"
#include "unsmear/kernels/elementwise.hpp"

namespace unsmear {
namespace {

/// A tile goes through one block after the other, so that a block's weights are fetched once for
/// all its SIMD batches while these stay in the second-level cache.
constexpr std::size_t batches_in_tile = 16;
constexpr std::size_t max_rounds = 64;
/// Up to here, points are faster one by one than in a mostly empty SIMD batch.
constexpr std::size_t few_points = 8;

struct Workspace {
  Floats network, contexts, points, log_dets, partial, rows, slopes, unrotated;
};
thread_local Workspace workspace;

/// Applies a block's global affine map and rotation to rows of `width` values for each coordinate.
/// Returns log |d latent / d data|.
float mix(const CouplingBlock& block, const float* parameters, Direction direction, float* x,
          std::size_t features, std::size_t width) {
  const bool inverse = direction == Direction::to_data;
  const auto rotate = [&] {
    if (block.rotation.empty()) return;
    float* before = at_least(workspace.unrotated, features * width);
    std::copy_n(x, features * width, before);
    std::fill_n(x, features * width, 0.0F);
    for (std::size_t i = 0; i < features; ++i) {
      for (std::size_t j = 0; j < features; ++j) {
        const float q = block.rotation[inverse ? j * features + i : i * features + j];
        for (std::size_t l = 0; l < width; ++l) x[i * width + l] += q * before[j * width + l];
      }
    }
  };
  if (inverse) rotate();
  float log_det = 0;
  for (std::size_t i = 0; block.global && i < features; ++i) {
    const float* a = parameters + block.global->offset + i;
    const float scale = std::exp(inverse ? -*a : *a), shift = a[features];
    for (float& value : std::span(x + i * width, width)) {
      value = inverse ? (value - shift) * scale : value * scale + shift;
    }
    log_det += *a;
  }
  if (!inverse) rotate();
  return log_det;
}

}  // namespace

Mlp::Mlp(MlpLayout layout, std::vector<float> parameters, WeightSpread spread)
    : parameters_(std::make_shared<std::vector<float>>(std::move(parameters))),
      spread_(std::move(spread)),
      packed_(std::move(layout)) {
  packed_.pack(parameters_->data());
}

Mlp Mlp::sampled(Random random) const { return {layout(), spread_.draw(*parameters_, random)}; }

Mlp Mlp::on(const Accelerator& accelerator) const {
  Mlp moved = *this;
  moved.accelerated_ = accelerator.load(layout(), *parameters_);
  return moved;
}

std::vector<float> Mlp::evaluate(std::span<const float> inputs) const {
  const std::size_t in = packed_.layers().front().inputs;
  const std::size_t out = packed_.layers().back().outputs;
  const std::size_t events = inputs.size() / in;
  std::vector<float> result(events * out);
  if (accelerated_) {
    accelerated_(inputs, result);
    return result;
  }
  float* batch = at_least(workspace.rows, in * lanes);
  float* scratch = at_least(workspace.network, packed_.scratch_size());
  for (std::size_t first = 0; first < events; first += lanes) {
    const std::size_t count = std::min(lanes, events - first);
    transpose({&inputs[first * in], count, in, in}, batch, lanes);
    transpose({packed_.run(batch, scratch), out, count, lanes}, &result[first * out], out);
  }
  return result;
}

struct Flow::Call {
  Direction direction;
  const float* conditions;
  std::size_t repeats;
  float* points;
  float* log_density;

  [[nodiscard]] std::size_t block(std::size_t step, std::size_t blocks) const {
    return direction == Direction::to_latent ? step : blocks - 1 - step;
  }
  /// Adds the latent density of a point, if `now` is when that is at hand.
  void add_latent(Direction now, std::size_t point, std::size_t features) const {
    if (log_density == nullptr || now != direction) return;
    float sum = 0;
    for (std::size_t i = 0; i < features; ++i) sum += log_normal(points[point * features + i]);
    log_density[point] += sum;
  }
};

Flow::Flow(FlowLayout layout, std::vector<float> parameters, WeightSpread spread)
    : layout_(std::move(layout)),
      parameters_(std::make_shared<std::vector<float>>(std::move(parameters))),
      spread_(std::move(spread)),
      conditioner_(layout_.conditioner),
      scratch_size_(conditioner_.scratch_size()) {
  assert(parameters_->size() == layout_.parameters());
  conditioner_.pack(parameters_->data());
  for (const auto& block : layout_.blocks) {
    subnets_.emplace_back(block.subnet).pack(parameters_->data());
    scratch_size_ = std::max(scratch_size_, subnets_.back().scratch_size() + lanes);
  }
}

Flow Flow::sampled(Random random) const { return {layout_, spread_.draw(*parameters_, random)}; }

Flow Flow::on(const Accelerator& accelerator) const {
  Flow moved = *this;
  moved.accelerated_ = accelerator.load(layout_, *parameters_);
  return moved;
}

void Flow::map(Direction direction, std::span<const float> conditions, std::size_t repeats,
               std::span<float> points, std::span<float> log_density) const {
  if (points.empty()) return;
  const std::size_t count = points.size() / layout_.features;
  const std::size_t events = count / repeats;
  assert(conditions.size() == events * layout_.conditions);
  if (accelerated_) {
    accelerated_(direction, conditions, repeats, points, log_density);
    return;
  }
  const Call call{direction, conditions.data(), repeats, points.data(),
                  log_density.empty() ? nullptr : log_density.data()};

  std::ranges::fill(log_density, 0.0F);
  for (std::size_t i = 0; i < count; ++i) call.add_latent(Direction::to_data, i, layout_.features);
  for (std::size_t event = 0; event < events;) {
    // Whole groups of `lanes` events while they last; the rest makes a tile of its own.
    const std::size_t groups =
        std::min((events - event) / lanes, std::max<std::size_t>(1, batches_in_tile / repeats));
    const std::size_t taken = groups > 0 ? groups * lanes : events - event;
    if (taken * repeats <= few_points) {
      for (std::size_t i = event * repeats; i < count; ++i) map_event(call, i);
    } else {
      const std::size_t stretch = max_rounds * (lanes / std::min(taken, lanes));
      for (std::size_t first = 0; first < repeats; first += stretch) {
        map_tile(call, event, taken, first, std::min(stretch, repeats - first));
      }
    }
    event += taken;
  }
  for (std::size_t i = 0; i < count; ++i) {
    call.add_latent(Direction::to_latent, i, layout_.features);
  }
}

void Flow::map_event(const Call& call, std::size_t point) const {
  const std::size_t context = layout_.context();
  const std::size_t room = round_up(layout_.features);
  float* scratch = at_least(workspace.network, scratch_size_);
  float* input = at_least(workspace.contexts, context + room);
  float* moved = at_least(workspace.rows, room);
  float* slopes = call.log_density != nullptr ? at_least(workspace.slopes, room) : nullptr;
  float* x = call.points + point * layout_.features;

  const float* conditions = call.conditions + point / call.repeats * layout_.conditions;
  std::copy_n(conditioner_.run_event(conditions, scratch), layout_.learned_context(),
              std::copy_n(conditions, layout_.conditions, input));
  float log_det = 0;
  for (std::size_t step = 0; step < subnets_.size(); ++step) {
    const std::size_t index = call.block(step, subnets_.size());
    const auto& block = layout_.blocks[index];
    const std::size_t count = block.moved.size();
    const auto mix_if = [&](Direction now) {
      if (!block.mixes() || now != call.direction) return;
      log_det += mix(block, parameters_->data(), now, x, layout_.features, 1);
    };
    mix_if(Direction::to_data);
    for (std::size_t i = 0; i < block.kept.size(); ++i) input[context + i] = x[block.kept[i]];
    std::fill_n(moved, room, 0.0F);
    for (std::size_t i = 0; i < count; ++i) moved[i] = x[block.moved[i]];
    transform_values(block.transform, call.direction, subnets_[index].run_event(input, scratch),
                     count, moved, slopes, count);
    for (std::size_t i = 0; i < count; ++i) {
      x[block.moved[i]] = moved[i];
      if (slopes != nullptr) log_det += slopes[i];
    }
    mix_if(Direction::to_latent);
  }
  if (slopes != nullptr) call.log_density[point] += log_det;
}

// The lanes of a SIMD batch are the events of one group, and each round takes the next repeat of
// each. A group of few events stands several times in the lanes, with different repeats.
void Flow::map_tile(const Call& call, std::size_t first_event, std::size_t events,
                    std::size_t first_repeat, std::size_t repeats) const {
  const std::size_t features = layout_.features;
  const std::size_t context = layout_.context();
  const std::size_t group_size = std::min(events, lanes);
  const std::size_t copies = lanes / group_size;
  const std::size_t groups = events / group_size;
  const std::size_t rounds = round_up(repeats, copies) / copies;
  const std::size_t batches = groups * rounds;

  float* scratch = at_least(workspace.network, scratch_size_);
  float* contexts = at_least(workspace.contexts, groups * context * lanes);
  float* points = at_least(workspace.points, batches * features * lanes);
  float* log_dets = at_least(workspace.log_dets, batches * lanes);
  float* rows = at_least(workspace.rows, features * lanes);
  float* slopes = call.log_density != nullptr ? at_least(workspace.slopes, lanes) : nullptr;

  // Calls visit(batch, first lane, first point); the events' points are `call.repeats` apart.
  const auto for_each_run = [&](const auto& visit) {
    for (std::size_t group = 0; group < groups; ++group) {
      for (std::size_t repeat = 0; repeat < repeats; ++repeat) {
        visit(group * rounds + repeat / copies, repeat % copies * group_size,
              (first_event + group * group_size) * call.repeats + first_repeat + repeat);
      }
    }
  };
  std::fill_n(points, batches * features * lanes, 0.0F);
  std::fill_n(log_dets, batches * lanes, 0.0F);
  for_each_run([&](std::size_t batch, std::size_t lane, std::size_t point) {
    transpose({call.points + point * features, group_size, features, call.repeats * features},
              points + batch * features * lanes + lane, lanes);
  });
  for (std::size_t group = 0; group < groups; ++group) {
    const std::size_t size = layout_.conditions;
    float* own = contexts + group * context * lanes;
    std::fill_n(own, size * lanes, 0.0F);
    for (std::size_t copy = 0; copy < copies; ++copy) {
      transpose(
          {call.conditions + (first_event + group * group_size) * size, group_size, size, size},
          own + copy * group_size, lanes);
    }
    if (layout_.conditioner.empty()) continue;
    std::copy_n(conditioner_.run(own, scratch), layout_.learned_context() * lanes,
                own + size * lanes);
  }

  for (std::size_t step = 0; step < subnets_.size(); ++step) {
    const std::size_t index = call.block(step, subnets_.size());
    const auto& block = layout_.blocks[index];
    const auto& subnet = subnets_[index];
    float* partial = at_least(workspace.partial, block.subnet.front().outputs * lanes);
    for (std::size_t batch = 0; batch < batches; ++batch) {
      if (batch % rounds == 0) {
        subnet.begin(contexts + batch / rounds * context * lanes, context, partial);
      }
      float* x = points + batch * features * lanes;
      const auto mix_if = [&](Direction now) {
        if (!block.mixes() || now != call.direction) return;
        const float log_det = mix(block, parameters_->data(), now, x, features, lanes);
        for (std::size_t l = 0; l < lanes; ++l) log_dets[batch * lanes + l] += log_det;
      };
      mix_if(Direction::to_data);
      for (std::size_t i = 0; i < block.kept.size(); ++i) {
        std::copy_n(x + block.kept[i] * lanes, lanes, rows + i * lanes);
      }
      const float* parameters = subnet.finish(partial, context, rows, scratch);
      for (std::size_t i = 0; i < block.moved.size(); ++i) {
        transform_values(block.transform, call.direction, parameters + i * lanes,
                         block.moved.size() * lanes, x + block.moved[i] * lanes, slopes, lanes);
        if (slopes == nullptr) continue;
        for (std::size_t l = 0; l < lanes; ++l) log_dets[batch * lanes + l] += slopes[l];
      }
      mix_if(Direction::to_latent);
    }
  }

  for_each_run([&](std::size_t batch, std::size_t lane, std::size_t point) {
    transpose({points + batch * features * lanes + lane, features, group_size, lanes},
              call.points + point * features, call.repeats * features);
    if (slopes == nullptr) return;
    for (std::size_t i = 0; i < group_size; ++i) {
      call.log_density[point + i * call.repeats] += log_dets[batch * lanes + lane + i];
    }
  });
}

void draw_normal(std::span<Random> streams, std::span<float> noise) {
  if (streams.empty()) return;
  const std::size_t features = noise.size() / streams.size();
  const std::size_t pairs = (features + 1) / 2;
  const std::size_t count = round_up(streams.size() * pairs);
  float* first = at_least(workspace.points, 2 * count);
  float* second = first + count;
  std::fill_n(first, 2 * count, 1.0F);
  for (std::size_t row = 0; row < streams.size(); ++row) {
    for (std::size_t i = row * pairs; i < (row + 1) * pairs; ++i) {
      to_uniforms(streams[row].bits(), first[i], second[i]);
    }
  }
  box_muller(first, second, count);
  for (std::size_t row = 0; row < streams.size(); ++row) {
    std::copy_n(first + row * pairs, pairs, noise.data() + row * features);
    std::copy_n(second + row * pairs, features - pairs, noise.data() + row * features + pairs);
  }
}

void draw_from_mixture(std::span<const Flow> flows, std::span<const float> conditions,
                       std::size_t repeats, std::span<Random> streams, std::span<float> points) {
  if (flows.size() == 1) {
    draw_normal(streams, points);
    return flows.front().map(Direction::to_data, conditions, repeats, points);
  }
  const auto& layout = flows.front().layout();
  std::vector<std::vector<std::size_t>> chosen(flows.size());
  for (std::size_t i = 0; i < streams.size(); ++i)
    chosen[streams[i].below(flows.size())].push_back(i);
  draw_normal(streams, points);
  for (std::size_t k = 0; k < flows.size(); ++k) {
    std::vector<float> given, own;
    for (const auto i : chosen[k]) {
      std::copy_n(&conditions[i / repeats * layout.conditions], layout.conditions,
                  std::back_inserter(given));
      std::copy_n(&points[i * layout.features], layout.features, std::back_inserter(own));
    }
    flows[k].map(Direction::to_data, given, 1, own);
    for (std::size_t j = 0; j < chosen[k].size(); ++j)
      std::copy_n(&own[j * layout.features], layout.features,
                  &points[chosen[k][j] * layout.features]);
  }
}

std::vector<double> mixture_log_densities(std::span<const Flow> flows,
                                          std::span<const float> conditions, std::size_t repeats,
                                          std::span<const float> points) {
  const std::size_t count = points.size() / flows.front().layout().features;
  std::vector each(flows.size(), std::vector<float>(count));
  for (std::size_t k = 0; k < flows.size(); ++k) {
    std::vector latent(points.begin(), points.end());
    flows[k].map(Direction::to_latent, conditions, repeats, latent, each[k]);
  }
  std::vector<double> all(count), terms(flows.size());
  for (std::size_t i = 0; i < count; ++i) {
    std::ranges::transform(each, terms.begin(), [&](const auto& own) { return own[i]; });
    all[i] = log_sum(terms) - std::log(flows.size());
  }
  return all;
}

}  // namespace unsmear
