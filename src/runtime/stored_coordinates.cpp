#include <algorithm>
#include <limits>

#include "unsmear/runtime/stored.hpp"

namespace unsmear {
namespace {

// In the order of the enumerations.
const std::vector<std::string> slot_kinds{"particle", "collection", "number", "numbers"};
const std::vector<std::string> step_kinds{"number", "mass",    "fixed_mass", "particle", "system",
                                          "recoil", "closing", "decay",      "momentum", "balance"};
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
                                             "log_rest_energy",
                                             "energy",
                                             "px",
                                             "py",
                                             "pz",
                                             "lepton_flavour",
                                             "mass_class",
                                             "is_sentinel"};
const std::vector<std::string> quantity_kinds{
    "number",       "pt",      "energy",        "mass",       "eta",       "abs_eta",
    "abs_rapidity", "delta_r", "abs_delta_eta", "leading_pt", "scalar_pt", "spacelike"};

/// A sentinel may be the largest double.
double any_number(const Setting& json) {
  return json.number(std::numeric_limits<double>::lowest(), std::numeric_limits<double>::max());
}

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
  return {{"particles", chart.particles}, {"sums", chart.sums}, {"steps", steps},
          {"sorted", chart.sorted},       {"cuts", cuts},       {"most_energy", chart.most_energy}};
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
  chart.most_energy = json["most_energy"].number(0);
  for (const auto& cut : json["cuts"].list()) {
    chart.cuts.push_back(
        {cut["particle"].count(0, nodes), cut["pt_min"].number(), cut["eta_max"].number()});
    require_sound(chart.cuts.back().particle < chart.particles.size(), cut.path());
  }
  return chart;
}

Json store_dealing(const Dealing& dealing) {
  Json roles = Json::array();
  for (const auto& role : dealing.roles) {
    roles.push_back({{"slot", role.slot},
                     {"kind", role.kind},
                     {"particles", role.particles},
                     {"mother_mass", role.mother_mass},
                     {"sister", role.sister}});
  }
  return {{"roles", roles},
          {"most_lost", dealing.most_lost},
          {"reference", dealing.reference},
          {"balancing", dealing.balancing},
          {"anchors", dealing.anchors}};
}

Dealing restore_dealing(const Setting& json, const Side& truth, const Side& reco) {
  Dealing dealing{{},
                  json["most_lost"].count(0, Dealing::most_roles),
                  places(json["reference"], reco.width(), 4),
                  places(json["balancing"], reco.width(), 4),
                  places(json["anchors"], truth.width(), 4)};
  const auto roles = json["roles"].list();
  require_sound(!roles.empty() && roles.size() <= Dealing::most_roles, json.path());
  for (const auto& entry : roles) {
    const std::size_t own = dealing.roles.size();
    const auto& role = dealing.roles.emplace_back(
        entry["slot"].count(0, reco.slots().size() - 1), entry["kind"].count(0, own),
        places(entry["particles"], truth.width(), 4), entry["mother_mass"].number(0),
        entry["sister"].count(0, roles.size() - 1));
    const Slot& slot = reco.slots()[role.slot];
    require_sound(slot.kind == Slot::Kind::collection && slot.size <= Side::most_members &&
                      dealing.roles[role.kind].slot == role.slot &&
                      dealing.roles[role.kind].kind == role.kind &&
                      (role.mother_mass == 0 || role.sister != own),
                  entry.path());
  }
  return dealing;
}

Json store_thresholds(std::span<const Threshold> thresholds) {
  Json all = Json::array();
  for (const auto& [quantity, range] : thresholds) {
    all.push_back({{"name", quantity.name},
                   {"type", quantity_kinds.at(static_cast<std::size_t>(quantity.kind))},
                   {"offsets", quantity.offsets},
                   {"range", interval_json(range)}});
  }
  return all;
}

std::vector<Threshold> restore_thresholds(const Setting& json, const Side& truth) {
  std::vector<Threshold> all;
  for (const auto& entry : json.list()) {
    const auto kind = static_cast<Quantity::Kind>(entry["type"].choice(quantity_kinds));
    auto offsets = places(entry["offsets"], truth.width(), kind == Quantity::Kind::number ? 1 : 4);
    require_sound(!offsets.empty(), entry.path());
    all.push_back({{entry["name"].text(), kind, std::move(offsets)}, entry["range"].interval()});
  }
  return all;
}

}  // namespace

void store_sentinels(std::span<const Sentinel> sentinels, Json& parent) {
  for (const auto& [place, value, stand_in] : sentinels) {
    parent["sentinels"].push_back({{"place", place}, {"value", value}, {"stand_in", stand_in}});
  }
}

