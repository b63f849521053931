// One kernel takes each tile of events through the flow and straight back, and leaves every layer's
// inputs x and gradients δ on the tape. A second one sums ∂L/∂W = Σ δ xᵀ over the events.

#include <vector>

#include "unsmear/gpu/gpu.hpp"
#include "unsmear/gpu/tile.cuh"
#include "unsmear/kernels/simd_batch.hpp"

namespace unsmear::gpu {
namespace {

/// Takes the gradient in the last layer's outputs back to the tape, and calls take(row, event,
/// gradient) for the first layer's inputs.
template <int Events, class Take>
__device__ void back_through_layers(const Tile<Events>& tile, int first, int count,
                                    const Take& take) {
  for (int i = count - 1; i >= 0; --i) {
    const Layer layer = tile.network.layers[first + i];
    const float* deltas = tile.outputs_of(i);
    for (int j = thread_index(); j < layer.outputs * Events; j += threads) {
      tile.taped(layer.taped_outputs + j / Events, j % Events) =
          deltas[j / Events * tile.stride + j % Events];
    }
    const int slopes = i > 0 ? tile.network.layers[first + i - 1].taped_outputs : 0;
    const auto finish = [&](const auto& for_each_result) {
      if (i == 0) {
        for_each_result(take);
        return;
      }
      for_each_result([&](int row, int event, float gradient) {
        tile.outputs_of(i - 1)[row * tile.stride + event] =
            gradient * tile.taped(slopes + row, event);
      });
    };
    multiply<Events>(tile.weights.fragments + layer.transposed * warp, layer.inputs, layer.outputs,
                     nullptr, deltas, finish);
  }
}

/// From here on the tile's points and context hold the loss's gradients with respect to them.
/// `share_of(event)` is that event's weight in the loss.
template <int Events, class ShareOf>
__device__ void back_through_flow(const Tile<Events>& tile, const ShareOf& share_of) {
  constexpr int stride = Tile<Events>::stride;
  const NetworkView& network = tile.network;
  // The loss is z² / 2 − Σ log slope.
  tile.for_each(network.features,
                [&](int row, int event) { tile.points[row * stride + event] *= share_of(event); });
  tile.for_each(network.context,
                [&](int row, int event) { tile.inputs[row * stride + event] = 0; });

  for (int b = network.block_count - 1; b >= 0; --b) {
    const Block block = network.blocks[b];
    const Layer last = network.layers[block.first_layer + block.layers - 1];
    const int* kept = network.coordinates + block.coordinates;
    float* parameters = tile.outputs_of(block.layers - 1);
    tile.for_each(last.outputs, [&](int row, int event) {
      parameters[row * stride + event] = tile.taped(last.taped_outputs + row, event);
    });
    tile.for_each(block.moved, [&](int row, int event) {
      const float log_det_gradient = -share_of(event);
      transform_gradient(block.transform, parameters + row * stride + event, block.moved * stride,
                         &tile.taped(block.taped_values + row, event),
                         &tile.points[kept[block.kept + row] * stride + event], &log_det_gradient,
                         1);
    });
    back_through_layers(
        tile, block.first_layer, block.layers, [&](int row, int event, float gradient) {
          float* sums = row < network.context ? tile.inputs + row * stride
                                              : tile.points + kept[row - network.context] * stride;
          sums[event] += gradient;
        });
  }

  if (network.conditioner_layers == 0) return;
  float* learned = tile.outputs_of(network.conditioner_layers - 1);
  tile.for_each(network.context - network.conditions, [&](int row, int event) {
    learned[row * stride + event] = tile.inputs[(network.conditions + row) * stride + event];
  });
  back_through_layers(tile, 0, network.conditioner_layers, [&](int row, int event, float gradient) {
    tile.inputs[row * stride + event] += gradient;
  });
}

template <int Events>
__global__ void __launch_bounds__(threads, 2)
    take_tiles(NetworkView network, Weights weights, FlowGradient::Arrays arrays, float* tape) {
  const std::size_t first = std::size_t{Events} * block_index();
  const int events =
      arrays.count - first < Events ? static_cast<int>(arrays.count - first) : Events;
  const Tile<Events> tile{network, weights,
                          tape == nullptr ? nullptr : tape + first * network.tape_rows};
  const auto row_of = [&](int event) { return arrays.rows[first + event]; };
  tile.clear();
  const auto in_batch = [&](int event) { return first + event; };
  if (arrays.context == nullptr) {
    tile.load(arrays.conditions, network.conditions, events, row_of, tile.inputs);
  } else {
    tile.load(arrays.context, network.conditions, events, in_batch, tile.inputs);
  }
  tile.load(arrays.points, network.features, events, row_of, tile.points);
  tile.map(Direction::to_latent);
  if (thread_index() < events)
    arrays.losses[first + thread_index()] = -tile.log_density(thread_index());
  if (tape == nullptr) return;
  const float share = 1 / static_cast<float>(arrays.count);
  back_through_flow(tile, [&](int event) { return event < events ? share : 0; });
  if (arrays.context_gradient == nullptr) return;
  tile.for_each(network.conditions, [&](int row, int event) {
    if (event < events)
      arrays.context_gradient[in_batch(event) * network.conditions + row] =
          tile.inputs[row * tile.stride + event];
  });
}

/// The square of a weight matrix that one block sums. Each of its teams takes a share of the
/// events, and each thread of a team has `each` × `each` weights.
struct Patch {
  static constexpr int size = 32, each = 4, side = size / each, teams = threads / (side * side);
  /// A team's sums, with the biases in a last column.
  static constexpr int sums = size * (size + 1);

