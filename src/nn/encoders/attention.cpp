#include "unsmear/nn/encoders/attention.hpp"

#include <algorithm>
#include <array>

#include "unsmear/base/format.hpp"

namespace unsmear {
namespace {

constexpr std::size_t embedding = 0, pair_biases = 1;
constexpr std::size_t projection_of(std::size_t layer) { return 2 + 2 * layer; }
constexpr std::size_t update_of(std::size_t layer) { return 3 + 2 * layer; }

/// Writes an event's values into its lane of consecutive SIMD batches.
void into_lane(std::span<const float> values, std::size_t lane, float* batches) {
  for (std::size_t i = 0; i < values.size(); ++i) batches[i * lanes + lane] = values[i];
}

void add_to(float* to, const float* from, std::size_t rows) {
  for (std::size_t i = 0; i < rows * lanes; ++i) to[i] += from[i];
}

}  // namespace

std::vector<MlpLayout> AttentionShape::networks() const {
  std::vector<MlpLayout> all;
  const auto add = [&](std::size_t inputs, const std::vector<std::size_t>& widths) {
    all.push_back(
        lay_out_mlp(inputs, widths, Activation::silu, all.empty() ? 0 : all.back().back().end()));
  };
  add(features, {width, width});
  add(pair_features, {width / 2, layers * heads});
  for (std::size_t i = 0; i < layers; ++i) {
    add(width, {3 * width});
    add(2 * width, {2 * width, width});
  }
  return all;
}

ParameterBlocks AttentionShape::blocks() const {
  ParameterBlocks all;
  std::size_t number = 0;
  for (const auto& network : networks()) {
    std::ranges::move(blocks_of(network, formatted("attention.{}", number++)),
                      std::back_inserter(all));
  }
  return all;
}

PackedAttention::PackedAttention(const AttentionShape& shape) : shape_(shape) {
  for (auto& layout : shape.networks()) networks_.emplace_back(std::move(layout));
}

void PackedAttention::pack(const float* parameters) {
  for (auto& network : networks_) network.pack(parameters);
}

void AttentionTape::make_room() {
  if (objects_ <= room_) return;
  room_ = objects_;
  const auto& shape = network_.shape();
  tapes_.clear();
  for (const auto& network : network_.networks())
    tapes_.emplace_back(network, tapes_.size() == pair_biases ? pairs_among(room_) : room_);
  weights_.assign(shape.layers, Floats(room_ * room_ * shape.heads * lanes));
  states_.resize(room_ * shape.width * lanes);
}

AttentionBatch AttentionTape::layer(std::size_t index) {
  const auto& shape = network_.shape();
  return {.objects = objects_,
          .width = shape.width,
          .heads = shape.heads,
          .counts = counts_.data(),
          .projections = tapes_[projection_of(index)].output(0),
          .biases = tapes_[pair_biases].output(0) + index * shape.heads * lanes,
          .bias_rows = shape.layers * shape.heads,
          .weights = weights_[index].data(),
          .mean_rows = 2 * shape.width};
}

float* AttentionTape::state(std::size_t object) {
  return states_.data() + object * network_.shape().width * lanes;
}

void AttentionTape::forward(std::span<const ObjectFeatures* const> events,
                            std::span<std::vector<float>> states) {
  const auto& shape = network_.shape();
  objects_ = 1;
  for (const auto* event : events) objects_ = std::max(objects_, event->count);
  make_room();
  const std::size_t pairs = pairs_among(objects_), rows = objects_ * shape.width;
  std::ranges::fill(counts_, 0.0F);
  std::fill_n(tapes_[embedding].input(0), objects_ * shape.features * lanes, 0.0F);
  std::fill_n(tapes_[pair_biases].input(0), pairs * shape.pair_features * lanes, 0.0F);
  for (std::size_t lane = 0; lane < events.size(); ++lane) {
    counts_[lane] = static_cast<float>(events[lane]->count);
    into_lane(events[lane]->objects, lane, tapes_[embedding].input(0));
    into_lane(events[lane]->pairs, lane, tapes_[pair_biases].input(0));
  }
  tapes_[embedding].forward(objects_);
  tapes_[pair_biases].forward(pairs);
  std::copy_n(tapes_[embedding].output(0), rows * lanes, state(0));

  for (std::size_t i = 0; i < shape.layers; ++i) {
    auto &projection = tapes_[projection_of(i)], &update = tapes_[update_of(i)];
    std::copy_n(state(0), rows * lanes, projection.input(0));
    projection.forward(objects_);
    for (std::size_t object = 0; object < objects_; ++object)
      std::copy_n(state(object), shape.width * lanes, update.input(object));
    attend(layer(i), update.input(0) + shape.width * lanes);
    update.forward(objects_);
    add_to(state(0), update.output(0), rows);
  }
  for (std::size_t lane = 0; lane < events.size(); ++lane) {
    states[lane].resize(events[lane]->count * shape.width);
    for (std::size_t i = 0; i < states[lane].size(); ++i)
      states[lane][i] = states_[i * lanes + lane];
  }
}

// From here on `states_` holds the gradient of the states.
void AttentionTape::backward(std::span<const std::vector<float>> state_gradients, float* gradient) {
  const auto& shape = network_.shape();
  const std::size_t pairs = pairs_among(objects_), rows = objects_ * shape.width;
  std::fill_n(state(0), rows * lanes, 0.0F);
  for (std::size_t lane = 0; lane < state_gradients.size(); ++lane)
    into_lane(state_gradients[lane], lane, state(0));
  bias_gradients_.assign(pairs * shape.layers * shape.heads * lanes, 0);

  for (std::size_t i = shape.layers; i-- > 0;) {
    auto &projection = tapes_[projection_of(i)], &update = tapes_[update_of(i)];
    std::copy_n(state(0), rows * lanes, update.output(0));
    update.backward(objects_, 0, gradient, scratch_);
    for (std::size_t object = 0; object < objects_; ++object)
      add_to(state(object), update.input(object), shape.width);
    projection_gradients_.assign(3 * rows * lanes, 0);
    attend_backward(layer(i), update.input(0) + shape.width * lanes, projection_gradients_.data(),
                    &bias_gradients_[i * shape.heads * lanes]);
    std::ranges::copy(projection_gradients_, projection.output(0));
    projection.backward(objects_, 0, gradient, scratch_);
    add_to(state(0), projection.input(0), rows);
  }
  std::ranges::copy(bias_gradients_, tapes_[pair_biases].output(0));
  tapes_[pair_biases].backward(pairs, shape.pair_features, gradient, scratch_);
  std::copy_n(state(0), rows * lanes, tapes_[embedding].output(0));
  tapes_[embedding].backward(objects_, shape.features, gradient, scratch_);
}

}  // namespace unsmear
