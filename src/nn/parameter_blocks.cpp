#include "unsmear/nn/parameter_blocks.hpp"

#include <algorithm>
#include <numeric>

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

std::vector<float> WeightSpread::draw(std::vector<float> means, Random random) const {
  for (const auto& [weight, left, right, widths] : layers) {
    const std::size_t rows = weight.shape[0], inputs = weight.shape[1], columns = inputs + 1;
    std::vector<double> noise(widths.begin(), widths.end());
    for (double& value : noise) value *= random.normal();
    for (std::size_t i = 0; i < rows; ++i) {
      std::vector<double> row(columns);
      for (std::size_t k = 0; k < rows; ++k) {
        for (std::size_t j = 0; j < columns; ++j) {
          row[j] += left[i * rows + k] * noise[k * columns + j];
        }
      }
      for (std::size_t j = 0; j < columns; ++j) {
        const std::size_t place = j < inputs ? weight.offset + i * inputs + j : weight.end() + i;
        means[place] += static_cast<float>(
            std::inner_product(row.begin(), row.end(), &right[j * columns], 0.0));
      }
    }
  }
  return means;
}

}  // namespace unsmear
