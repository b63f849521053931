#include "unsmear/reconstruction/stored_assignment.hpp"

#include "unsmear/nn/stored_networks.hpp"

namespace unsmear {
namespace {

/// The widths of an assignment's features, as an event of arbitrary objects gives them.
struct AssignmentWidths {
  explicit AssignmentWidths(const DecayChains& chains) {
    const std::vector<double> given(chains.given.width(), 1);
    const RecoObjects reco(chains, given.data());
    const auto all = describe_objects(chains, reco);
    objects = all.objects.size() / all.count;
    pairs = all.pairs.size() / pairs_among(all.count);
    const RoleOptions role(chains, reco, reco.fixed, 0);
    options = role.features.size() / role.objects.size();
    std::vector<float> features;
    describe_assignment(chains, reco, reco.fixed, features);
    whole = features.size() / chains.roots.size();
  }

  std::size_t objects = 0, pairs = 0, options = 0, whole = 0;
};

}  // namespace

Json store_scaled(const ScaledMlp& mlp, const std::string& name, TensorFile& file) {
  mlp.scaler.store(name + ".inputs", file);
  return store_mlp(mlp.network, name, file);
}

ScaledMlp restore_scaled(const Setting& json, const std::string& name, const TensorFile& file,
                         std::size_t inputs) {
  ScaledMlp mlp{Scaler::restore(name + ".inputs", file, inputs), restore_mlp(json, name, file)};
  const auto& layers = mlp.network.layout();
  require_sound(layers.front().inputs == inputs && layers.back().outputs == 1, name);
  return mlp;
}

Json store_chains(const DecayChains& chains, const std::string& name, TensorFile& file) {
  Json nodes = Json::array();
  for (const auto& node : std::span(chains.nodes).first(chains.card_nodes)) {
    nodes.push_back({{"mass", node.mass},
                     {"fixed", node.is_fixed},
                     {"constrains", node.constrains},
                     {"sharp", node.is_sharp},
                     {"can_trail", node.can_trail},
                     {"kind", node.kind},
                     {"reco_mass", node.reco_mass},
                     {"reco_width", node.reco_width}});
  }
  for (const auto place : chains.input_places())
    chains.input_maps[place].store(formatted("{}.inputs.{}", name, place), file);
  return {{"nodes", nodes}, {"scale", chains.scale}, {"balance", spelling(chains.balance)}};
}

DecayChains restore_chains(const Setting& json, const std::string& name, const TensorFile& file,
                           const Analysis& analysis, const Coordinates& coordinates) {
  std::vector<NodeFindings> findings;
  for (const auto& node : json["nodes"].list()) {
    findings.push_back({node["mass"].number(0), node["fixed"].flag(), node["constrains"].flag(),
                        node["sharp"].flag(), node["can_trail"].flag(),
                        node["kind"].count(0, max_nodes), node["reco_mass"].number(0),
                        node["reco_width"].number(1e-9)});
  }
  DecayChains chains(analysis, coordinates, json["balance"].choice<DecayChains::Balance>(),
                     findings);
  require_sound(findings.size() == chains.card_nodes, json.path());
  chains.input_maps.resize(chains.given.width());
  for (const auto place : chains.input_places())
    chains.input_maps[place] = QuantileMap::restore(formatted("{}.inputs.{}", name, place), file);
  chains.scale = json["scale"].number(1e-9);
  return chains;
}

Json store_assignment(const AssignmentNetwork& network, const std::string& name, TensorFile& file) {
  const auto& [shape, objects, pairs, options] = network.inputs;
  objects.store(name + ".objects", file);
  pairs.store(name + ".pairs", file);
  options.store(name + ".options", file);
  store_blocks(shape.blocks(), network.attention_parameters(), name, file);
  const Ranker& ranker = network.ranker.value();
  return {{"ranker", store_scaled(ranker, name + ".ranker", file)},
          {"calibration", ranker.calibration},
          {"ranker_weight", ranker.own_weight},
          {"scorer_weight", ranker.proposed_weight},
          {"width", shape.width},
          {"heads", shape.heads},
          {"layers", shape.layers},
          {"scorer", store_mlp(network.scorer, name + ".scorer", file)}};
}

AssignmentNetwork restore_assignment(const Setting& json, const std::string& name,
                                     const TensorFile& file, const DecayChains& chains) {
  const AssignmentWidths widths(chains);
  const AttentionShape shape{widths.objects, widths.pairs, json["width"].count(2, 1024),
                             json["heads"].count(1, 64), json["layers"].count(1, 64)};
  AssignmentInputs inputs{shape, Scaler::restore(name + ".objects", file, widths.objects),
                          Scaler::restore(name + ".pairs", file, widths.pairs),
                          Scaler::restore(name + ".options", file, widths.options)};
  auto scorer = restore_mlp(json["scorer"], name + ".scorer", file);
  require_sound(shape.width % shape.heads == 0 && scorer.layout().back().outputs == 1 &&
                    scorer.layout().front().inputs == inputs.scorer_width(),
                json.path());
  AssignmentNetwork network(std::move(inputs), restore_blocks(shape.blocks(), name, file),
                            std::move(scorer));
  network.ranker = Ranker{restore_scaled(json["ranker"], name + ".ranker", file, widths.whole),
                          json["ranker_weight"].number(0, 10), json["scorer_weight"].number(0, 10)};
  const auto calibration = json["calibration"].list();
  require_sound(calibration.size() == 2, json.path());
  network.ranker->calibration = {calibration[0].number(-10, 10), calibration[1].number(0, 10)};
  return network;
}

}  // namespace unsmear
