#pragma once

#include <type_traits>

#include "unsmear/gpu/one_lane.cuh"
#include "unsmear/gpu/product.cuh"

namespace unsmear::gpu {

/// Calls work(kind) with the activation as a constant, so that no loop within asks for it again.
template <class Work>
__device__ inline void with_activation(Activation activation, const Work& work) {
  using A = Activation;
  if (activation == A::none) work(std::integral_constant<A, A::none>());
  if (activation == A::relu) work(std::integral_constant<A, A::relu>());
  if (activation == A::silu) work(std::integral_constant<A, A::silu>());
  if (activation == A::leaky_relu) work(std::integral_constant<A, A::leaky_relu>());
  if (activation == A::prelu) work(std::integral_constant<A, A::prelu>());
  if (activation == A::sigmoid) work(std::integral_constant<A, A::sigmoid>());
  if (activation == A::softplus) work(std::integral_constant<A, A::softplus>());
}

/// The events that one block of threads takes through a whole flow, in shared memory with one row
/// for each feature. All its threads call each method, and have finished on return.
template <int Events>
struct Tile {
  static constexpr int stride = row_stride(Events);

  const NetworkView& network;
  Weights weights;
  float* tape;                      ///< At the tile's first event. Null unless a gradient is taken.
  float* inputs = shared_memory();  ///< The context, and then a block's kept coordinates.
  float* even = inputs + network.input_rows * stride;
  float* odd = even + network.even_rows * stride;
  float* points = odd + network.odd_rows * stride;
  float* log_dets = points + network.features * stride;  ///< To be summed over the rows.

  /// Calls work(row, event) for each value of some rows.
  template <class Work>
  __device__ static void for_each(int rows, const Work& work) {
    for (int i = thread_index(); i < rows * Events; i += threads) work(i / Events, i % Events);
    __syncthreads();
  }

  /// Rows that a product reads with weights of zero must be finite, and so must absent events.
  __device__ void clear() const {
    for (float* at = inputs + thread_index(); at < log_dets + network.features * stride;
         at += threads) {
      *at = 0;
    }
    __syncthreads();
  }

  /// Fills `rows` from a table with a row of `width` for each event: its row_of(event).
  template <class RowOf>
  __device__ static void load(const float* table, int width, int events, const RowOf& row_of,
                              float* rows) {
    for (int i = thread_index(); i < events * width; i += threads) {
      rows[i % width * stride + i / width] = table[row_of(i / width) * width + i % width];
    }
    __syncthreads();
  }

  [[nodiscard]] __device__ float& taped(int row, int event) const {
    return tape[(event / taped_events * network.tape_rows + row) * taped_events +
                event % taped_events];
  }

  [[nodiscard]] __device__ float* outputs_of(int layer) const {
    return layer % 2 == 0 ? even : odd;
  }

  /// Takes `inputs` through some layers, and returns the last one's outputs.
  __device__ float* run_layers(int first, int count) const {
    const float* values = inputs;
    for (int i = 0; i < count; ++i) {
      const Layer layer = network.layers[first + i];
      const float* bias = weights.parameters + layer.bias_offset;
      float* outputs = outputs_of(i);
      if (tape != nullptr) {
        for (int j = thread_index(); j < layer.inputs * Events; j += threads) {
          taped(layer.taped_inputs + j / Events, j % Events) =
              values[j / Events * stride + j % Events];
        }
      }
      const auto finish = [&](const auto& for_each_result) {
        with_activation(layer.activation, [&](auto kind) {
          for_each_result([&](int row, int event, float x) {
            float slope = 0, y = activated(kind(), x, slope);
            if (kind() == Activation::prelu && x < 0) y *= bias[layer.outputs + row];
            outputs[row * stride + event] = y;
            if (tape == nullptr) return;
            taped(layer.taped_outputs + row, event) = i + 1 == count ? y : slope;
          });
        });
      };
      multiply<Events>(weights.fragments + layer.packed * warp, layer.outputs, layer.inputs, bias,
                       values, finish);
      values = outputs;
    }
    return outputs_of(count - 1);
  }

  /// Completes the context, whose first rows hold the conditions.
  __device__ void condition() const {
    if (network.conditioner_layers == 0) return;
    const float* learned = run_layers(0, network.conditioner_layers);
    for_each(network.context - network.conditions, [&](int row, int event) {
      inputs[(network.conditions + row) * stride + event] = learned[row * stride + event];
    });
  }

  __device__ void couple(const Block& block, Direction direction) const {
    const int* kept = network.coordinates + block.coordinates;
    const int* moved = kept + block.kept;
    for_each(block.kept, [&](int row, int event) {
      inputs[(network.context + row) * stride + event] = points[kept[row] * stride + event];
    });
    const float* parameters = run_layers(block.first_layer, block.layers);
    for_each(block.moved, [&](int row, int event) {
      float value = points[moved[row] * stride + event], log_det = 0;
      if (tape != nullptr) taped(block.taped_values + row, event) = value;
      apply_transform(block.transform, direction, parameters + row * stride + event,
                      block.moved * stride, &value, &log_det, 1);
      points[moved[row] * stride + event] = value;
      log_dets[row * stride + event] += log_det;
    });
  }

  __device__ void rotate(const Block& block, bool inverse) const {
    if (block.rotation < 0) return;
    const float* matrix = network.rotations + block.rotation;
    const int n = network.features;
    for_each(
        n, [&](int row, int event) { even[row * stride + event] = points[row * stride + event]; });
    for_each(n, [&](int row, int event) {
      float sum = 0;
      for (int j = 0; j < n; ++j) {
        sum += matrix[inverse ? j * n + row : row * n + j] * even[j * stride + event];
      }
      points[row * stride + event] = sum;
    });
  }

  __device__ void scale_and_shift(const Block& block, bool inverse) const {
    if (block.global < 0) return;
    for_each(network.features, [&](int row, int event) {
      const float* a = weights.parameters + block.global + row;
      const float scale = expf(inverse ? -*a : *a), shift = a[network.features];
      float& value = points[row * stride + event];
      value = inverse ? (value - shift) * scale : value * scale + shift;
      log_dets[row * stride + event] += *a;
    });
  }

  /// Adds the standard normal's log density of the points to `log_dets`.
  __device__ void add_latent_density() const {
    for_each(network.features, [&](int row, int event) {
      log_dets[row * stride + event] += log_normal(points[row * stride + event]);
    });
  }

  /// Maps `points`, given the conditions in `inputs`.
  __device__ void map(Direction direction) const {
    const bool inverse = direction == Direction::to_data;
    condition();
    if (inverse) add_latent_density();
    for (int step = 0; step < network.block_count; ++step) {
      const Block block = network.blocks[inverse ? network.block_count - 1 - step : step];
      if (inverse) {
        rotate(block, true);
        scale_and_shift(block, true);
      }
      couple(block, direction);
      if (!inverse) {
        scale_and_shift(block, false);
        rotate(block, false);
      }
    }
    if (!inverse) add_latent_density();
  }

  /// Returns an event's log density, once `map` has run.
  [[nodiscard]] __device__ float log_density(int event) const {
    float sum = 0;
    for (int row = 0; row < network.features; ++row) sum += log_dets[row * stride + event];
    return sum;
  }
};

}  // namespace unsmear::gpu
