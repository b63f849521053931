#include "unsmear/base/setting.hpp"
#include "unsmear/base/tensor_file.hpp"
#include "unsmear/mapping/coordinates.hpp"

namespace unsmear {

// The keys "truth" and "reco" hold the sampled and the given objects, which a fold has the other
// way round.
Json Coordinates::store(const std::string& name, TensorFile& file) const {
  Json json{{"truth", sampled.store()}, {"reco", given.store()},    {"chart", mapping.store()},
            {"azimuth", azimuth},       {"targets", Json::array()}, {"conditions", Json::array()}};
  for (const auto& target : targets) {
    target.map.store(formatted("{}.targets.{}", name, json["targets"].size()), file);
    json["targets"].push_back({{"residual", target.residual}});
  }
  for (const auto& [feature, may_be_missing, map] : conditions) {
    map.store(formatted("{}.conditions.{}", name, json["conditions"].size()), file);
    json["conditions"].emplace_back(feature.store())["may_be_missing"] = may_be_missing;
  }
  if (!sets.empty()) json["sets"] = sets;
  if (!thresholds.empty()) json["thresholds"] = store_thresholds(thresholds);
  store_sentinels(sentinels, json);
  if (is_cartesian()) json["whitening"] = whitening.store(name + ".whitening", file);
  if (jet_assignment.is_active()) json["dealing"] = jet_assignment.store();
  return json;
}

Coordinates Coordinates::restore(const Setting& json, const std::string& name,
                                 const TensorFile& file) {
  Coordinates c{EventSchema::restore(json["truth"]), EventSchema::restore(json["reco"])};
  require_sound(c.sampled.width() > 0, json.path());
  // Format 1 gives a generator one reco number of this name, which is always 0.
  const bool has_placeholder = c.given.find("(nothing)") != nullptr;
  if (has_placeholder) c.given = {};
  if (const auto jet_assignment = json.find("dealing")) {
    c.jet_assignment = JetAssignment::restore(*jet_assignment, c.sampled, c.given);
    c.assigned = c.jet_assignment.view_schema(c.given);
  }
  if (const auto sets = json.find("sets")) c.sets = sets->counts(1, EventSchema::max_objects);
  const EventSchema& view = c.view_schema();
  c.mapping = PhaseSpaceMapping::restore(json["chart"], c.sampled, view);
  c.azimuth = json["azimuth"].places(view.width(), 4);
  c.sentinels = restore_sentinels(json, view);
  if (const auto list = json.find("thresholds"))
    c.thresholds = restore_thresholds(*list, c.sampled);

  const auto axes = c.mapping.axes();
  const auto targets = json["targets"].list();
  require_sound(targets.size() == axes.size() && axes.size() <= EventSchema::max_numbers,
                json.path());
  for (std::size_t i = 0; i < axes.size(); ++i) {
    c.targets.push_back({axes[i], targets[i]["residual"].flag(),
                         QuantileMap::restore(formatted("{}.targets.{}", name, i), file)});
  }
  if (const auto own = json.find("whitening"))
    c.whitening = Whitening::restore(*own, name + ".whitening", file, axes.size());
  for (const auto& entry : json["conditions"].list()) {
    auto feature = has_placeholder ? Feature{entry["name"].text(), Feature::Kind::constant}
                                   : Feature::restore(entry, view);
    auto map = QuantileMap::restore(formatted("{}.conditions.{}", name, c.conditions.size()), file);
    c.conditions.push_back({std::move(feature), entry["may_be_missing"].flag(), std::move(map)});
  }
  return c;
}

}  // namespace unsmear
