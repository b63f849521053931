#include "unsmear/nn/stored_networks.hpp"

#include <algorithm>
#include <cmath>

namespace unsmear {
namespace {

/// Returns a tensor of exactly `size` finite values.
const std::vector<float>& finite_tensor(const TensorFile& file, const std::string& name,
                                        std::size_t size) {
  const auto& all = file.get<float>(name);
  require_sound(size > 0 && all.size() == size &&
                    std::ranges::all_of(all, [](float value) { return std::isfinite(value); }),
                name);
  return all;
}

/// Returns the start of the names of a Gaussian weight's further tensors, such as "layers.0.".
std::string layer_prefix(const std::string& name, const ParameterBlock& weight) {
  return name + "." + weight.name.substr(0, weight.name.rfind('.') + 1);
}

/// Describes layers whose parameters are in `file` already.
Json store_layers(const MlpLayout& layers, const std::string& name, const TensorFile& file) {
  Json list = Json::array();
  for (const auto& layer : layers) {
    const bool gaussian = file.tensors.contains(formatted("{}.{}.widths", name, list.size()));
    list.push_back({{"type", gaussian ? "gaussian_dense" : "dense"},
                    {"activation", spelling(layer.activation)}});
  }
  return list;
}

/// Reads layers whose parameters start at `offset`, which moves to their end.
MlpLayout restore_layers(const Setting& json, std::size_t inputs, const std::string& name,
                         const TensorFile& file, std::size_t& offset) {
  MlpLayout layers;
  for (const auto& entry : json.list()) {
    const auto prefix = formatted("{}.{}.", name, layers.size());
    const bool gaussian = entry["type"].choice({"dense", "gaussian_dense"}) == 1;
    require_sound(gaussian == file.tensors.contains(prefix + "widths"), entry.path());
    layers.push_back({inputs, file.get<float>(prefix + "bias").size(),
                      entry["activation"].choice<Activation>(), offset});
    inputs = layers.back().outputs;
    offset = layers.back().end();
  }
  return layers;
}

void store_parameters(const ParameterBlocks& blocks, std::span<const float> values,
                      const WeightSpread& spread, const std::string& name, TensorFile& file) {
  store_blocks(blocks, values, name, file);
  for (const auto& block : blocks) {
    for (const auto& [weight, left, right, widths] : spread.layers) {
      if (weight.offset != block.offset) continue;
      const std::size_t rows = block.shape[0], columns = block.shape[1] + 1;
      file.put(layer_prefix(name, block) + "left", left, {rows, rows});
      file.put(layer_prefix(name, block) + "right", right, {columns, columns});
      file.put(layer_prefix(name, block) + "widths", widths, {rows, columns});
    }
  }
}

/// Returns the network of this layout, with the parameters that `store_parameters` has put.
template <class Network, class Layout>
Network with_parameters(Layout layout, const std::string& name, const TensorFile& file) {
  auto values = restore_blocks(blocks_of(layout), name, file);
  WeightSpread spread;
  for (const auto& block : blocks_of(layout)) {
    const auto prefix = layer_prefix(name, block);
    if (!block.is_weight || !file.tensors.contains(prefix + "widths")) continue;
    const std::size_t rows = block.shape[0], columns = block.shape[1] + 1;
    LayerSpread& own = spread.layers.emplace_back(block);
    own.left = finite_tensor(file, prefix + "left", rows * rows);
    own.right = finite_tensor(file, prefix + "right", columns * columns);
    own.widths = finite_tensor(file, prefix + "widths", rows * columns);
  }
  return {std::move(layout), std::move(values), std::move(spread)};
}

}  // namespace

void store_blocks(const ParameterBlocks& blocks, std::span<const float> values,
                  const std::string& name, TensorFile& file) {
  for (const auto& block : blocks) {
    file.put(name + "." + block.name,
             std::vector(values.data() + block.offset, values.data() + block.end()), block.shape);
  }
}

std::vector<float> restore_blocks(const ParameterBlocks& blocks, const std::string& name,
                                  const TensorFile& file) {
  std::vector<float> values;
  for (const auto& block : blocks) {
    std::ranges::copy(finite_tensor(file, name + "." + block.name, block.size()),
                      std::back_inserter(values));
  }
  return values;
}

Json store_mlp(const Mlp& mlp, const std::string& name, TensorFile& file) {
  store_parameters(blocks_of(mlp.layout()), mlp.parameters(), mlp.spread(), name, file);
  return {{"type", "perceptron"},
          {"inputs", mlp.layout().front().inputs},
          {"layers", store_layers(mlp.layout(), name + ".layers", file)}};
}

Mlp restore_mlp(const Setting& json, const std::string& name, const TensorFile& file) {
  std::ignore = json["type"].choice({"perceptron"});
  std::size_t offset = 0;
  auto layers = restore_layers(json["layers"], json["inputs"].count(1, 1 << 16), name + ".layers",
                               file, offset);
  require_sound(!layers.empty(), json.path());
  return with_parameters<Mlp>(std::move(layers), name, file);
}

Json store_flow(const Flow& flow, const std::string& name, TensorFile& file) {
  const auto& layout = flow.layout();
  store_parameters(blocks_of(layout), flow.parameters(), flow.spread(), name, file);
  Json layers = Json::array();
  for (const auto& block : layout.blocks) {
    const auto prefix = formatted("{}.layers.{}", name, layers.size());
    file.put(prefix + ".kept", std::vector<std::int64_t>(block.kept.begin(), block.kept.end()));
    file.put(prefix + ".moved", std::vector<std::int64_t>(block.moved.begin(), block.moved.end()));
    layers.push_back({{"type", "coupling"},
                      {"transform", spelling(block.transform.kind)},
                      {"spline", spelling(block.transform.spline)},
                      {"bins", block.transform.bins},
                      {"bound", block.transform.bound},
                      {"clamp", block.transform.clamp},
                      {"subnet", store_layers(block.subnet, prefix + ".subnet", file)}});
    if (block.global) layers.back()["global"] = true;
    if (!block.rotation.empty()) {
      file.put(prefix + ".rotation", block.rotation, {layout.features, layout.features});
      layers.back()["rotation"] = true;
    }
  }
  return {{"type", "flow"},
          {"features", layout.features},
          {"conditions", layout.conditions},
          {"conditioner", store_layers(layout.conditioner, name + ".conditioner", file)},
          {"layers", layers}};
}

Flow restore_flow(const Setting& json, const std::string& name, const TensorFile& file) {
  std::ignore = json["type"].choice({"flow"});
  std::size_t offset = 0;
  FlowLayout layout{json["features"].count(1, 1 << 11), json["conditions"].count(1, 1 << 16)};
  layout.conditioner =
      restore_layers(json["conditioner"], layout.conditions, name + ".conditioner", file, offset);
  for (const auto& entry : json["layers"].list()) {
    std::ignore = entry["type"].choice({"coupling"});
    const auto prefix = formatted("{}.layers.{}", name, layout.blocks.size());
    CouplingBlock& block = layout.blocks.emplace_back();
    block.transform = {
        entry["transform"].choice<Coupling>(), entry["bins"].count(2, Transform::max_bins),
        static_cast<float>(entry["bound"].number(0.1, 100)),
        static_cast<float>(entry["clamp"].number(0.01, 30)), entry["spline"].choice<SplineKind>()};

    std::vector<bool> used(layout.features);
    for (const auto& [part, features] :
         {std::pair{".kept", &block.kept}, {".moved", &block.moved}}) {
      for (const std::size_t feature : file.get<std::int64_t>(prefix + part)) {
        require_sound(feature < used.size() && !used[feature], entry.path());
        used[feature] = true;
        features->push_back(feature);
      }
    }
    block.subnet = restore_layers(entry["subnet"], layout.context() + block.kept.size(),
                                  prefix + ".subnet", file, offset);
    require_sound(!block.subnet.empty() && block.subnet.back().outputs ==
                                               block.moved.size() * block.transform.parameters(),
                  entry.path());
    if (entry.find("global")) {
      block.global = DenseLayer{.outputs = 2 * layout.features, .offset = offset};
      offset = block.global->end();
    }
    if (entry.find("rotation")) {
      block.rotation = finite_tensor(file, prefix + ".rotation", layout.features * layout.features);
    }
  }
  require_sound(!layout.blocks.empty(), json.path());
  return with_parameters<Flow>(std::move(layout), name, file);
}

Json store_losses(const LossCurve& losses) {
  Json list = Json::array();
  for (const auto& [step, training, validation] : losses) {
    list.push_back({{"step", step}, {"training", training}, {"validation", validation}});
  }
  return list;
}

LossCurve restore_losses(const Setting& json) {
  LossCurve losses;
  for (const auto& point : json.list()) {
    losses.push_back({static_cast<std::int64_t>(point["step"].count(0, 1ULL << 62)),
                      point["training"].number(), point["validation"].number()});
  }
  return losses;
}

Json store_trainings(std::span<const TrainingRecord> trainings) {
  Json list = Json::array();
  for (const auto& [name, losses, best_step] : trainings) {
    list.push_back({{"name", name}, {"best_step", best_step}, {"losses", store_losses(losses)}});
  }
  return list;
}

std::vector<TrainingRecord> restore_trainings(const Setting& json) {
  std::vector<TrainingRecord> trainings;
  for (const auto& entry : json.list()) {
    auto& record = trainings.emplace_back(entry["name"].text());
    record.losses = restore_losses(entry["losses"]);
    record.best_step = static_cast<std::int64_t>(entry["best_step"].count(0, 1ULL << 62));
  }
  return trainings;
}

}  // namespace unsmear
