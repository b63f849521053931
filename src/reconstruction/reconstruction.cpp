#include "unsmear/reconstruction/reconstruction.hpp"

#include <algorithm>

#include "unsmear/nn/stored_networks.hpp"

namespace unsmear {
namespace {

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

/// The widths of all features, as an event of arbitrary objects gives them.
struct FeatureWidths {
  explicit FeatureWidths(const Reconstruction& model) : steps(model.plans.kinds().size()) {
    const auto& chains = model.chains;
    std::vector<double> given(chains.given.width(), 1), truth(chains.built_width(), 1);
    const RecoObjects reco(chains, given.data());
    if (!chains.roles.empty()) {
      const auto all = describe_objects(chains, reco);
      objects = all.objects.size() / all.count;
      pairs = all.pairs.size() / pairs_among(all.count);
      const RoleOptions role(chains, reco, reco.fixed, 0);
      options = role.features.size() / role.objects.size();
      std::vector<float> features;
      describe_assignment(chains, reco, reco.fixed, features);
      whole = features.size() / chains.roots.size();
    }
    TruthRows rows(model.plans);
    rows.add(chains, model.plans, reco, truth.data(), Random(0));
    event = rows.event_features.size();
    if (!rows.labels.shares.empty())
      labels = rows.labels.features.size() / rows.labels.shares.size();

    for (std::size_t lost = 0; lost < std::size_t{1} << chains.roles.size(); ++lost) {
      Assignment assignment = reco.fixed;
      for (std::size_t i = 0; i < chains.roles.size(); ++i) {
        const std::size_t role = chains.roles[i], first = reco.starts[chains.nodes[role].slot];
        if ((lost >> i & 1U) == 0) assignment[role] = static_cast<std::uint16_t>(first);
      }
      const auto& plan = model.plans.of(assignment);
      for (const auto& step : plan) {
        if (step.kind == BuildStep::no_kind || steps[step.kind] > 0) continue;
        std::vector<float> features;
        std::vector<Origin> origins;
        describe_step(chains, plan, step, {chains, reco, assignment, truth.data()}, features,
                      origins);
        steps[step.kind] = features.size();
      }
    }
  }

