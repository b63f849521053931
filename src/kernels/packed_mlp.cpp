#include "unsmear/kernels/packed_mlp.hpp"

#include <algorithm>
#include <span>

#include "unsmear/kernels/elementwise.hpp"

namespace unsmear {
namespace {

/// Activates `events` values of each unit, which lie side by side.
void activate_layer(const DenseLayer& layer, const float* parameters, float* values,
                    std::size_t events) {
  activate(layer.activation, values, round_up(layer.outputs * events));
  for (std::size_t unit = 0; unit < layer.outputs && layer.activation == Activation::prelu;
       ++unit) {
    const float slope = parameters[layer.slope_offset() + unit];
    for (float& value : std::span(values + unit * events, events)) value *= value > 0 ? 1 : slope;
  }
}

}  // namespace

PackedMlp::PackedMlp(MlpLayout layers) : layers_(std::move(layers)) {
  for (const auto& layer : layers_) {
    widest_ = std::max(widest_, layer.outputs);
    transposed_.emplace_back(layer.inputs * round_up(layer.outputs));
  }
}

void PackedMlp::pack(const float* parameters) {
  parameters_ = parameters;
  for (std::size_t i = 0; i < layers_.size(); ++i) {
    transpose(weights(i), transposed_[i].data(), round_up(layers_[i].outputs));
  }
}

Matrix PackedMlp::weights(std::size_t layer) const {
  const auto& shape = layers_[layer];
  return {parameters_ + shape.offset, shape.outputs, shape.inputs, shape.inputs};
}

Matrix PackedMlp::transposed(std::size_t layer) const {
  const auto& shape = layers_[layer];
  return {transposed_[layer].data(), shape.inputs, shape.outputs, round_up(shape.outputs)};
}

const float* PackedMlp::run(const float* in, float* scratch) const {
  multiply_simd_batch(weights(0), in, {.bias = bias(0)}, scratch);
  return later_layers(scratch);
}

void PackedMlp::begin(const float* in, std::size_t shared, float* partial) const {
  Matrix part = weights(0);
  part.columns = shared;
  multiply_simd_batch(part, in, {.bias = bias(0)}, partial);
}

const float* PackedMlp::finish(const float* partial, std::size_t shared, const float* in,
                               float* scratch) const {
  Matrix part = weights(0);
  part.data += shared;
  part.columns -= shared;
  multiply_simd_batch(part, in, {.batch = partial}, scratch);
  return later_layers(scratch);
}

const float* PackedMlp::later_layers(float* scratch) const {
  float* current = scratch;
  float* next = scratch + widest_ * lanes;
  for (std::size_t i = 0; i < layers_.size(); ++i) {
    if (i > 0) {
      multiply_simd_batch(weights(i), current, {.bias = bias(i)}, next);
      std::swap(current, next);
    }
    activate_layer(layers_[i], parameters_, current, lanes);
  }
  return current;
}

const float* PackedMlp::run_event(const float* in, float* scratch) const {
  for (std::size_t i = 0; i < layers_.size(); ++i) {
    const std::size_t outputs = layers_[i].outputs;
    float* out = scratch + (i % 2) * widest_ * lanes;
    std::fill(std::copy_n(bias(i), outputs, out), out + round_up(outputs), 0.0F);
    multiply_event(transposed(i), in, out);
    activate_layer(layers_[i], parameters_, out, 1);
    in = out;
  }
  return in;
}

MlpTape::MlpTape(const PackedMlp& network, std::size_t max_batches) : network_(&network) {
  const auto add_level = [&](std::size_t rows, Activation activation) {
    rows_.push_back(rows);
    values_.emplace_back(max_batches * rows * lanes);
    const bool has_slopes = activation != Activation::none && activation != Activation::relu;
    slopes_.emplace_back(has_slopes ? max_batches * rows * lanes : 0);
  };
  add_level(network.layers().front().inputs, Activation::none);
  for (const auto& layer : network.layers()) add_level(layer.outputs, layer.activation);
}

void MlpTape::forward(std::size_t batches) {
  const auto& layers = network_->layers();
  for (std::size_t i = 0; i < layers.size(); ++i) {
    for (std::size_t p = 0; p < batches; ++p) {
      multiply_simd_batch(network_->weights(i), values(i, p), {.bias = network_->bias(i)},
                          values(i + 1, p));
      activate(layers[i].activation, values(i + 1, p), layers[i].outputs * lanes, slopes(i + 1, p));
    }
  }
}

void MlpTape::backward(std::size_t batches, std::size_t first_needed, float* gradient,
                       Floats& scratch) {
  const auto& layers = network_->layers();
  for (std::size_t i = layers.size(); i-- > 0;) {
    const auto& layer = layers[i];
    float* room = at_least(scratch, std::max(layer.inputs, batches * lanes) * lanes);
    accumulate_gradient(values(i + 1, 0), layer.outputs, values(i, 0), layer.inputs, batches, room,
                        gradient + layer.offset);
    const std::size_t skipped = i == 0 ? first_needed : 0;
    Matrix back = network_->transposed(i);
    back.data += skipped * back.stride;
    back.rows -= skipped;
    for (std::size_t p = 0; p < batches; ++p) {
      multiply_simd_batch(back, values(i + 1, p), {},
                          i == 0 ? values(0, p) + skipped * lanes : room);
      if (i == 0) continue;
      activate_backward(layers[i - 1].activation, room, slopes(i, p), values(i, p),
                        layer.inputs * lanes);
    }
  }
}

}  // namespace unsmear
