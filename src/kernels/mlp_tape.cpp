#include "unsmear/kernels/mlp_tape.hpp"

#include <algorithm>

#include "unsmear/kernels/elementwise.hpp"

namespace unsmear {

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
