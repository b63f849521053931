#include <algorithm>

#include "unsmear/runtime/model.hpp"
#include "unsmear/runtime/model_file.hpp"
#include "unsmear/runtime/stored.hpp"
#include "unsmear/spec/analysis_json.hpp"

namespace unsmear {
namespace {

std::vector<OutputColumn> restore_outputs(const Setting& json) {
  std::vector<OutputColumn> outputs;
  for (const auto& entry : json.list()) {
    const auto storage =
        entry["type"].choice({"float32", "float64"}) == 0 ? Storage::float32 : Storage::float64;
    // GCC 14 destroys an aggregate in bare nested braces twice if a later initialiser throws.
    const ColumnInfo info{entry["name"].text(), storage, false,
                          entry["shape"].counts(1, Side::most_numbers)};
    outputs.push_back({info, entry["parts"].texts()});
    double size = 1;
    for (const auto extent : info.shape) size *= static_cast<double>(extent);
    require_sound(size <= 128 * Side::most_numbers, entry.path());
  }
  return outputs;
}

std::string encoder_name(std::size_t set) { return std::format("set_encoder_{}", set); }

/// The networks that stand before the flow.
void restore_front(const Setting& networks, const TensorFile& file, ModelContent& content) {
  const auto& c = content.coordinates;
  if (c.dealing.is_active()) {
    const auto& layers =
        content.dealer.emplace(restore_mlp(networks["dealer"], "dealer", file)).layout();
    require_sound(layers.front().inputs == c.conditions.size() && layers.back().outputs == 1,
                  "the dealer");
  }
  std::size_t taken = 0, given = 0;
  for (const auto members : c.sets) {
    const auto name = encoder_name(content.encoders.size());
    const auto& encoder =
        content.encoders.emplace_back(members, restore_mlp(networks[name], name, file));
    require_sound(encoder.inputs() == members * member_features, name);
    taken += encoder.inputs();
    given += encoder.outputs();
  }
  require_sound(taken <= c.conditions.size() &&
                    content.flow.layout().conditions == c.conditions.size() - taken + given,
                "the network");
}

Json store_networks(const ModelContent& content, TensorFile& file) {
  Json networks{{"unfolding", store_flow(content.flow, "unfolding", file)}};
  if (content.dealer) networks["dealer"] = store_mlp(*content.dealer, "dealer", file);
  for (std::size_t i = 0; i < content.encoders.size(); ++i) {
    networks[encoder_name(i)] = store_mlp(content.encoders[i].network, encoder_name(i), file);
  }
  return networks;
}

}  // namespace

Model Model::restore(const ModelFile& stored) {
  if (stored.analysis.task == Task::measure) {
    throw InputError("it was trained for `unsmear measure`");
  }
  const Setting model(stored.json, "");
  const TensorFile& file = stored.tensors;
  ModelContent content{stored.analysis,
                       restore_coordinates(model["coordinates"], "coordinates", file),
                       restore_flow(model["networks"]["unfolding"], "unfolding", file),
                       restore_outputs(model["outputs"])};
  const auto& c = content.coordinates;
  require_sound(content.flow.layout().features == c.targets.size(), "the network");
  restore_front(model["networks"], file, content);
  require_sound(std::ranges::equal(content.analysis.truth, c.truth.slots(), {}, &ObjectSpec::name,
                                   &Slot::name) &&
                    std::ranges::equal(content.analysis.reco, c.reco.slots(), {}, &ObjectSpec::name,
                                       &Slot::name),
                "the card");

  content.profile.sums = file.get<double>("profile.sums");
  content.profile.squares = file.get<double>("profile.squares");
  require_sound(content.profile.sums.size() == c.conditions.size() * RecoProfile::bins &&
                    content.profile.squares.size() == content.profile.sums.size(),
                "the profile");
  content.losses = restore_losses(model["training"]["losses"]);
  content.best_step =
      static_cast<std::int64_t>(model["training"]["best_step"].count(0, 1ULL << 62));
  for (const auto& [key, value] : model["provenance"].entries()) {
    content.provenance[key] = value.text();
  }
  return Model(std::move(content));
}

std::string Model::serialise() const {
  TensorFile file;
  Json outputs = Json::array();
  for (const auto& [info, parts] : content_->outputs) {
    outputs.push_back({{"name", info.name},
                       {"type", info.storage == Storage::float32 ? "float32" : "float64"},
                       {"shape", info.shape},
                       {"parts", parts}});
  }
  const std::vector shape{content_->coordinates.conditions.size(), RecoProfile::bins};
  file.put("profile.sums", content_->profile.sums, shape);
  file.put("profile.squares", content_->profile.squares, shape);
  file.description =
      json_text({{"format_version", format_version},
                 {"spec", analysis_json(content_->analysis)},
                 {"coordinates", store_coordinates(content_->coordinates, "coordinates", file)},
                 {"networks", store_networks(*content_, file)},
                 {"outputs", outputs},
                 {"training",
                  {{"best_step", content_->best_step}, {"losses", store_losses(content_->losses)}}},
                 {"provenance", content_->provenance}});
  return file.serialise();
}

Model Model::parse(std::string_view bytes) { return restore(ModelFile::parse(bytes)); }

Model Model::load(const std::filesystem::path& path) {
  const auto file = ModelFile::load(path);
  return in_context(ModelFile::context(path), [&] { return restore(file); });
}

}  // namespace unsmear
