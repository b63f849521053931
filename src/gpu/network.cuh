#pragma once

#include <vector>

#include "unsmear/gpu/device.cuh"
#include "unsmear/nn/flow_layout.hpp"

// A flow's layout as the kernels read it. A perceptron is a flow with a conditioner and no blocks.
//
// Matrices are packed into the fragments that a warp multiplies at once, of 16 rows and 8 columns.
// Lane 4 g + t holds the rows g and g + 8 of the columns t and t + 4.
//
// Training writes a tape, with one row for each input and output of each layer. It keeps 8 events
// of a row side by side, then the next row, and after the last row the next 8 events.

namespace unsmear::gpu {

inline constexpr int warp = 32, fragment_rows = 16, fragment_columns = 8, taped_events = 8;

constexpr int parts(int count, int size) { return (count + size - 1) / size; }

struct Layer {
  int inputs, outputs;
  Activation activation;
  int offset, bias_offset;
  int packed, transposed;  ///< The first fragments of W and of Wᵀ.
  /// Rows of the tape. The outputs' rows hold the activation's slopes on the way forward, or a last
  /// layer's values, and then the gradient with respect to W x + b.
  int taped_inputs, taped_outputs;
};

struct Block {
  Transform transform;
  int first_layer, layers;
  int kept, moved;
  int coordinates;       ///< Where its kept and then its moved coordinates are listed.
  int global, rotation;  ///< Offsets among the parameters and the rotations, or −1.
  int taped_values;      ///< The moved coordinates before the move.
};

struct NetworkView {
  const Layer* layers;
  const Block* blocks;
  const int* coordinates;
  const float* rotations;
  int features, conditions, context;
  int conditioner_layers, block_count;
  /// Rows of a tile in shared memory: for a subnet's inputs, and for its even and its odd layers.
  int input_rows, even_rows, odd_rows;
  int tape_rows;
};

struct Weights {
  const float* parameters;
  const float4* fragments;
};

/// Returns the number of floats from a row of a tile to the next. Each is 8 more than a multiple of
/// 16, so that the 4 rows and 8 events that a warp reads at once lie in different banks.
constexpr int row_stride(int events) { return events == 8 ? 8 : events + 8; }

class Network {
 public:
  /// Uploads the layout to the calling thread's device.
  explicit Network(const FlowLayout& layout);

  [[nodiscard]] const NetworkView& view() const { return view_; }
  [[nodiscard]] const std::vector<Layer>& layers() const { return layers_; }
  [[nodiscard]] std::size_t shared_bytes(int events) const;

  /// Returns the number of floats that `pack` writes.
  [[nodiscard]] std::size_t packed_size(bool transposed_too) const;
  void pack(const float* parameters, float* packed, bool transposed_too, void* stream) const;

 private:
  void add_layers(const MlpLayout& layers);

  NetworkView view_{};
  std::vector<Layer> layers_;
  int fragments_ = 0, transposed_fragments_ = 0;
  DeviceArray<Layer> device_layers_;
  DeviceArray<Block> blocks_;
  DeviceArray<int> coordinates_;
  DeviceArray<float> rotations_;
};

}  // namespace unsmear::gpu
