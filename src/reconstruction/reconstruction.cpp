#include "unsmear/reconstruction/reconstruction.hpp"

#include <algorithm>

#include "unsmear/nn/stored_networks.hpp"
#include "unsmear/reconstruction/stored_assignment.hpp"

namespace unsmear {
namespace {

/// The widths of the other features, as an event of arbitrary objects gives them.
struct FeatureWidths {
  explicit FeatureWidths(const Reconstruction& model) : steps(model.plans.kinds().size()) {
    const auto& chains = model.chains;
    std::vector<double> given(chains.given.width(), 1), truth(chains.built_width(), 1);
    const RecoObjects reco(chains, given.data());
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
  std::size_t labels = 0, event = 0;
};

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
    model.assignment =
        restore_assignment(json["assignment"], name + ".assignment", file, model.chains);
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
