#include <algorithm>
#include <cmath>

#include "unsmear/runtime/stored.hpp"

namespace unsmear {
namespace {

/// A network's values, as they are read layer by layer.
struct Values {
  std::vector<float> parameters;
  WeightSpread spread;
};

/// A tensor of exactly `size` finite values.
const std::vector<float>& finite_tensor(const TensorFile& file, const std::string& name,
                                        std::size_t size) {
  const auto& all = file.get<float>(name);
  require_sound(size > 0 && all.size() == size &&
                    std::ranges::all_of(all, [](float value) { return std::isfinite(value); }),
                name);
  return all;
}

Json store_layers(const MlpLayout& layers, const float* parameters, const WeightSpread& spread,
                  const std::string& name, TensorFile& file) {
  Json list = Json::array();
  for (const auto& layer : layers) {
    const auto prefix = formatted("{}.{}.", name, list.size());
    file.put(prefix + "weight",
             std::vector(parameters + layer.offset, parameters + layer.bias_offset()),
             {layer.outputs, layer.inputs});
    file.put(prefix + "bias",
             std::vector(parameters + layer.bias_offset(), parameters + layer.slope_offset()));
    if (layer.activation == Activation::prelu) {
      file.put(prefix + "slopes",
               std::vector(parameters + layer.slope_offset(), parameters + layer.end()));
    }
    const auto own = std::ranges::find(spread.layers, layer.offset,
                                       [](const LayerSpread& entry) { return entry.layer.offset; });
    const bool gaussian = own != spread.layers.end();
    if (gaussian) {
      file.put(prefix + "left", own->left, {layer.outputs, layer.outputs});
      file.put(prefix + "right", own->right, {layer.inputs + 1, layer.inputs + 1});
      file.put(prefix + "widths", own->widths, {layer.outputs, layer.inputs + 1});
    }
    list.push_back({{"type", gaussian ? "gaussian_dense" : "dense"},
                    {"activation", spelling(layer.activation)}});
  }
  return list;
}

/// Appends the layers' values to `values`.
MlpLayout restore_layers(const Setting& json, std::size_t inputs, const std::string& name,
                         const TensorFile& file, Values& values) {
  MlpLayout layers;
  for (const auto& entry : json.list()) {
    const bool gaussian = entry["type"].choice({"dense", "gaussian_dense"}) == 1;
    const auto prefix = formatted("{}.{}.", name, layers.size());
    const std::size_t outputs = file.get<float>(prefix + "bias").size();
    const auto tensor = [&](const char* part, std::size_t size) {
      return finite_tensor(file, prefix + part, size);
    };
    auto& parameters = values.parameters;
    layers.push_back(
        {inputs, outputs, entry["activation"].choice<Activation>(), parameters.size()});
    for (const auto& part : {tensor("weight", inputs * outputs), tensor("bias", outputs)}) {
      parameters.insert(parameters.end(), part.begin(), part.end());
    }
    if (layers.back().activation == Activation::prelu) {
      std::ranges::copy(tensor("slopes", outputs), std::back_inserter(parameters));
    }
    if (gaussian) {
      LayerSpread& own = values.spread.layers.emplace_back(layers.back());
      own.left = tensor("left", outputs * outputs);
      own.right = tensor("right", (inputs + 1) * (inputs + 1));
      own.widths = tensor("widths", outputs * (inputs + 1));
    }
    inputs = outputs;
  }
  return layers;
}

}  // namespace

Json store_mlp(const Mlp& mlp, const std::string& name, TensorFile& file) {
  return {{"type", "perceptron"},
          {"inputs", mlp.layout().front().inputs},
          {"layers", store_layers(mlp.layout(), mlp.parameters().data(), mlp.spread(),
                                  name + ".layers", file)}};
}

Mlp restore_mlp(const Setting& json, const std::string& name, const TensorFile& file) {
  std::ignore = json["type"].choice({"perceptron"});
  Values values;
  auto layers = restore_layers(json["layers"], json["inputs"].count(1, 1 << 16), name + ".layers",
                               file, values);
  require_sound(!layers.empty(), json.path());
  return {std::move(layers), std::move(values.parameters), std::move(values.spread)};
}

Json store_flow(const Flow& flow, const std::string& name, TensorFile& file) {
  const auto& layout = flow.layout();
  const auto store = [&](const MlpLayout& part, const std::string& prefix) {
    return store_layers(part, flow.parameters().data(), flow.spread(), prefix, file);
  };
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
                      {"subnet", store(block.subnet, prefix + ".subnet")}});
    if (const auto& global = block.global) {
      const float* all = flow.parameters().data();
      file.put(prefix + ".global", std::vector(all + global->offset, all + global->end()),
               {2, layout.features});
      layers.back()["global"] = true;
    }
    if (!block.rotation.empty()) {
      file.put(prefix + ".rotation", block.rotation, {layout.features, layout.features});
      layers.back()["rotation"] = true;
    }
  }
  return {{"type", "flow"},
          {"features", layout.features},
          {"conditions", layout.conditions},
          {"conditioner", store(layout.conditioner, name + ".conditioner")},
          {"layers", layers}};
}

Flow restore_flow(const Setting& json, const std::string& name, const TensorFile& file) {
  std::ignore = json["type"].choice({"flow"});
  Values values;
  FlowLayout layout{json["features"].count(1, Side::most_numbers),
                    json["conditions"].count(1, 1 << 16)};
  layout.conditioner =
      restore_layers(json["conditioner"], layout.conditions, name + ".conditioner", file, values);
  for (const auto& entry : json["layers"].list()) {
    std::ignore = entry["type"].choice({"coupling"});
    const auto prefix = formatted("{}.layers.{}", name, layout.blocks.size());
    CouplingBlock& block = layout.blocks.emplace_back();
    block.transform = {
        entry["transform"].choice<Coupling>(), entry["bins"].count(2, Transform::most_bins),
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
                                  prefix + ".subnet", file, values);
    require_sound(!block.subnet.empty() && block.subnet.back().outputs ==
                                               block.moved.size() * block.transform.parameters(),
                  entry.path());
    if (entry.find("global")) {
      block.global = DenseLayer{.outputs = 2 * layout.features, .offset = values.parameters.size()};
      std::ranges::copy(finite_tensor(file, prefix + ".global", block.global->outputs),
                        std::back_inserter(values.parameters));
    }
    if (entry.find("rotation")) {
      block.rotation = finite_tensor(file, prefix + ".rotation", layout.features * layout.features);
    }
  }
  require_sound(!layout.blocks.empty(), json.path());
  return {std::move(layout), std::move(values.parameters), std::move(values.spread)};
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

}  // namespace unsmear
