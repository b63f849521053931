#include <algorithm>
#include <cmath>

#include "unsmear/runtime/model_file.hpp"
#include "unsmear/runtime/stored.hpp"
#include "unsmear/runtime/tagger.hpp"
#include "unsmear/spec/analysis_json.hpp"

namespace unsmear {
namespace {

std::string map_name(std::size_t place) { return formatted("inputs.{}", place); }

TaggerInputs restore_inputs(const Setting& model, const ModelFile& stored) {
  TaggerInputs inputs{restore_side(model["reco"])};
  inputs.sentinels = restore_sentinels(model, inputs.side);
  const auto& slots = inputs.side.slots();
  require_sound(
      std::ranges::equal(stored.analysis.reco, slots, {}, &ObjectSpec::name, &Slot::name) &&
          std::ranges::none_of(slots, &Slot::has_particles),
      "the card");
  inputs.maps.reserve(inputs.side.width());
  for (std::size_t place = 0; place < inputs.side.width(); ++place) {
    inputs.maps.push_back(restore_map(map_name(place), stored.tensors));
  }
  return inputs;
}

InputResiduals restore_residuals(const ModelFile& stored, const TaggerInputs& inputs) {
  const TaggerSpec& spec = stored.analysis.tagger;
  const auto& places = stored.tensors.get<std::int64_t>("residuals.places");
  const auto conditions = protected_places(spec, inputs.side);
  InputResiduals residuals{
      {places.begin(), places.end()},
      Normaliser::restore("residuals", stored.tensors, places.size(), inputs.width(conditions))};
  const auto& limits = stored.tensors.get<float>("residuals.limits");
  require_sound(limits.size() == 2 * conditions.size(), "residuals.limits");
  for (std::size_t i = 0; i < limits.size(); i += 2) {
    require_sound(limits[i] <= limits[i + 1], "residuals.limits");
    residuals.limits.push_back({limits[i], limits[i + 1]});
  }
  require_sound(std::ranges::is_sorted(residuals.places) &&
                    std::ranges::includes(seen_places(spec, inputs.side), residuals.places),
                "the residuals");
  return residuals;
}

QuantileCorrection restore_correction(const Setting& networks, const ModelFile& stored,
                                      const TaggerInputs& inputs) {
  const TaggerSpec& spec = stored.analysis.tagger;
  const TensorFile& file = stored.tensors;
  const auto flow = [&](const std::string& name,
                        const std::vector<std::size_t>& widths) -> std::optional<Flow> {
    const auto found = networks.find(name);
    if (!found) return std::nullopt;
    auto own = restore_flow(*found, name, file);
    require_sound(
        own.layout().features == 1 && std::ranges::count(widths, own.layout().conditions) > 0,
        found->path());
    return own;
  };
  const auto map = restore_map("logit", file);
  const std::size_t columns = protected_columns(spec, inputs).size();
  const std::size_t conditions = inputs.width(protected_places(spec, inputs.side));
  const auto shuffled = flow("shuffled", {columns, columns + conditions});
  if (const auto last = flow("correction", {conditions})) return {map, shuffled, *last};
  return {map, shuffled,
          QuantileCorrection::Adjustment{Normaliser::restore("adjustment", file, 1, conditions),
                                         restore_map("adjustment.map", file)}};
}

}  // namespace

Tagger Tagger::restore(const ModelFile& stored) {
  if (stored.analysis.task != Task::tag) {
    throw InputError("it was trained for `unsmear {}`", spelling(stored.analysis.task));
  }
  const Setting model(stored.json, "");
  const TensorFile& file = stored.tensors;
  const TaggerSpec& spec = stored.analysis.tagger;
  const auto inputs = restore_inputs(model, stored);
  TaggerContent content{stored.analysis, inputs,
                        restore_mlp(model["networks"]["classifier"], "classifier", file)};
  if (file.tensors.contains("residuals.places")) {
    content.residuals = restore_residuals(stored, inputs);
  }
  const auto& layers = content.classifier.layout();
  require_sound(layers.front().inputs == inputs.width(seen_places(spec, inputs.side)) &&
                    layers.back().outputs == 1,
                "the classifier");
  if (spec.method == TagMethod::quantile) {
    content.correction = restore_correction(model["networks"], stored, inputs);
  }
  content.cuts = file.get<double>("cuts");
  require_sound(content.cuts.size() == TaggerContent::working_points &&
                    std::ranges::all_of(content.cuts, [](double s) { return s >= 0 && s <= 1; }),
                "cuts");
  if (const auto lambda = model.find("lambda")) content.lambda = lambda->number(0, 1e300);
  for (const auto& entry : model["training"].list()) {
    auto& record = content.trainings.emplace_back();
    record.name = entry["name"].text();
    record.losses = restore_losses(entry["losses"]);
    record.best_step = static_cast<std::int64_t>(entry["best_step"].count(0, 1ULL << 62));
  }
  for (const auto& [key, value] : model["provenance"].entries()) {
    content.provenance[key] = value.text();
  }
  return Tagger(std::move(content));
}

std::string Tagger::serialise() const {
  TensorFile file;
  Json model{{"format_version", format_version},
             {"spec", analysis_json(content_->analysis)},
             {"reco", store_side(side())}};
  store_sentinels(content_->inputs.sentinels, model);
  for (std::size_t place = 0; place < side().width(); ++place) {
    store_map(content_->inputs.maps[place], map_name(place), file);
  }
  model["networks"]["classifier"] = store_mlp(content_->classifier, "classifier", file);
  if (const auto& residuals = content_->residuals) {
    const auto& places = residuals->places;
    file.put("residuals.places", std::vector<std::int64_t>(places.begin(), places.end()));
    residuals->normaliser.store("residuals", file);
    std::vector<float> limits;
    for (const auto& [low, high] : residuals->limits) limits.insert(limits.end(), {low, high});
    file.put("residuals.limits", limits);
  }
  if (const auto& correction = content_->correction) {
    store_map(correction->map, "logit", file);
    if (correction->shuffled) {
      model["networks"]["shuffled"] = store_flow(*correction->shuffled, "shuffled", file);
    }
    if (const auto* flow = std::get_if<Flow>(&correction->last)) {
      model["networks"]["correction"] = store_flow(*flow, "correction", file);
    } else {
      const auto& adjustment = std::get<QuantileCorrection::Adjustment>(correction->last);
      adjustment.normaliser.store("adjustment", file);
      store_map(adjustment.map, "adjustment.map", file);
    }
  }
  file.put("cuts", content_->cuts);
  put(model, "lambda", content_->lambda);
  model["training"] = Json::array();
  for (const auto& [name, losses, best_step] : content_->trainings) {
    model["training"].push_back(
        {{"name", name}, {"best_step", best_step}, {"losses", store_losses(losses)}});
  }
  model["provenance"] = content_->provenance;
  file.description = json_text(model);
  return file.serialise();
}

Tagger Tagger::load(const std::filesystem::path& path) {
  const auto file = ModelFile::load(path);
  return in_context(ModelFile::context(path), [&] { return restore(file); });
}

}  // namespace unsmear
