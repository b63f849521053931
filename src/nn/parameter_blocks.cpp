#include "unsmear/nn/parameter_blocks.hpp"

#include <algorithm>

#include "unsmear/base/format.hpp"

namespace unsmear {

ParameterBlocks blocks_of(const MlpLayout& layers, const std::string& name) {
  ParameterBlocks blocks;
  for (const auto& layer : layers) {
    const auto prefix = formatted("{}.{}.", name, &layer - layers.data());
    blocks.push_back({prefix + "weight", layer.offset, {layer.outputs, layer.inputs}, true});
    blocks.push_back({prefix + "bias", layer.bias_offset(), {layer.outputs}});
    if (layer.activation == Activation::prelu)
      blocks.push_back({prefix + "slopes", layer.slope_offset(), {layer.outputs}, false, leak});
  }
  return blocks;
}

ParameterBlocks blocks_of(const FlowLayout& flow) {
  auto blocks = blocks_of(flow.conditioner, "conditioner");
  for (const auto& coupling : flow.blocks) {
    const auto prefix = formatted("layers.{}.", &coupling - flow.blocks.data());
    std::ranges::move(blocks_of(coupling.subnet, prefix + "subnet"), std::back_inserter(blocks));
    if (coupling.global)
      blocks.push_back({prefix + "global", coupling.global->offset, {2, flow.features}});
  }
  return blocks;
}

void append_blocks(ParameterBlocks& blocks, ParameterBlocks more) {
  const std::size_t offset = blocks.empty() ? 0 : blocks.back().end();
  for (auto& block : more) block.offset += offset;
  std::ranges::move(more, std::back_inserter(blocks));
}

}  // namespace unsmear