  Indices steps;
  std::size_t objects = 0, pairs = 0, options = 0, whole = 0, labels = 0, event = 0;
};

AssignmentNetwork restore_assignment(const Setting& json, const std::string& name,
                                     const TensorFile& file, const FeatureWidths& widths) {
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

Json store_step(const StepFlow& step, const std::string& name, TensorFile& file) {
  Json flows = Json::array();
  for (const auto& flow : step.flows)
    flows.push_back(store_flow(flow, formatted("{}.flows.{}", name, flows.size()), file));
  step.scaler.store(name + ".inputs", file);
  for (std::size_t i = 0; i < step.maps.size(); ++i)
    step.maps[i].store(formatted("{}.maps.{}", name, i), file);
  return {{"absolute", step.is_absolute}, {"flows", flows}};
}

StepFlow restore_step(const Setting& json, const std::string& name, const TensorFile& file,
                      std::size_t coordinates, std::size_t features) {
  StepFlow step{{Scaler::restore(name + ".inputs", file, features)}};
  for (const auto& flag : json["absolute"].list()) {
    step.is_absolute.push_back(flag.flag());
    step.maps.push_back(
        QuantileMap::restore(formatted("{}.maps.{}", name, step.maps.size()), file));
  }
  for (const auto& entry : json["flows"].list()) {
    const auto& layout = step.flows
                             .emplace_back(restore_flow(
                                 entry, formatted("{}.flows.{}", name, step.flows.size()), file))
                             .layout();
    require_sound(layout.features == coordinates && layout.conditions == features, entry.path());
  }
  require_sound(step.maps.size() == coordinates, json.path());
  return step;
}

}  // namespace

std::vector<float> StepInputs::points(const StepKind& kind, const TruthRows::Steps& rows,
                                      Random* random, std::span<double> log_dets) const {
  std::vector<float> all(rows.coordinates.size());
  for (std::size_t at = 0; at < all.size(); ++at) {
    const std::size_t c = at % maps.size();
    double* log_det = log_dets.empty() ? nullptr : &log_dets[at / maps.size()];
    const double line =
        rows.origins[at].to_line(kind.axes[c], is_absolute[c], rows.coordinates[at], log_det);
    all[at] = static_cast<float>(
        maps[c].to_normal(line, random != nullptr ? random->uniform() : 0.5, log_det));
  }
  return all;
}

std::size_t Reconstruction::count_parameters() const {
  std::size_t count = 0;
  if (assignment)
    count += assignment->attention_parameters().size() + assignment->scorer.parameters().size();
  for (const auto& step : steps) {
    for (const auto& flow : step.flows) count += flow.parameters().size();
  }
  for (const auto* mlp : {&labels, &correction})
    count += mlp->has_value() ? (*mlp)->network.parameters().size() : 0;
  return count;
}

std::size_t Reconstruction::ensemble_size() const {
  std::size_t size = 1;
  for (const auto& step : steps) size = std::max(size, step.flows.size());
  return size;
}

bool Reconstruction::is_bayesian() const {
  return std::ranges::any_of(steps, [](const StepFlow& step) {
    return std::ranges::any_of(step.flows, &Flow::is_bayesian);
  });
}

Reconstruction Reconstruction::sampled(std::uint64_t member, Random random) const {
  Reconstruction own = *this;
  std::uint64_t key = 0;
  for (auto& step : own.steps) {
    if (!step.flows.empty())
      step.flows = {step.flows[member % step.flows.size()].sampled(random.keyed(key++))};
  }
  const auto draw = [&](Mlp& network) { network = network.sampled(random.keyed(key++)); };
  if (own.assignment) draw(own.assignment->scorer);
  if (own.assignment && own.assignment->ranker) draw(own.assignment->ranker->network);
  if (own.labels) draw(own.labels->network);
  if (own.correction) draw(own.correction->network);
  return own;
}

Json Reconstruction::store(const std::string& name, TensorFile& file) const {
  Json json{{"type", "reconstruction"},
            {"chains", store_chains(chains, name, file)},
            {"trainings", store_trainings(trainings)},
            {"steps", Json::object()}};
  if (assignment) json["assignment"] = store_assignment(*assignment, name + ".assignment", file);
  for (std::size_t kind = 0; kind < steps.size(); ++kind) {
    if (steps[kind].flows.empty()) continue;
    json["steps"][plans.kinds()[kind].name] =
        store_step(steps[kind], formatted("{}.steps.{}", name, kind), file);
  }
  if (labels) json["labels"] = store_scaled(*labels, name + ".labels", file);
  if (correction) json["correction"] = store_scaled(*correction, name + ".correction", file);
  return json;
}

Reconstruction Reconstruction::restore(const Setting& json, const std::string& name,
                                       const TensorFile& file, const Analysis& analysis,
                                       const Coordinates& coordinates) {
  Reconstruction model{restore_chains(json["chains"], name, file, analysis, coordinates)};
  model.trainings = restore_trainings(json["trainings"]);
  const FeatureWidths widths(model);
  if (!model.chains.roles.empty())
    model.assignment = restore_assignment(json["assignment"], name + ".assignment", file, widths);
  for (const auto& kind : model.plans.kinds()) {
    const std::size_t index = model.steps.size();
    const auto stored = json["steps"].find(kind.name);
    model.steps.push_back(stored ? restore_step(*stored, formatted("{}.steps.{}", name, index),
                                                file, kind.axes.size(), widths.steps[index])
                                 : StepFlow());
  }
  // A kind that these chains lack shows that they are not the ones that were trained.
  require_sound(
      std::ssize(json["steps"].entries()) ==
          std::ranges::count_if(model.steps, [](const auto& own) { return !own.flows.empty(); }),
      json.path());
  if (widths.labels > 0)
    model.labels = restore_scaled(json["labels"], name + ".labels", file, widths.labels);
  if (const auto own = json.find("correction"))
    model.correction = restore_scaled(*own, name + ".correction", file, widths.event);
  return model;
}

}  // namespace unsmear
