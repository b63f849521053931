#include <algorithm>

#include "unsmear/runtime/model.hpp"
#include "unsmear/runtime/model_file.hpp"
#include "unsmear/runtime/stored.hpp"
#include "unsmear/spec/analysis_json.hpp"
#include "unsmear/spec/card_sides.hpp"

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

Json store_outputs(const std::vector<OutputColumn>& columns) {
  Json outputs = Json::array();
  for (const auto& [info, parts] : columns) {
    outputs.push_back({{"name", info.name},
                       {"type", info.storage == Storage::float32 ? "float32" : "float64"},
                       {"shape", info.shape},
                       {"parts", parts}});
  }
  return outputs;
}

void store_profile(const RecoProfile& profile, const std::string& name, TensorFile& file) {
  const std::vector shape{profile.conditions(), RecoProfile::bins};
  for (const auto& [part, values] :
       {std::pair{"sums", &profile.sums}, {"squares", &profile.squares}}) {
    const auto end = values->begin() + static_cast<std::ptrdiff_t>(shape[0] * shape[1]);
    file.put(name + "." + part, std::vector(values->begin(), end), shape);
    if (profile.joint) file.put(name + ".joint." + part, std::vector(end, values->end()));
  }
  if (!profile.joint) return;
  const auto& [conditions, quartiles, residuals] = *profile.joint;
  const std::size_t size = conditions.size();
  file.put(name + ".joint.conditions",
           std::vector<std::int64_t>(conditions.begin(), conditions.end()));
  file.put(name + ".joint.quartiles", quartiles, {size, 3});
  file.put(name + ".joint.residuals", residuals, {size, size + 1});
}

/// Null for a model that has none.
std::shared_ptr<const JointView> restore_joint_view(const Coordinates& c, const std::string& name,
                                                    const TensorFile& file) {
  if (!file.tensors.contains(name + ".conditions")) return nullptr;
  const auto& conditions = file.get<std::int64_t>(name + ".conditions");
  JointView view{{conditions.begin(), conditions.end()},
                 file.get<double>(name + ".quartiles"),
                 file.get<double>(name + ".residuals")};
  const std::size_t size = conditions.size();
  require_sound(size > 1 && size <= JointView::most_conditions &&
                    std::ranges::max(view.conditions) < c.conditions.size() &&
                    view.quartiles.size() == 3 * size && view.residuals.size() == size * (size + 1),
                "the profile");
  return std::make_shared<const JointView>(std::move(view));
}

RecoProfile restore_profile(const Coordinates& c, const std::string& name, const TensorFile& file) {
  RecoProfile profile(c.conditions.size(), restore_joint_view(c, name + ".joint", file));
  for (const auto& [part, values] :
       {std::pair{"sums", &profile.sums}, {"squares", &profile.squares}}) {
    auto stored = file.get<double>(name + "." + part);
    if (profile.joint) {
      std::ranges::copy(file.get<double>(name + ".joint." + part), std::back_inserter(stored));
    }
    require_sound(stored.size() == values->size(), "the profile");
    *values = std::move(stored);
  }
  return profile;
}

Json store_sampler(const Sampler& sampler, TensorFile& file) {
  if (const auto* inn = std::get_if<Inn>(&sampler)) {
    if (inn->direction != Direction::to_data) throw InputError("an INN is stored as its unfolding");
    store_profile(inn->profile, "fold.profile", file);
    return {{"type", "inn"},
            {"flow", store_flow(inn->flow, "unfolding", file)},
            {"coordinates", store_coordinates(inn->coordinates, "fold.coordinates", file)},
            {"outputs", store_outputs(inn->outputs)}};
  }
  if (const auto* generator = std::get_if<Generator>(&sampler)) {
    return {{"type", "generator"},
            {"noise", generator->noise},
            {"gaussian", generator->gaussian},
            {"network", store_mlp(generator->network, "unfolding", file)}};
  }
  return store_flow(std::get<Flow>(sampler), "unfolding", file);
}

Inn restore_inn(const Setting& json, const Coordinates& c, const TensorFile& file) {
  Inn inn{restore_flow(json["flow"], "unfolding", file)};
  inn.coordinates = restore_coordinates(json["coordinates"], "fold.coordinates", file);
  inn.outputs = restore_outputs(json["outputs"]);
  inn.profile = restore_profile(inn.coordinates, "fold.profile", file);
  const auto& other = inn.coordinates;
  const auto is_plain = [](const Coordinates& own) {
    return own.is_cartesian() && !own.dealing.is_active() && own.sets.empty();
  };
  require_sound(is_plain(c) && is_plain(other) && other.truth.slots() == c.reco.slots() &&
                    other.reco.slots() == c.truth.slots() && inn.flow.layout().conditions == 1 &&
                    inn.flow.layout().features >= std::max(c.targets.size(), other.targets.size()),
                "the network");
  return inn;
}

Sampler restore_sampler(const Setting& json, const Coordinates& c, const TensorFile& file) {
  const auto type = json["type"].text();
  if (type == "inn") return restore_inn(json, c, file);
  if (type == "generator") {
    Generator generator{restore_mlp(json["network"], "unfolding", file)};
    generator.noise = json["noise"].count(0, generator.network.layout().front().inputs - 1);
    generator.gaussian = json["gaussian"].flag();
    require_sound(generator.features() == c.targets.size(), "the network");
    return generator;
  }
  auto flow = restore_flow(json, "unfolding", file);
  require_sound(flow.layout().features == c.targets.size(), "the network");
  return flow;
}

std::string encoder_name(std::size_t set) { return formatted("set_encoder_{}", set); }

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
  require_sound(std::holds_alternative<Inn>(content.sampler) ||
                    (taken <= c.conditions.size() &&
                     conditions_of(content.sampler) == c.conditions.size() - taken + given),
                "the network");
}

Json store_networks(const ModelContent& content, TensorFile& file) {
  Json networks{{"unfolding", store_sampler(content.sampler, file)}};
  if (content.dealer) networks["dealer"] = store_mlp(*content.dealer, "dealer", file);
  for (std::size_t i = 0; i < content.encoders.size(); ++i) {
    networks[encoder_name(i)] = store_mlp(content.encoders[i].network, encoder_name(i), file);
  }
  return networks;
}

}  // namespace

Model Model::restore(const ModelFile& stored) {
  if (const auto task = stored.analysis.task; task != Task::unfold && !selects_samples(task)) {
    throw InputError("it was trained for `unsmear {}`", spelling(task));
  }
  const Setting model(stored.json, "");
  const TensorFile& file = stored.tensors;
  const auto c = restore_coordinates(model["coordinates"], "coordinates", file);
  ModelContent content{stored.analysis, c, restore_sampler(model["networks"]["unfolding"], c, file),
                       restore_outputs(model["outputs"]), restore_profile(c, "profile", file)};
  restore_front(model["networks"], file, content);
  require_sound(std::ranges::equal(content.analysis.truth, c.truth.slots(), {}, &ObjectSpec::name,
                                   &Slot::name) &&
                    std::ranges::equal(content.analysis.reco, c.reco.slots(), {}, &ObjectSpec::name,
                                       &Slot::name),
                "the card");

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
  store_profile(content_->profile, "profile", file);
  file.description =
      json_text({{"format_version", format_version},
                 {"spec", analysis_json(content_->analysis)},
                 {"coordinates", store_coordinates(content_->coordinates, "coordinates", file)},
                 {"networks", store_networks(*content_, file)},
                 {"outputs", store_outputs(content_->outputs)},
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
