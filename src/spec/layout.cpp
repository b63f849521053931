#include "unsmear/spec/layout.hpp"

#include <algorithm>
#include <numeric>

#include "unsmear/base/random.hpp"

namespace unsmear {
namespace {

/// Orders the coordinates so that the two halves part as many as possible of the pairs that have
/// been parted least so far. A pair that is never parted could interact only through others.
std::vector<std::size_t> next_split(std::vector<std::vector<int>>& parted, Random& random) {
  constexpr int tries = 64;
  const std::size_t n = parted.size();
  std::vector<std::size_t> order(n);
  std::iota(order.begin(), order.end(), 0);
  const auto across = [&](const std::vector<std::size_t>& split, const auto& visit) {
    for (std::size_t i = 0; i < n / 2; ++i) {
      for (std::size_t j = n / 2; j < n; ++j) {
        visit(parted[std::min(split[i], split[j])][std::max(split[i], split[j])]);
      }
    }
  };
  auto best = order;
  double best_gain = -1;
  for (int i = 0; i < tries; ++i, random.shuffle(order)) {
    double gain = 0;
    across(order, [&](int times) { gain += 1.0 / ((1 + times) * (1 + times)); });
    if (gain > best_gain) {
      best_gain = gain;
      best = order;
    }
  }
  across(best, [](int& times) { ++times; });
  return best;
}

}  // namespace

MlpLayout FlowLayout::layers() const {
  MlpLayout all = conditioner;
  for (const auto& block : blocks) all.insert(all.end(), block.subnet.begin(), block.subnet.end());
  return all;
}

MlpLayout lay_out_mlp(std::size_t inputs, std::span<const std::size_t> widths,
                      Activation activation, std::size_t offset) {
  MlpLayout layers;
  for (const auto width : widths) {
    layers.push_back({inputs, width, activation, offset});
    inputs = width;
    offset = layers.back().end();
  }
  if (!layers.empty()) layers.back().activation = Activation::none;
  return layers;
}

FlowLayout lay_out_flow(const NetworkSpec& network, std::size_t features, std::size_t conditions) {
  FlowLayout flow{.features = features, .conditions = conditions};
  flow.conditioner = lay_out_mlp(conditions, network.conditioning.value(), network.activation);
  std::size_t offset = flow.conditioner.empty() ? 0 : flow.conditioner.back().end();

  Random random(0);
  std::vector parted(features, std::vector<int>(features));
  for (std::size_t i = 0; i < network.blocks.value(); ++i) {
    CouplingBlock block{
        .transform = {.kind = network.coupling, .bins = network.bins, .spline = network.spline}};
    if (network.split == Split::chain) {
      // From the last coordinate down, so that those before it are still as in the data.
      block.moved = {features - 1 - i % features};
      block.kept.resize(block.moved[0]);
      std::iota(block.kept.begin(), block.kept.end(), 0);
    } else if (i % 2 == 1 && features > 1) {
      // Blocks come in pairs with the halves exchanged, so that each pair moves every coordinate.
      block.kept = flow.blocks.back().moved;
      block.moved = flow.blocks.back().kept;
    } else {
      const auto order = next_split(parted, random);
      const auto middle = order.begin() + static_cast<std::ptrdiff_t>(features / 2);
      block.kept.assign(order.begin(), middle);
      block.moved.assign(middle, order.end());
    }
    auto widths = network.hidden.value();
    widths.push_back(block.moved.size() * block.transform.parameters());
    block.subnet =
        lay_out_mlp(flow.context() + block.kept.size(), widths, network.activation, offset);
    offset = block.subnet.back().end();
    flow.blocks.push_back(std::move(block));
  }
  return flow;
}

}  // namespace unsmear
