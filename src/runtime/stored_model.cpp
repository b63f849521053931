#include <algorithm>

#include "unsmear/nn/stored_networks.hpp"
#include "unsmear/reconstruction/reconstruction.hpp"
#include "unsmear/runtime/model_file.hpp"
#include "unsmear/runtime/model_parts.hpp"
#include "unsmear/spec/analysis_json.hpp"

namespace unsmear {
namespace {

Json store_sampler(const Sampler& sampler, TensorFile& file) {
  if (const auto* own = reconstruction_of(sampler)) return own->store("unfolding", file);
  if (const auto* inn = std::get_if<Inn>(&sampler)) {
    if (inn->direction != Direction::to_data) throw InputError("an INN is stored as its unfolding");
    inn->profile.store("fold.profile", file);
    return {{"type", "inn"},
            {"flow", store_flow(inn->flow, "unfolding", file)},
            {"coordinates", inn->coordinates.store("fold.coordinates", file)},
            {"outputs", store_outputs(inn->outputs)}};
  }
  if (const auto* generator = std::get_if<Generator>(&sampler)) {
    return {{"type", "generator"},
            {"noise", generator->noise},
            {"gaussian", generator->gaussian},
            {"network", store_mlp(generator->network, "unfolding", file)}};
  }
  if (const auto* flows = std::get_if<FlowEnsemble>(&sampler)) {
    Json members = Json::array();
    for (const auto& flow : *flows)
      members.push_back(store_flow(flow, formatted("unfolding.{}", members.size()), file));
    return {{"type", "ensemble"}, {"members", members}};
  }
  return store_flow(std::get<Flow>(sampler), "unfolding", file);
}

Inn restore_inn(const Setting& json, const Coordinates& c, const TensorFile& file) {
  Inn inn{restore_flow(json["flow"], "unfolding", file)};
  inn.coordinates = Coordinates::restore(json["coordinates"], "fold.coordinates", file);
  inn.outputs = restore_outputs(json["outputs"]);
  inn.profile = RecoProfile::restore("fold.profile", file, inn.coordinates.conditions.size());
  const auto& other = inn.coordinates;
  const auto is_plain = [](const Coordinates& own) {
    return own.is_cartesian() && !own.jet_assignment.is_active() && own.sets.empty();
  };
  require_sound(is_plain(c) && is_plain(other) && other.sampled.slots() == c.given.slots() &&
                    other.given.slots() == c.sampled.slots() && inn.flow.layout().conditions == 1 &&
                    inn.flow.layout().features >= std::max(c.targets.size(), other.targets.size()),
                "the network");
  return inn;
}

Sampler restore_sampler(const Setting& json, const Analysis& analysis, Coordinates& c,
                        const TensorFile& file) {
  const auto type = json["type"].text();
  if (type == "reconstruction") {
    require_sound(analysis.task == Task::unfold && !c.jet_assignment.is_active(), json.path());
    c.is_reconstructed = true;
    return std::make_shared<Reconstruction>(
        Reconstruction::restore(json, "unfolding", file, analysis, c));
  }
  if (type == "inn") return restore_inn(json, c, file);
  if (type == "generator") {
    Generator generator{restore_mlp(json["network"], "unfolding", file)};
    generator.noise = json["noise"].count(0, generator.network.layout().front().inputs - 1);
    generator.gaussian = json["gaussian"].flag();
    require_sound(generator.features() == c.targets.size(), "the network");
    return generator;
  }
  if (type != "ensemble") return restore_flow(json, "unfolding", file);
  FlowEnsemble flows;
  for (const auto& member : json["members"].list())
    flows.push_back(restore_flow(member, formatted("unfolding.{}", flows.size()), file));
  require_sound(flows.size() > 1, "the ensemble");
  return flows;
}

std::string encoder_name(std::size_t set) { return formatted("set_encoder_{}", set); }

/// Restores the networks that stand before the flow.
void restore_front(const Setting& networks, const TensorFile& file, ModelParts& parts) {
  const auto& c = parts.coordinates;
  if (c.jet_assignment.is_active()) {
    const auto& layers =
        parts.assignment_network.emplace(restore_mlp(networks["dealer"], "dealer", file)).layout();
    require_sound(layers.front().inputs == c.conditions.size() && layers.back().outputs == 1,
                  "the assignment network");
  }
  std::size_t taken = 0;
  for (const auto& set : c.sets) {
    const auto name = encoder_name(parts.encoders.size());
    parts.encoders.push_back(
        Encoder::restore(networks[name], name, file, set.objects, set.features()));
    taken += set.size();
  }
  const std::size_t width = encoded_width(parts.encoders, c.conditions.size());
  const auto fits = [&](const Flow& flow) {
    return flow.layout().features == c.targets.size() && flow.layout().conditions == width;
  };
  require_sound(std::holds_alternative<Inn>(parts.sampler) ||
                    (taken <= c.conditions.size() && conditions_of(parts.sampler) == width &&
                     std::ranges::all_of(flows_of(parts.sampler), fits)),
                "the network");
}

bool describes(const ObjectSpec& object, const Slot& slot) {
  return object.name == slot.name &&
         std::ranges::equal(object.attributes, slot.attributes, {}, &NamedExpression::name);
}

Json store_networks(const ModelParts& parts, TensorFile& file) {
  Json networks{{"unfolding", store_sampler(parts.sampler, file)}};
  if (parts.assignment_network)
    networks["dealer"] = store_mlp(*parts.assignment_network, "dealer", file);
  for (std::size_t i = 0; i < parts.encoders.size(); ++i) {
    networks[encoder_name(i)] = parts.encoders[i]->store(encoder_name(i), file);
  }
  return networks;
}

void restore_networks(const Setting& networks, const TensorFile& file, ModelParts& parts) {
  parts.sampler = restore_sampler(networks["unfolding"], parts.analysis, parts.coordinates, file);
  if (!parts.coordinates.is_reconstructed) restore_front(networks, file, parts);
}

std::string k_fold_prefix(std::size_t member) { return formatted("k_folds.{}.", member); }

/// The first member has the networks of `first`, and `others` describes those of the rest.
std::vector<Model> restore_k_folds(const Setting& others, const TensorFile& file,
                                   const ModelParts& first) {
  std::vector members{Model(first)};
  for (const auto& networks : others.list()) {
    ModelParts parts = first;
    parts.encoders.clear();
    restore_networks(networks, file.under(k_fold_prefix(members.size())), parts);
    require_sound(parts.sampler.index() == first.sampler.index(), networks.path());
    members.emplace_back(std::move(parts));
    require_sound(members.back().assigned_collections() == members[0].assigned_collections(),
                  networks.path());
  }
  require_sound(members.size() == first.analysis.training.k_folds, others.path());
  return members;
}

}  // namespace

Model Model::restore(const ModelFile& stored) {
  stored.require_task(stored.analysis.task == Task::unfold || stored.analysis.selects_samples());
  const Setting model(stored.json, "");
  const TensorFile& file = stored.tensors;
  const auto c = Coordinates::restore(model["coordinates"], "coordinates", file);
  require_sound(std::ranges::equal(stored.analysis.sampled(), c.sampled.slots(), describes) &&
                    std::ranges::equal(stored.analysis.given(), c.given.slots(), describes),
                "the card");
  ModelParts parts{stored.content(), c, SharedReconstruction(), restore_outputs(model["outputs"]),
                   RecoProfile::restore("profile", file, c.conditions.size())};
  restore_networks(model["networks"], file, parts);

  parts.losses = restore_losses(model["training"]["losses"]);
  parts.best_step = static_cast<std::int64_t>(model["training"]["best_step"].count(0, 1ULL << 62));
  if (stored.analysis.training.k_folds)
    parts.k_folds = restore_k_folds(model["k_folds"], file, parts);
  return Model(std::move(parts));
}

std::string Model::serialise() const {
  TensorFile file;
  parts_->profile.store("profile", file);
  Json json{
      {"format_version", format_version},
      {"spec", analysis_json(parts_->analysis)},
      {"coordinates", parts_->coordinates.store("coordinates", file)},
      {"networks", store_networks(*parts_, file)},
      {"outputs", store_outputs(parts_->outputs)},
      {"training", {{"best_step", parts_->best_step}, {"losses", store_losses(parts_->losses)}}},
      {"provenance", parts_->provenance}};
  for (std::size_t i = 1; i < parts_->k_folds.size(); ++i) {
    TensorFile own;
    json["k_folds"].push_back(store_networks(parts_->k_folds[i].parts(), own));
    file.put_all(k_fold_prefix(i), own);
  }
  file.description = json_text(json);
  return file.serialise();
}

Model Model::parse(std::string_view bytes) { return restore(ModelFile::parse(bytes)); }

Model Model::load(const std::filesystem::path& path) {
  const auto file = ModelFile::load(path);
  return in_context(ModelFile::context(path), [&] { return restore(file); });
}

}  // namespace unsmear
