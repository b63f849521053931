#include <algorithm>

#include "unsmear/runtime/stored.hpp"

namespace unsmear {
namespace {

// In the order of the enumerations.
const std::vector<std::string> slot_kinds{"particle", "collection", "number", "numbers"};
const std::vector<std::string> step_kinds{"number", "mass",   "fixed_mass", "particle",
                                          "system", "recoil", "closing",    "decay"};
const std::vector<std::string> feature_kinds{"number",
                                             "log_pt",
                                             "eta",
                                             "rapidity",
                                             "cos_phi",
                                             "sin_phi",
                                             "log_mass",
                                             "own_mass",
                                             "delta_eta",
                                             "log_delta_r",
                                             "acollinearity_along",
                                             "acollinearity_across",
                                             "axis_along_beam",
                                             "axis_along_flight",
                                             "axis_across_flight",
                                             "log_rest_energy"};

Json store_chart(const Chart& chart) {
  Json steps = Json::array(), cuts = Json::array();
  for (const auto& step : chart.steps) {
    steps.push_back({{"type", step_kinds.at(static_cast<std::size_t>(step.kind))},
                     {"node", step.node},
                     {"others", step.others},
                     {"measured_by", step.measured_by},
                     {"sister_measured_by", step.sister_measured_by},
                     {"value", step.value},
                     {"range", interval_json(step.range)},
                     {"unordered", step.unordered}});
  }
  for (const auto& cut : chart.cuts) {
    cuts.push_back({{"particle", cut.particle}, {"pt_min", cut.pt_min}, {"eta_max", cut.eta_max}});
  }
  return {{"particles", chart.particles},
          {"sums", chart.sums},
          {"steps", steps},
          {"sorted", chart.sorted},
          {"cuts", cuts}};
}

Chart restore_chart(const Setting& json, const Side& truth, const Side& reco) {
  using Kind = ChartStep::Kind;
  Chart chart{.particles = places(json["particles"], truth.width(), 4)};
  for (const auto& sum : json["sums"].list()) {
    chart.sums.push_back(places(sum, chart.particles.size()));
  }
  const std::size_t nodes = chart.particles.size() + chart.sums.size();
  require_sound(nodes <= Chart::most_nodes, json.path());

  for (const auto& entry : json["steps"].list()) {
    const auto kind = static_cast<Kind>(entry["type"].choice(step_kinds));
    const bool plain = kind == Kind::number;
    const auto& step = chart.steps.emplace_back(
        kind, entry["node"].count(0, Side::most_numbers), places(entry["others"], nodes),
        places(entry["measured_by"], reco.width(), plain ? 1 : 4),
        places(entry["sister_measured_by"], reco.width(), 4), entry["value"].number(0),
        entry["range"].interval(), entry["unordered"].flag());
    const bool splits = kind == Kind::closing || kind == Kind::decay;
    require_sound(
        step.node < (plain ? truth.width() : nodes) && (!splits || step.others.size() >= 2),
        entry.path());
  }
  for (const auto& group : json["sorted"].list()) {
    chart.sorted.push_back(places(group, chart.particles.size()));
  }
  require_sound(chart.most_labellings() <= Chart::labelling_limit, json.path());
  for (const auto& cut : json["cuts"].list()) {
    chart.cuts.push_back(
        {cut["particle"].count(0, nodes), cut["pt_min"].number(), cut["eta_max"].number()});
    require_sound(chart.cuts.back().particle < chart.particles.size(), cut.path());
  }
  return chart;
}

}  // namespace

Json store_side(const Side& side) {
  Json slots = Json::array();
  for (const auto& slot : side.slots()) {
    slots.push_back({{"name", slot.name},
                     {"type", slot_kinds.at(static_cast<std::size_t>(slot.kind))},
                     {"size", slot.size}});
  }
  return slots;
}

Side restore_side(const Setting& json) {
  Side side;
  for (const auto& slot : json.list()) {
    side.add(slot["name"].text(), static_cast<Slot::Kind>(slot["type"].choice(slot_kinds)),
             slot["size"].count(1, Side::most_numbers));
  }
  require_sound(side.width() > 0, json.path());
  return side;
}

Indices places(const Setting& json, std::size_t size, std::size_t width) {
  auto all = json.counts(0, size);
  require_sound(std::ranges::all_of(all, [&](std::size_t place) { return place + width <= size; }),
                json.path());
  return all;
}

void store_map(const QuantileMap& map, const std::string& name, TensorFile& file) {
  auto table = map.x;
  table.insert(table.end(), map.z.begin(), map.z.end());
  table.insert(table.end(), map.slopes.begin(), map.slopes.end());
  file.put(name, table, {3, map.x.size()});
}

QuantileMap restore_map(const std::string& name, const TensorFile& file) {
  const auto& table = file.get<double>(name);
  const auto z = table.begin() + std::ssize(table) / 3, slopes = z + std::ssize(table) / 3;
  QuantileMap map{{table.begin(), z}, {z, slopes}, {slopes, table.end()}};
  require_sound(map.is_well_formed(), name);
  return map;
}

Json store_coordinates(const Coordinates& c, const std::string& name, TensorFile& file) {
  Json targets = Json::array(), conditions = Json::array();
  for (const auto& target : c.targets) {
    store_map(target.map, std::format("{}.targets.{}", name, targets.size()), file);
    targets.push_back({{"residual", target.residual}});
  }
  for (const auto& [feature, may_be_missing, map] : c.conditions) {
    store_map(map, std::format("{}.conditions.{}", name, conditions.size()), file);
    conditions.push_back({{"name", feature.name},
                          {"type", feature_kinds.at(static_cast<std::size_t>(feature.kind))},
                          {"first", feature.first},
                          {"second", feature.second},
                          {"mass", feature.mass},
                          {"recoil", feature.recoil},
                          {"may_be_missing", may_be_missing}});
  }
  return {
      {"truth", store_side(c.truth)}, {"reco", store_side(c.reco)}, {"chart", store_chart(c.chart)},
      {"azimuth", c.azimuth},         {"targets", targets},         {"conditions", conditions}};
}

Coordinates restore_coordinates(const Setting& json, const std::string& name,
                                const TensorFile& file) {
  Coordinates c{restore_side(json["truth"]), restore_side(json["reco"])};
  c.chart = restore_chart(json["chart"], c.truth, c.reco);
  c.azimuth = places(json["azimuth"], c.reco.width(), 4);

  const auto axes = c.chart.axes();
  const auto targets = json["targets"].list();
  require_sound(targets.size() == axes.size() && axes.size() <= Side::most_numbers, json.path());
  for (std::size_t i = 0; i < axes.size(); ++i) {
    c.targets.push_back({axes[i], targets[i]["residual"].flag(),
                         restore_map(std::format("{}.targets.{}", name, i), file)});
  }
  for (const auto& entry : json["conditions"].list()) {
    const auto kind = static_cast<Feature::Kind>(entry["type"].choice(feature_kinds));
    Feature feature{entry["name"].text(),
                    kind,
                    places(entry["first"], c.reco.width(), kind == Feature::Kind::number ? 1 : 4),
                    places(entry["second"], c.reco.width(), 4),
                    entry["mass"].number(0),
                    places(entry["recoil"], c.reco.width(), 4)};
    require_sound(!feature.first.empty(), entry.path());
    auto map = restore_map(std::format("{}.conditions.{}", name, c.conditions.size()), file);
    c.conditions.push_back({std::move(feature), entry["may_be_missing"].flag(), std::move(map)});
  }
  return c;
}

}  // namespace unsmear
