#include "unsmear/measure/measurement_model.hpp"

#include <algorithm>
#include <cmath>

#include "unsmear/measure/scan.hpp"
#include "unsmear/nn/stored_networks.hpp"
#include "unsmear/reconstruction/stored_assignment.hpp"
#include "unsmear/runtime/model_file.hpp"
#include "unsmear/spec/analysis_json.hpp"

namespace unsmear {
namespace {

/// Named networks and arrays, on their way into a file.
struct Storer {
  TensorFile file;
  Json networks = Json::object();

  void put(const std::string& name, const Flow& flow) {
    networks[name] = store_flow(flow, name, file);
  }
  void put(const std::string& name, const Mlp& mlp) { networks[name] = store_mlp(mlp, name, file); }
  template <class Network>
  void put(const std::string& name, const std::optional<Network>& network) {
    if (network) put(name, *network);
  }
  Json put(const std::string& name, const PartonFlow& parton) {
    put(name, parton.flow);
    return parton.coordinates.store(name + ".coordinates", file);
  }
};

/// Reads them back. Each function checks the sizes that its user relies on.
struct Restorer {
  const TensorFile& file;
  Setting networks;

  [[nodiscard]] std::optional<Flow> flow(const std::string& name, std::size_t features,
                                         std::size_t conditions) const {
    const auto json = networks.find(name);
    if (!json) return std::nullopt;
    auto flow = restore_flow(*json, name, file);
    require_sound(flow.layout().features == features && flow.layout().conditions == conditions,
                  name);
    return flow;
  }
  [[nodiscard]] std::optional<Mlp> mlp(const std::string& name, std::size_t inputs) const {
    const auto json = networks.find(name);
    if (!json) return std::nullopt;
    auto mlp = restore_mlp(*json, name, file);
    require_sound(mlp.layout().front().inputs == inputs && mlp.layout().back().outputs == 1, name);
    return mlp;
  }
  [[nodiscard]] PartonFlow parton_flow(const std::string& name, const Setting& json,
                                       const EventSchema& truth) const {
    const auto c = Coordinates::restore(json, name + ".coordinates", file);
    const auto own = flow(name, c.targets.size(), c.conditions.size());
    require_sound(own && c.sampled == truth, name);
    return {c, *own};
  }
};

Json store_group(const Topology::Group& group, const GroupDensity& density, const std::string& name,
                 Storer& storer) {
  density.scaler.store(name + ".inputs", storer.file);
  storer.put(name + ".gate", density.gate);
  Json kinds = Json::array();
  for (const auto& [mapping, direction, momentum, attributes] : density.kinds) {
    const auto own = formatted("{}.{}", name, kinds.size());
    storer.put(own + ".direction", direction);
    storer.put(own + ".momentum", momentum);
    storer.put(own + ".attributes", attributes.network);
    if (!group.attributes.empty()) storer.file.put(own + ".marginals", attributes.marginals);
    mapping.hint_scaler.store(own + ".hints", storer.file);
    for (std::size_t i = 0; i < mapping.maps.size(); ++i) {
      mapping.maps[i].store(formatted("{}.maps.{}", own, i), storer.file);
    }
    kinds.push_back({{"guess", mapping.guess},
                     {"offset", mapping.offset},
                     {"softness", mapping.softness},
                     {"polar", mapping.is_polar}});
    if (const auto& second = mapping.second_product) {
      kinds.back()["second_product"] = {{"pt_min", second->pt_min},
                                        {"eta_max", second->eta_max},
                                        {"is_softer", second->is_softer}};
    }
  }
  Json attributes = Json::array();
  for (const auto& bins : group.attributes) attributes.push_back(bins.store());
  return {{"attributes", attributes},       {"fewest", group.min_objects},
          {"log_pt_min", group.log_pt_min}, {"eta_max", group.eta_max},
          {"follows", group.follows},       {"origins", kinds}};
}

GroupDensity restore_group(const Setting& json, const std::string& name, Topology& topology,
                           std::size_t index, const Restorer& restorer) {
  auto& group = topology.groups[index];
  group.min_objects = json["fewest"].count(group.is_collection ? 0 : 1, group.max_objects);
  group.log_pt_min = json["log_pt_min"].number(-100, 100);
  group.eta_max = json["eta_max"].number(1e-6, 100);
  group.follows = json["follows"].flag();
  require_sound(!group.follows || (index > 0 && !topology.groups[index - 1].is_collection), name);
  if (const auto attributes = json.find("attributes"))
    std::ranges::transform(attributes->list(), std::back_inserter(group.attributes),
                           AttributeBins::restore);
  require_sound(group.attributes.size() == topology.slot_of(index).attributes.size(), name);

  const std::size_t width = SourceTable(topology, index).width();
  GroupDensity density{.scaler = Scaler::restore(name + ".inputs", restorer.file, width)};
  density.gate = restorer.mlp(name + ".gate", width);
  for (const auto& entry : json["origins"].list()) {
    const auto own = formatted("{}.{}", name, density.kinds.size());
    auto& [mapping, direction, momentum, attributes] = density.kinds.emplace_back();
    direction = restorer.flow(own + ".direction", 2, width);
    momentum = restorer.flow(own + ".momentum", 1, width + SourceMapping::hints);
    if (!group.attributes.empty()) {
      const std::size_t edges = AttributeQuestions::count_edges(group.attributes);
      attributes = {restorer.file.get<double>(own + ".marginals"),
                    restorer.mlp(own + ".attributes", width + SourceMapping::hints + 1 + edges +
                                                          group.attributes.size())};
      require_sound(attributes.marginals.size() == edges, own);
    }
    mapping.guess = entry["guess"].count(0, ObjectSource::guesses - 1);
    mapping.offset = entry["offset"].number();
    if (const auto polar = entry.find("polar")) mapping.is_polar = polar->flag();
    if (const auto second = entry.find("second_product")) {
      mapping.second_product = {(*second)["pt_min"].number(0, 1e9),
                                (*second)["eta_max"].number(0, 100), (*second)["is_softer"].flag()};
    }
    mapping.hint_scaler = Scaler::restore(own + ".hints", restorer.file, SourceMapping::hints);
    const auto softness = entry["softness"].list();
    require_sound(softness.size() == mapping.maps.size(), own);
    for (std::size_t i = 0; i < mapping.maps.size(); ++i) {
      mapping.softness[i] = softness[i].number(1e-6, 1e6);
      mapping.maps[i] = QuantileMap::restore(formatted("{}.maps.{}", own, i), restorer.file);
    }
  }
  require_sound(density.kinds.size() == source_kinds(topology, index).size(), name);
  return density;
}

Json store_missing(const Topology::Missing& missing, const MissingDensity& density,
                   Storer& storer) {
  storer.put("missing", density.flow);
  density.scaler.store("missing.inputs", storer.file);
  for (std::size_t i = 0; i < density.maps.size(); ++i)
    density.maps.at(i).store(formatted("missing.maps.{}", i), storer.file);
  return {{"pt_min", missing.pt_min}, {"guess", spelling(density.guess)}};
}

MissingDensity restore_missing(const Setting& json, Topology& topology, const Restorer& restorer) {
  topology.missing.value().pt_min = json["pt_min"].number(0, 1e9);
  MissingDensity density{json["guess"].choice<MissingGuess>()};
  // The width is that of the row of any event.
  const std::vector<Momentum> nodes(topology.nodes());
  const auto event = topology.reco_event(std::vector<double>(topology.reco.width(), 1).data());
  const std::size_t width =
      MissingRows(topology, std::array{EventPair{{nodes}, &event}}, density.guess).inputs.size();
  density.scaler = Scaler::restore("missing.inputs", restorer.file, width);
  for (std::size_t i = 0; i < density.maps.size(); ++i)
    density.maps.at(i) = QuantileMap::restore(formatted("missing.maps.{}", i), restorer.file);
  density.flow = restorer.flow("missing", 2, width);
  require_sound(density.flow.has_value(), json.path());
  return density;
}

LearnedAssignment restore_learned(const Setting& json, const Assignments& assignments,
                                  const TensorFile& file) {
  const ProductChains products(assignments);
  auto chains = restore_chains(json["chains"], "assignment.chains", file, products.card,
                               products.coordinates);
  require_sound(
      !chains.roles.empty() &&
          std::ranges::equal(std::span(chains.nodes).first(chains.card_nodes), products.findings,
                             {}, &NodeFindings::kind, &NodeFindings::kind),
      json.path());
  auto network = restore_assignment(json["network"], "assignment", file, chains);
  return {std::move(chains), std::move(network)};
}

Topology restore_topology(const Setting& model, const Analysis& analysis) {
  const auto truth = EventSchema::restore(model["truth"]),
             reco = EventSchema::restore(model["reco"]);
  const auto fits = [](const std::vector<ObjectSpec>& objects, const EventSchema& schema) {
    return std::ranges::equal(objects, schema.slots(), {}, &ObjectSpec::name, &Slot::name) &&
           std::ranges::max(schema.slots(), {}, &Slot::size).size <= EventSchema::max_objects;
  };
  require_sound(fits(analysis.truth, truth) && fits(analysis.reco, reco), "the card");
  Topology topology(analysis, truth, reco);
  const auto sees_balance = model.find("sees_balance");
  topology.sees_balance = sees_balance && sees_balance->flag();
  const auto lists = model.find("lists_assignments");
  topology.lists_assignments = !lists || lists->flag();
  return topology;
}

}  // namespace

std::vector<double> Acceptance::of(const Topology& topology,
                                   std::span<const PartonEvent> events) const {
  auto inputs = parton_inputs(topology, events);
  scaler.apply(inputs);
  std::vector<double> result;
  result.reserve(events.size());
  for (const double logit : network.evaluate(inputs)) result.push_back(1 / (1 + std::exp(-logit)));
  return result;
}

std::string MeasurementModel::serialise() const {
  Storer storer;
  Json json{{"format_version", format_version},
            {"spec", analysis_json(analysis)},
            {"truth", topology.truth.store()},
            {"reco", topology.reco.store()},
            {"sorted", sorted},
            {"sees_balance", topology.sees_balance},
            {"lists_assignments", topology.lists_assignments},
            {"training", store_trainings(records)},
            {"provenance", provenance}};
  storer.file.put("masses", masses);
  storer.put("acceptance", acceptance.network);
  acceptance.scaler.store("acceptance.inputs", storer.file);
  for (std::size_t g = 0; g < topology.groups.size(); ++g) {
    json["transfer"].push_back(
        store_group(topology.groups[g], transfer.groups[g], formatted("transfer.{}", g), storer));
  }
  if (topology.missing)
    json["missing"] = store_missing(*topology.missing, transfer.missing.value(), storer);
  json["unfolding"] = storer.put("unfolding", proposal.unfolding);
  json["broad"] = storer.put("broad", proposal.broad);
  storer.put("assignment", proposal.listed_assignment);
  if (const auto& own = proposal.assignment) {
    json["assignment"] = {{"chains", store_chains(own->chains, "assignment.chains", storer.file)},
                          {"network", store_assignment(own->network, "assignment", storer.file)}};
  }
  if (background) {
    storer.put("background", background->network);
    storer.file.put("background.shares", background->shares);
  }
  json["networks"] = storer.networks;
  storer.file.description = json_text(json);
  return storer.file.serialise();
}

MeasurementModel MeasurementModel::restore(const ModelFile& file) {
  if (file.analysis.task != Task::measure) {
    throw InputError("it is for unsmear {}; a measurement's card has task = \"measure\"",
                     spelling(file.analysis.task));
  }
  const Setting json(file.json, "");
  const Restorer restorer{file.tensors, json["networks"]};
  const MeasurementAnalysis analysis(file.analysis);
  auto topology = restore_topology(json, analysis);
  const auto groups = json["transfer"].list();
  require_sound(groups.size() == topology.groups.size(), "the transfer");
  Transfer transfer;
  for (std::size_t g = 0; g < groups.size(); ++g) {
    transfer.groups.push_back(
        restore_group(groups[g], formatted("transfer.{}", g), topology, g, restorer));
  }
  if (topology.missing) transfer.missing = restore_missing(json["missing"], topology, restorer);

  const std::vector<Momentum> nodes(topology.nodes());
  const std::size_t inputs = parton_inputs(topology, std::array{PartonEvent{nodes}}).size();
  const auto network = restorer.mlp("acceptance", inputs);
  require_sound(network.has_value(), "the acceptance");
  const Acceptance acceptance{Scaler::restore("acceptance.inputs", restorer.file, inputs),
                              *network};
  const auto unfolding = restorer.parton_flow("unfolding", json["unfolding"], topology.truth);
  const Assignments assignments(analysis, topology);
  require_sound(unfolding.coordinates.given == assignments.schema(), "unfolding");
  const auto broad = restorer.parton_flow("broad", json["broad"], topology.truth);
  // It is given nothing, or in format 1 a single number.
  require_sound(broad.coordinates.given.width() <= 1, "broad");
  const std::size_t conditions = unfolding.coordinates.conditions.size();
  Proposal proposal{unfolding, broad, {}, restorer.mlp("assignment", conditions)};
  if (const auto own = json.find("assignment"))
    proposal.assignment = restore_learned(*own, assignments, file.tensors);
  const auto& masses = file.tensors.get<double>("masses");
  require_sound(masses.size() == topology.particles(), "the masses");

  MeasurementModel model{analysis, topology, masses, {}, acceptance, transfer, proposal};
  for (const auto& group : json["sorted"].list())
    model.sorted.push_back(group.places(masses.size()));
  if (const auto classifier = restorer.mlp("background", conditions)) {
    const auto& shares = file.tensors.get<double>("background.shares");
    require_sound(shares.size() == Scan(analysis.measurement.parameters).size(), "the background");
    model.background = BackgroundRatio{*classifier, shares};
  }
  model.records = restore_trainings(json["training"]);
  for (const auto& [key, value] : json["provenance"].entries())
    model.provenance[key] = value.text();
  return model;
}

MeasurementModel MeasurementModel::on(const Accelerator& accelerator) const {
  MeasurementModel model = *this;
  const auto move = [&](auto& network) { network = network.on(accelerator); };
  move(model.acceptance.network);
  move(model.proposal.unfolding.flow);
  move(model.proposal.broad.flow);
  model.transfer.for_each_network(move);
  return model;
}

}  // namespace unsmear