std::vector<Sentinel> restore_sentinels(const Setting& parent, const Side& side) {
  std::vector<Sentinel> sentinels;
  if (const auto list = parent.find("sentinels")) {
    for (const auto& entry : list->list()) {
      sentinels.push_back({entry["place"].count(0, side.width() - 1), any_number(entry["value"]),
                           any_number(entry["stand_in"])});
    }
  }
  return sentinels;
}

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
    store_map(target.map, formatted("{}.targets.{}", name, targets.size()), file);
    targets.push_back({{"residual", target.residual}});
  }
  for (const auto& [feature, may_be_missing, map] : c.conditions) {
    store_map(map, formatted("{}.conditions.{}", name, conditions.size()), file);
    conditions.push_back({{"name", feature.name},
                          {"type", feature_kinds.at(static_cast<std::size_t>(feature.kind))},
                          {"first", feature.first},
                          {"second", feature.second},
                          {"mass", feature.mass},
                          {"recoil", feature.recoil},
                          {"may_be_missing", may_be_missing}});
    if (feature.kind == Feature::Kind::is_sentinel)
      conditions.back()["sentinel"] = feature.sentinel;
  }
  Json json{
      {"truth", store_side(c.truth)}, {"reco", store_side(c.reco)}, {"chart", store_chart(c.chart)},
      {"azimuth", c.azimuth},         {"targets", targets},         {"conditions", conditions}};
  if (!c.sets.empty()) json["sets"] = c.sets;
  if (!c.thresholds.empty()) json["thresholds"] = store_thresholds(c.thresholds);
  store_sentinels(c.sentinels, json);
  if (c.is_cartesian()) {
    const std::vector shape(2, c.whitening.size());
    file.put(name + ".whitening.mean", c.whitening.mean);
    file.put(name + ".whitening.matrix", c.whitening.matrix, shape);
    file.put(name + ".whitening.inverse", c.whitening.inverse, shape);
    json["whitening"] = {{"log_determinant", c.whitening.log_determinant}};
  }
  if (c.dealing.is_active()) json["dealing"] = store_dealing(c.dealing);
  return json;
}

Coordinates restore_coordinates(const Setting& json, const std::string& name,
                                const TensorFile& file) {
  Coordinates c{restore_side(json["truth"]), restore_side(json["reco"])};
  if (const auto dealing = json.find("dealing")) {
    c.dealing = restore_dealing(*dealing, c.truth, c.reco);
    c.dealt = c.dealing.view_side(c.reco);
  }
  if (const auto sets = json.find("sets")) c.sets = sets->counts(1, Side::most_members);
  const Side& view = c.view_side();
  c.chart = restore_chart(json["chart"], c.truth, view);
  c.azimuth = places(json["azimuth"], view.width(), 4);
  c.sentinels = restore_sentinels(json, view);
  if (const auto list = json.find("thresholds")) c.thresholds = restore_thresholds(*list, c.truth);

  const auto axes = c.chart.axes();
  const auto targets = json["targets"].list();
  require_sound(targets.size() == axes.size() && axes.size() <= Side::most_numbers, json.path());
  for (std::size_t i = 0; i < axes.size(); ++i) {
    c.targets.push_back({axes[i], targets[i]["residual"].flag(),
                         restore_map(formatted("{}.targets.{}", name, i), file)});
  }
  if (const auto whitening = json.find("whitening")) {
    c.whitening.mean = file.get<double>(name + ".whitening.mean");
    c.whitening.matrix = file.get<double>(name + ".whitening.matrix");
    c.whitening.inverse = file.get<double>(name + ".whitening.inverse");
    c.whitening.log_determinant = (*whitening)["log_determinant"].number();
    require_sound(c.whitening.size() == axes.size() &&
                      c.whitening.matrix.size() == axes.size() * axes.size() &&
                      c.whitening.inverse.size() == c.whitening.matrix.size(),
                  whitening->path());
  }
  for (const auto& entry : json["conditions"].list()) {
    const auto kind = static_cast<Feature::Kind>(entry["type"].choice(feature_kinds));
    const bool is_sentinel = kind == Feature::Kind::is_sentinel;
    const bool reads_number = is_sentinel || kind == Feature::Kind::number;
    Feature feature{entry["name"].text(),
                    kind,
                    places(entry["first"], view.width(), reads_number ? 1 : 4),
                    places(entry["second"], view.width(), 4),
                    entry["mass"].number(0),
                    places(entry["recoil"], view.width(), 4),
                    is_sentinel ? any_number(entry["sentinel"]) : 0};
    require_sound(!feature.first.empty(), entry.path());
    auto map = restore_map(formatted("{}.conditions.{}", name, c.conditions.size()), file);
    c.conditions.push_back({std::move(feature), entry["may_be_missing"].flag(), std::move(map)});
  }
  return c;
}

}  // namespace unsmear
