#include "unsmear/gpu/network.cuh"

#include <algorithm>

namespace unsmear::gpu {
namespace {

/// Blocks that share the packing of one matrix.
constexpr int packers = 4;

int fragments_of(int rows, int columns) {
  return parts(rows, fragment_rows) * parts(columns, fragment_columns);
}

__global__ void pack_matrices(const Layer* layers, int layer_count, const float* parameters,
                              float4* fragments) {
  const int matrix = block_index() / packers;
  const bool transposed = matrix >= layer_count;
  const Layer layer = layers[matrix % layer_count];
  const int rows = transposed ? layer.inputs : layer.outputs;
  const int columns = transposed ? layer.outputs : layer.inputs;
  const auto element = [&](int row, int column) {
    if (row >= rows || column >= columns) return 0.0F;
    return parameters[layer.offset + (transposed ? column * rows + row : row * columns + column)];
  };
  const int across = parts(columns, fragment_columns);
  float4* own = fragments + (transposed ? layer.transposed : layer.packed) * warp;
  for (int i = block_index() % packers * threads + thread_index();
       i < parts(rows, fragment_rows) * across * warp; i += packers * threads) {
    const int row = i / warp / across * fragment_rows + i % warp / 4;
    const int column = i / warp % across * fragment_columns + i % 4;
    own[i] = {element(row, column), element(row + 8, column), element(row, column + 4),
              element(row + 8, column + 4)};
  }
}

}  // namespace

Network::Network(const FlowLayout& layout) {
  view_.features = static_cast<int>(layout.features);
  view_.conditions = static_cast<int>(layout.conditions);
  view_.context = view_.input_rows = static_cast<int>(layout.context());
  // A rotation works in the even layers' rows.
  view_.even_rows = view_.features;
  view_.conditioner_layers = static_cast<int>(layout.conditioner.size());
  view_.block_count = static_cast<int>(layout.blocks.size());
  add_layers(layout.conditioner);

  std::vector<Block> blocks;
  std::vector<int> coordinates;
  std::vector<float> rotations;
  for (const auto& block : layout.blocks) {
    blocks.push_back({.transform = block.transform,
                      .first_layer = static_cast<int>(layers_.size()),
                      .layers = static_cast<int>(block.subnet.size()),
                      .kept = static_cast<int>(block.kept.size()),
                      .moved = static_cast<int>(block.moved.size()),
                      .coordinates = static_cast<int>(coordinates.size()),
                      .global = block.global ? static_cast<int>(block.global->offset) : -1,
                      .rotation = block.rotation.empty() ? -1 : static_cast<int>(rotations.size()),
                      .taped_values = view_.tape_rows});
    view_.tape_rows += blocks.back().moved;
    view_.input_rows = std::max(view_.input_rows, view_.context + blocks.back().kept);
    coordinates.insert(coordinates.end(), block.kept.begin(), block.kept.end());
    coordinates.insert(coordinates.end(), block.moved.begin(), block.moved.end());
    rotations.insert(rotations.end(), block.rotation.begin(), block.rotation.end());
    add_layers(block.subnet);
  }
  for (auto& layer : layers_) layer.transposed += fragments_;
  // A product reads whole fragments, whose surplus columns are zero.
  for (int* rows : {&view_.input_rows, &view_.even_rows, &view_.odd_rows}) {
    *rows = parts(*rows, fragment_columns) * fragment_columns;
  }

  view_.layers = (device_layers_ = upload<Layer>(layers_)).get();
  view_.blocks = (blocks_ = upload<Block>(blocks)).get();
  view_.coordinates = (coordinates_ = upload<int>(coordinates)).get();
  view_.rotations = (rotations_ = upload<float>(rotations)).get();
}

void Network::add_layers(const MlpLayout& layers) {
  for (std::size_t i = 0; i < layers.size(); ++i) {
    const auto inputs = static_cast<int>(layers[i].inputs);
    const auto outputs = static_cast<int>(layers[i].outputs);
    layers_.push_back({.inputs = inputs,
                       .outputs = outputs,
                       .activation = layers[i].activation,
                       .offset = static_cast<int>(layers[i].offset),
                       .bias_offset = static_cast<int>(layers[i].bias_offset()),
                       .packed = fragments_,
                       .transposed = transposed_fragments_,
                       .taped_inputs = view_.tape_rows,
                       .taped_outputs = view_.tape_rows + inputs});
    fragments_ += fragments_of(outputs, inputs);
    transposed_fragments_ += fragments_of(inputs, outputs);
    view_.tape_rows += inputs + outputs;
    int& rows = i % 2 == 0 ? view_.even_rows : view_.odd_rows;
    rows = std::max(rows, outputs);
  }
}

std::size_t Network::shared_bytes(int events) const {
  const int rows = view_.input_rows + view_.even_rows + view_.odd_rows + 2 * view_.features;
  return sizeof(float) * rows * row_stride(events);
}

std::size_t Network::packed_size(bool transposed_too) const {
  return std::size_t{fragment_rows} * fragment_columns *
         (fragments_ + (transposed_too ? transposed_fragments_ : 0));
}

void Network::pack(const float* parameters, float* packed, bool transposed_too,
                   void* stream) const {
  Launch{layers_.size() * packers * (transposed_too ? 2 : 1), stream}(
      pack_matrices, view_.layers, static_cast<int>(layers_.size()), parameters,
      reinterpret_cast<float4*>(packed));
}

}  // namespace unsmear::gpu
