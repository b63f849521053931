#include <algorithm>

#include "unsmear/nn/stored_networks.hpp"
#include "unsmear/runtime/model_file.hpp"
#include "unsmear/runtime/tagger_parts.hpp"
#include "unsmear/spec/analysis_json.hpp"

namespace unsmear {
namespace {

std::string map_name(std::size_t place) { return formatted("inputs.{}", place); }

TaggerInputs restore_inputs(const Setting& model, const ModelFile& stored) {
  TaggerInputs inputs{EventSchema::restore(model["reco"])};
  require_sound(inputs.schema.width() > 0, "the card");
  inputs.sentinels = restore_sentinels(model, inputs.schema);
  const auto& slots = inputs.schema.slots();
  require_sound(
      std::ranges::equal(stored.analysis.reco, slots, {}, &ObjectSpec::name, &Slot::name) &&
          std::ranges::none_of(slots, &Slot::has_particles),
      "the card");
  inputs.maps.reserve(inputs.schema.width());
  for (std::size_t place = 0; place < inputs.schema.width(); ++place) {
    inputs.maps.push_back(QuantileMap::restore(map_name(place), stored.tensors));
  }
  return inputs;
}

InputResiduals restore_residuals(const TensorFile& file, const InputRoles& roles,
                                 const TaggerInputs& inputs) {
  const auto& places = file.get<std::int64_t>("residuals.places");
  const auto conditions = protected_places(roles, inputs.schema);
  InputResiduals residuals{
      {places.begin(), places.end()},
      Normaliser::restore("residuals", file, places.size(), inputs.width(conditions))};
  const auto& limits = file.get<float>("residuals.limits");
  require_sound(limits.size() == 2 * conditions.size(), "residuals.limits");
  for (std::size_t i = 0; i < limits.size(); i += 2) {
    require_sound(limits[i] <= limits[i + 1], "residuals.limits");
    residuals.limits.push_back({limits[i], limits[i + 1]});
  }
  require_sound(std::ranges::is_sorted(residuals.places) &&
                    std::ranges::includes(seen_places(roles, inputs.schema), residuals.places),
                "the residuals");
  return residuals;
}

QuantileCorrection restore_correction(const Setting& networks, const TensorFile& file,
                                      const InputRoles& roles, const TaggerInputs& inputs) {
  const auto flow = [&](const std::string& name, const Indices& widths) -> std::optional<Flow> {
    const auto found = networks.find(name);
    if (!found) return std::nullopt;
    auto own = restore_flow(*found, name, file);
    require_sound(
        own.layout().features == 1 && std::ranges::count(widths, own.layout().conditions) > 0,
        found->path());
    return own;
  };
  const auto map = QuantileMap::restore("logit", file);
  const std::size_t columns = protected_columns(roles, inputs).size();
  const std::size_t conditions = inputs.width(protected_places(roles, inputs.schema));
  const auto shuffled = flow("shuffled", {columns, columns + conditions});
  if (const auto last = flow("correction", {conditions})) return {map, shuffled, *last};
  return {map, shuffled,
          QuantileCorrection::Adjustment{Normaliser::restore("adjustment", file, 1, conditions),
                                         QuantileMap::restore("adjustment.map", file)}};
}

}  // namespace

Tagger Tagger::restore(const ModelFile& stored) {
  stored.require_task(stored.analysis.task == Task::tag);
  const Setting model(stored.json, "");
  const TensorFile& file = stored.tensors;
  const Setting table = model["spec"]["tagger"];
  InputRoles roles{table["protect"].texts(), {}, table["method"].text() == "drop"};
  if (const auto hide = table.find("hide")) roles.hide = hide->texts();
  const auto inputs = restore_inputs(model, stored);
  TaggerParts parts{stored.content(), roles, inputs,
                    restore_mlp(model["networks"]["classifier"], "classifier", file)};
  if (file.tensors.contains("residuals.places")) {
    parts.residuals = restore_residuals(file, roles, inputs);
  }
  const auto& layers = parts.classifier.layout();
  require_sound(layers.front().inputs == inputs.width(seen_places(roles, inputs.schema)) &&
                    layers.back().outputs == 1,
                "the classifier");
  const bool is_corrected = table["method"].text() == "quantile";
  require_sound(is_corrected == file.tensors.contains("logit"), "tagger.method");
  if (is_corrected) parts.correction = restore_correction(model["networks"], file, roles, inputs);
  parts.cuts = file.get<double>("cuts");
  require_sound(parts.cuts.size() == TaggerParts::working_points &&
                    std::ranges::all_of(parts.cuts, [](double s) { return s >= 0 && s <= 1; }),
                "cuts");
  if (const auto lambda = model.find("lambda")) parts.lambda = lambda->number(0, 1e300);
  parts.trainings = restore_trainings(model["training"]);
  return Tagger(std::move(parts));
}

std::string Tagger::serialise() const {
  TensorFile file;
  Json model{{"format_version", format_version},
             {"spec", analysis_json(parts_->analysis)},
             {"reco", schema().store()}};
  store_sentinels(parts_->inputs.sentinels, model);
  for (std::size_t place = 0; place < schema().width(); ++place) {
    parts_->inputs.maps[place].store(map_name(place), file);
  }
  model["networks"]["classifier"] = store_mlp(parts_->classifier, "classifier", file);
  if (const auto& residuals = parts_->residuals) {
    const auto& places = residuals->places;
    file.put("residuals.places", std::vector<std::int64_t>(places.begin(), places.end()));
    residuals->normaliser.store("residuals", file);
    std::vector<float> limits;
    for (const auto& [low, high] : residuals->limits) limits.insert(limits.end(), {low, high});
    file.put("residuals.limits", limits);
  }
  if (const auto& correction = parts_->correction) {
    correction->map.store("logit", file);
    if (correction->shuffled) {
      model["networks"]["shuffled"] = store_flow(*correction->shuffled, "shuffled", file);
    }
    if (const auto* flow = std::get_if<Flow>(&correction->last)) {
      model["networks"]["correction"] = store_flow(*flow, "correction", file);
    } else {
      const auto& adjustment = std::get<QuantileCorrection::Adjustment>(correction->last);
      adjustment.normaliser.store("adjustment", file);
      adjustment.map.store("adjustment.map", file);
    }
  }
  file.put("cuts", parts_->cuts);
  put(model, "lambda", parts_->lambda);
  model["training"] = store_trainings(parts_->trainings);
  model["provenance"] = parts_->provenance;
  file.description = json_text(model);
  return file.serialise();
}

Tagger Tagger::load(const std::filesystem::path& path) {
  const auto file = ModelFile::load(path);
  return in_context(ModelFile::context(path), [&] { return restore(file); });
}

}  // namespace unsmear
