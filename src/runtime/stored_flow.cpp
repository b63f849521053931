#include <algorithm>
#include <cmath>

#include "unsmear/runtime/stored.hpp"

namespace unsmear {
namespace {

Json store_mlp(const MlpLayout& layers, const float* parameters, const std::string& name,
               TensorFile& file) {
  Json list = Json::array();
  for (const auto& layer : layers) {
    const auto prefix = std::format("{}.{}.", name, list.size());
    file.put(prefix + "weight",
             std::vector(parameters + layer.offset, parameters + layer.bias_offset()),
             {layer.outputs, layer.inputs});
    file.put(prefix + "bias",
             std::vector(parameters + layer.bias_offset(), parameters + layer.end()));
    list.push_back({{"type", "dense"}, {"activation", spelling(layer.activation)}});
  }
  return list;
}

/// Appends the layers' values to `parameters`.
MlpLayout restore_mlp(const Setting& json, std::size_t inputs, const std::string& name,
                      const TensorFile& file, std::vector<float>& parameters) {
  MlpLayout layers;
  for (const auto& entry : json.list()) {
    std::ignore = entry["type"].choice({"dense"});
    const auto prefix = std::format("{}.{}.", name, layers.size());
    const auto& weights = file.get<float>(prefix + "weight");
    const auto& bias = file.get<float>(prefix + "bias");
    require_sound(!bias.empty() && weights.size() == inputs * bias.size(), entry.path());
    layers.push_back(
        {inputs, bias.size(), entry["activation"].choice<Activation>(), parameters.size()});
    parameters.insert(parameters.end(), weights.begin(), weights.end());
    parameters.insert(parameters.end(), bias.begin(), bias.end());
    inputs = bias.size();
  }
  return layers;
}

}  // namespace

Json store_flow(const Flow& flow, const std::string& name, TensorFile& file) {
  const auto& layout = flow.layout();
  Json layers = Json::array();
  for (const auto& block : layout.blocks) {
    const auto prefix = std::format("{}.layers.{}", name, layers.size());
    file.put(prefix + ".kept", std::vector<std::int64_t>(block.kept.begin(), block.kept.end()));
    file.put(prefix + ".moved", std::vector<std::int64_t>(block.moved.begin(), block.moved.end()));
    layers.push_back(
        {{"type", "coupling"},
         {"transform", spelling(block.transform.kind)},
         {"bins", block.transform.bins},
         {"bound", block.transform.bound},
         {"clamp", block.transform.clamp},
         {"subnet", store_mlp(block.subnet, flow.parameters().data(), prefix + ".subnet", file)}});
  }
  return {{"type", "flow"},
          {"features", layout.features},
          {"conditions", layout.conditions},
          {"conditioner",
           store_mlp(layout.conditioner, flow.parameters().data(), name + ".conditioner", file)},
          {"layers", layers}};
}

Flow restore_flow(const Setting& json, const std::string& name, const TensorFile& file) {
  std::ignore = json["type"].choice({"flow"});
  std::vector<float> parameters;
  FlowLayout layout{json["features"].count(1, Side::most_numbers),
                    json["conditions"].count(1, 1 << 16)};
  layout.conditioner =
      restore_mlp(json["conditioner"], layout.conditions, name + ".conditioner", file, parameters);
  for (const auto& entry : json["layers"].list()) {
    std::ignore = entry["type"].choice({"coupling"});
    const auto prefix = std::format("{}.layers.{}", name, layout.blocks.size());
    CouplingBlock& block = layout.blocks.emplace_back();
    block.transform = {entry["transform"].choice<Coupling>(),
                       entry["bins"].count(2, Transform::most_bins),
                       static_cast<float>(entry["bound"].number(0.1, 100)),
                       static_cast<float>(entry["clamp"].number(0.01, 30))};

    std::vector<bool> used(layout.features);
    for (const auto& [part, features] :
         {std::pair{".kept", &block.kept}, {".moved", &block.moved}}) {
      for (const std::size_t feature : file.get<std::int64_t>(prefix + part)) {
        require_sound(feature < used.size() && !used[feature], entry.path());
        used[feature] = true;
        features->push_back(feature);
      }
    }
    block.subnet = restore_mlp(entry["subnet"], layout.context() + block.kept.size(),
                               prefix + ".subnet", file, parameters);
    require_sound(!block.subnet.empty() && block.subnet.back().outputs ==
                                               block.moved.size() * block.transform.parameters(),
                  entry.path());
  }
  require_sound(!layout.blocks.empty() &&
                    std::ranges::all_of(parameters, [](float p) { return std::isfinite(p); }),
                json.path());
  return {std::move(layout), std::move(parameters)};
}

}  // namespace unsmear
