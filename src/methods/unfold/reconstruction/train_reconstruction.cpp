#include "unsmear/unfold/reconstruction/train_reconstruction.hpp"

#include "unsmear/base/parallel.hpp"
#include "unsmear/base/text.hpp"
#include "unsmear/unfold/reconstruction/part_fits.hpp"

namespace unsmear {
namespace {

/// Tells what the events were found to be like, so that the user can object.
void announce_chains(const Analysis& analysis, const DecayChains& chains, const Monitor& monitor) {
  const auto names_of = [&](const Indices& nodes) {
    std::vector<std::string> names;
    names.reserve(nodes.size());
    for (const auto node : nodes) names.push_back(chains.nodes[node].name);
    return names;
  };
  if (!chains.roles.empty())
    monitor.note("a classifier will tell which objects measure " +
                 join(names_of(chains.listed_roles)));
  std::vector<std::string> exchanges;
  exchanges.reserve(chains.exchanges.size());
  for (const auto& own : chains.exchanges)
    exchanges.push_back(join(names_of(own.members), " and "));
  if (!exchanges.empty() && !chains.roles.empty())
    monitor.note("assignments count as one if they only exchange " + join(exchanges, ", or "));
  if (chains.balance == DecayChains::Balance::recoiled)
    monitor.note(
        "the truth has no total pT but the reco events recoil, so the boost is learned too");
  if (analysis.collections.encoding == ObjectEncoding::set || analysis.collections.pretrain) {
    monitor.warn(
        "collections.encoding and collections.pretrain have an effect only with order = \"given\"; "
        "where jets are assigned, attention takes them in any order");
  }
}

std::vector<Assignment> true_assignments(const PartFits& fits, const DecayChains& chains) {
  std::vector<Assignment> all(fits.events.size());
  parallel_for(all.size(), 256, [&](std::size_t e) {
    Random random = fits.stream_of(e);
    all[e] = match_truth(chains, {chains, fits.events.reco[e]}, fits.events.truth[e], &random)
                 .event.objects;
  });
  return all;
}

void train_parts(PartFits fits, const Coordinates& coordinates, Reconstruction& model) {
  if (!model.chains.roles.empty()) {
    model.assignment =
        train_assignment(fits, model.chains, true_assignments(fits, model.chains), model.trainings);
  }
  {
    const Indices used = fits.at_most(200'000, "the flows learn");
    auto rows = truth_rows(fits, model, used);
    train_steps(fits, used, rows, model);
    if (!rows.labels.events.empty()) train_labels(fits, used, rows, model);
  }
  train_correction(fits, coordinates, model);
}

}  // namespace

SharedReconstruction train_reconstruction(const Analysis& analysis, const Coordinates& coordinates,
                                          const Dataset& events, std::span<const double> weights,
                                          const FitOptions& options,
                                          const Reconstruction* earlier) {
  auto model = std::make_shared<Reconstruction>(
      earlier != nullptr ? earlier->chains : derive_decay_chains(analysis, coordinates, events));
  if (earlier == nullptr) announce_chains(analysis, model->chains, options.monitor);
  if (std::ranges::count(weights, 0.0) == 0) {
    NamedFits fits(options);
    train_parts({analysis, events, weights, fits, earlier}, coordinates, *model);
    return model;
  }
  // Events without a weight would take their share of the time and the memory, and teach nothing.
  Indices kept, copies;
  std::vector<double> their_weights;
  for (std::size_t e = 0; e < events.size(); ++e) {
    if (weights[e] == 0) continue;
    kept.push_back(e);
    their_weights.push_back(weights[e]);
    if (!options.first_copies.empty()) copies.push_back(options.first_copies[e]);
  }
  FitOptions own = options;
  own.first_copies = copies;
  NamedFits fits(std::move(own));
  train_parts({analysis, events.take(kept), their_weights, fits, earlier}, coordinates, *model);
  return model;
}

bool choose_reconstruction(const Analysis& analysis, const Dataset& sample,
                           Coordinates& coordinates) {
  if (!needs_reconstruction(analysis, coordinates, sample)) return false;
  const auto chains = derive_decay_chains(analysis, coordinates, sample);
  for (auto& step : coordinates.mapping.steps) {
    auto* mass = std::get_if<maps::FixedMass>(&step);
    if (mass != nullptr && mass->node < chains.card_nodes)
      mass->value = chains.nodes[mass->node].mass;
  }
  return true;
}

}  // namespace unsmear