  int layer, first_output, first_input;
};

/// The 8 events that a row of the tape keeps together.
struct alignas(16) TapedEvents {
  float values[taped_events];
};

__global__ void __launch_bounds__(threads, 2)
    sum_gradients(NetworkView network, const Patch* patches, const TapedEvents* tape, int groups,
                  float* gradient) {
  constexpr int each = Patch::each, side = Patch::side;
  const Patch patch = patches[block_index()];
  const Layer layer = network.layers[patch.layer];
  const int team = thread_index() / (side * side);
  const int own_output = thread_index() / side % side, own_input = thread_index() % side;
  // A patch may overhang its matrix. Those sums are of the last row, and are dropped.
  const auto within = [](int index, int count) { return index < count ? index : count - 1; };

  float sums[each][each] = {}, bias_sums[each] = {};
  for (int group = team; group < groups; group += Patch::teams) {
    const TapedEvents* rows = tape + static_cast<std::size_t>(group) * network.tape_rows;
    TapedEvents deltas[each], inputs[each];
#pragma unroll
    for (int i = 0; i < each; ++i) {
      deltas[i] = rows[layer.taped_outputs +
                       within(patch.first_output + own_output + side * i, layer.outputs)];
      inputs[i] =
          rows[layer.taped_inputs + within(patch.first_input + own_input + side * i, layer.inputs)];
    }
#pragma unroll
    for (int event = 0; event < taped_events; ++event) {
#pragma unroll
      for (int i = 0; i < each; ++i) {
        bias_sums[i] += deltas[i].values[event];
#pragma unroll
        for (int j = 0; j < each; ++j)
          sums[i][j] += deltas[i].values[event] * inputs[j].values[event];
      }
    }
  }

  float* all_sums = shared_memory();
#pragma unroll
  for (int i = 0; i < each; ++i) {
    float* row = all_sums + team * Patch::sums + (own_output + side * i) * (Patch::size + 1);
#pragma unroll
    for (int j = 0; j < each; ++j) row[own_input + side * j] = sums[i][j];
    if (own_input == 0) row[Patch::size] = bias_sums[i];
  }
  __syncthreads();
  for (int i = thread_index(); i < Patch::sums; i += threads) {
    const int output = patch.first_output + i / (Patch::size + 1), column = i % (Patch::size + 1);
    if (output >= layer.outputs) break;
    float total = 0;
    for (int other = 0; other < Patch::teams; ++other) total += all_sums[other * Patch::sums + i];
    if (column == Patch::size) {
      if (patch.first_input == 0) gradient[layer.bias_offset + output] = total;
    } else if (patch.first_input + column < layer.inputs) {
      gradient[layer.offset + output * layer.inputs + patch.first_input + column] = total;
    }
  }
}

class FusedGradient : public FlowGradient {
 public:
  FusedGradient(const FlowLayout& layout, int device)
      : device_(device),
        max_shared_(attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin, device)),
        processors_(attribute(cudaDevAttrMultiProcessorCount, device)),
        network_(layout) {
    std::vector<Patch> patches;
    for (int i = 0; i < std::ssize(network_.layers()); ++i) {
      const Layer& layer = network_.layers()[i];
      for (int output = 0; output < layer.outputs; output += Patch::size) {
        for (int input = 0; input == 0 || input < layer.inputs; input += Patch::size) {
          patches.push_back({i, output, input});
        }
      }
    }
    patch_count_ = patches.size();
    patches_ = upload<Patch>(patches);
    for (const auto kernel : {take_tiles<8>, take_tiles<16>, take_tiles<32>})
      allow_shared_memory(kernel, device);
  }

  [[nodiscard]] bool fits(int events) const { return network_.shared_bytes(events) <= max_shared_; }

  [[nodiscard]] std::size_t workspace_size(std::size_t count, bool differentiate) const override {
    return network_.packed_size(differentiate) +
           (differentiate ? round_up(count, tile_size(count)) * network_.view().tape_rows : 0);
  }

  void enqueue(const Arrays& arrays, void* stream) const override {
    use(device_);
    const bool differentiate = arrays.gradient != nullptr;
    network_.pack(arrays.parameters, arrays.workspace, differentiate, stream);
    float* tape = differentiate ? arrays.workspace + network_.packed_size(true) : nullptr;
    const int events = tile_size(arrays.count), count = static_cast<int>(arrays.count);
    Launch{static_cast<std::size_t>(parts(count, events)), stream, network_.shared_bytes(events)}(
        events == 8    ? take_tiles<8>
        : events == 16 ? take_tiles<16>
                       : take_tiles<32>,
        network_.view(),
        Weights{arrays.parameters, reinterpret_cast<const float4*>(arrays.workspace)}, arrays,
        tape);
    if (!differentiate) return;
    Launch{patch_count_, stream, sizeof(float) * Patch::teams * Patch::sums}(
        sum_gradients, network_.view(), patches_.get(), reinterpret_cast<const TapedEvents*>(tape),
        parts(count, taped_events), arrays.gradient);
  }

 private:
  /// A tile's way through the flow is serial, so the tiles are as small as lets all run at once,
  /// two on each processor.
  [[nodiscard]] int tile_size(std::size_t count) const {
    int events = 8;
    while (events < 32 && count > 2 * processors_ * events && fits(2 * events)) events *= 2;
    return events;
  }

  int device_;
  std::size_t max_shared_, processors_, patch_count_;
  Network network_;
  DeviceArray<Patch> patches_;
};

}  // namespace

std::unique_ptr<FlowGradient> FlowGradient::of(const FlowLayout& layout, int device) {
  use(device);
  auto fused = std::make_unique<FusedGradient>(layout, device);
  return fused->fits(8) ? std::move(fused) : nullptr;
}

}  // namespace unsmear::gpu
