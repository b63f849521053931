#include "unsmear/nn/flow_layout.hpp"

#include <algorithm>
#include <cmath>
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

/// Draws an orthogonal matrix uniformly, by Gram-Schmidt on normal numbers.
std::vector<float> random_rotation(std::size_t n, Random& random) {
  std::vector<double> matrix(n * n);
  for (std::size_t i = 0; i < n; ++i) {
    const std::span row(&matrix[i * n], n);
    for (double& value : row) value = random.normal();
    for (std::size_t j = 0; j < i; ++j) {
      const double overlap = std::inner_product(row.begin(), row.end(), &matrix[j * n], 0.0);
      for (std::size_t k = 0; k < n; ++k) row[k] -= overlap * matrix[j * n + k];
    }
    const double length = std::sqrt(std::inner_product(row.begin(), row.end(), row.begin(), 0.0));
    for (double& value : row) value /= length;
  }
  return {matrix.begin(), matrix.end()};
}

}  // namespace

MlpLayout FlowLayout::layers() const {
  MlpLayout all = conditioner;
  for (const auto& block : blocks) {
    all.insert(all.end(), block.subnet.begin(), block.subnet.end());
    if (block.global) all.push_back(*block.global);
  }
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
  // A Real NVP block is two couplings.
  const std::size_t couplings = network.split == Split::real_nvp ? 2 : 1;
  const bool all_in_one = network.split == Split::all_in_one;
  for (std::size_t i = 0; i < couplings * network.blocks.value(); ++i) {
    CouplingBlock block{.transform = {.kind = network.coupling,
                                      .bins = network.bins,
                                      .clamp = static_cast<float>(network.clamp),
                                      .spline = network.spline}};
    if (network.split == Split::chain) {
      // From the last coordinate down, so that those before it are still as in the data.
      block.moved = {features - 1 - i % features};
      block.kept.resize(block.moved[0]);
      std::iota(block.kept.begin(), block.kept.end(), 0);
    } else if (i % 2 == 1 && features > 1 && !all_in_one) {
      // Blocks come in pairs with the halves exchanged, so that each pair moves every coordinate.
      block.kept = flow.blocks.back().moved;
      block.moved = flow.blocks.back().kept;
    } else {
      auto order = next_split(parted, random);
      if (all_in_one) random.shuffle(order);
      // The last block takes whichever coordinates chance has left unmoved.
      if (all_in_one && i + 1 == network.blocks) {
        const auto was_moved = [&](std::size_t feature) {
          return std::ranges::any_of(flow.blocks, [&](const CouplingBlock& earlier) {
            return std::ranges::count(earlier.moved, feature) > 0;
          });
        };
        std::ranges::stable_partition(order, was_moved);
      }
      const auto middle = order.begin() + static_cast<std::ptrdiff_t>(features / 2);
      block.kept.assign(order.begin(), middle);
      block.moved.assign(middle, order.end());
    }
    auto widths = network.hidden.value();
    widths.push_back(block.moved.size() * block.transform.parameters());
    block.subnet =
        lay_out_mlp(flow.context() + block.kept.size(), widths, network.activation, offset);
    if (all_in_one) {
      block.global = DenseLayer{.outputs = 2 * features, .offset = block.subnet.back().end()};
    }
    if (network.permutation == Permutation::soft && i % couplings == couplings - 1) {
      block.rotation = random_rotation(features, random);
    }
    offset = block.end();
    flow.blocks.push_back(std::move(block));
  }
  return flow;
}

}  // namespace unsmear
