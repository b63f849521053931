#include "unsmear/measure/learned_assignment.hpp"

#include <algorithm>
#include <cmath>

#include "unsmear/base/errors.hpp"
#include "unsmear/base/log_terms.hpp"
#include "unsmear/base/quantile.hpp"

namespace unsmear {
namespace {

/// Sorts the objects of the roles that have no order among them.
void sort_alike(const Assignments& assignments, auto& objects) {
  const auto& roles = assignments.roles();
  for (std::size_t r = 0; r < roles.size(); ++r) {
    for (std::size_t later = r + 1; later < roles.size(); ++later) {
      if (roles[later] == roles[r] && objects[later] < objects[r])
        std::swap(objects[r], objects[later]);
    }
  }
}

}  // namespace

ProductChains::ProductChains(const Assignments& assignments) {
  const Topology& topology = assignments.topology();
  auto products = assignments.roles();
  for (std::size_t g = 0; g < topology.groups.size(); ++g) {
    const auto& group = topology.groups[g];
    if (!group.is_collection && !group.nodes.empty()) products.push_back({g, group.nodes[0]});
  }
  if (assignments.roles().size() > DecayChains::max_roles ||
      products.size() > Process::max_particles) {
    throw InputError(
        "{} objects of [reco] measure something, {} of them in collections, but a measurement "
        "takes at most {} and {}; shorten some `measures`",
        products.size(), assignments.roles().size(), Process::max_particles,
        DecayChains::max_roles);
  }

  coordinates.given = topology.reco;
  for (const auto& slot : topology.reco.slots()) card.reco.push_back({slot.name});
  std::vector<std::vector<std::string>> parts(topology.names.size());
  for (const auto& product : products) {
    const auto name = formatted("product {}", card.truth.size());
    card.truth.push_back({name});
    coordinates.sampled.add(name, Slot::Kind::particle, 1);
    card.reco[topology.groups[product.group].slot].measures.push_back(name);
    parts[product.node].push_back(name);
    findings.push_back({.is_fixed = true,
                        .is_sharp = !topology.groups[product.group].is_collection,
                        .kind = static_cast<std::size_t>(std::ranges::find(products, product) -
                                                         products.begin())});
  }

  const Process process(assignments.analysis(), topology.truth, assignments.schema());
  const auto gather = [&](const auto& gather_within, std::size_t node) -> void {
    for (const auto daughter : process.nodes[node].daughters) {
      gather_within(gather_within, daughter);
      std::ranges::copy(parts[daughter], std::back_inserter(parts[node]));
    }
    if (parts[node].size() < 2) return;
    card.resonances.push_back(
        {topology.names[node], std::exchange(parts[node], {topology.names[node]})});
    findings.push_back({.constrains = true, .kind = findings.size()});
  };
  for (const auto root : process.roots) gather(gather, root);
}

Assignment as_leaves(const Assignments& assignments, const RecoObjects& objects,
                     const RecoEvent& event, const Indices& assignment) {
  Assignment leaves = objects.fixed;
  for (std::size_t r = 0; r < assignment.size(); ++r) {
    const std::size_t group = assignments.roles()[r].group;
    const auto own = objects.in(assignments.topology().groups[group].slot);
    const auto found =
        std::ranges::find(own, assignment[r] - event.starts[group], &RecoObject::index);
    leaves.at(r) = static_cast<std::uint16_t>(&*found - objects.all.data());
  }
  sort_alike(assignments, leaves);
  return leaves;
}

DecayChains derive_product_chains(const Assignments& assignments, std::span<const RecoEvent> events,
                                  const EventTable& rows, std::span<const Indices> chosen) {
  const ProductChains products(assignments);
  DecayChains chains(products.card, products.coordinates, DecayChains::Balance::none,
                     products.findings);
  chains.fit_input_maps(rows);
  std::vector<std::vector<double>> masses(chains.card_nodes);
  std::vector<double> pts;
  for (std::size_t e = 0; e < events.size(); ++e) {
    const RecoObjects objects(chains, rows[e]);
    const auto leaves = as_leaves(assignments, objects, events[e], chosen[e]);
    for (std::size_t node = 0; node < masses.size(); ++node) {
      FourVector sum;
      for (const auto leaf : chains.nodes[node].leaves) sum += objects.all[leaves.at(leaf)].p;
      masses[node].push_back(std::log(sum.mass() + mass_offset));
    }
    pts.push_back(objects.all[leaves[0]].pt);
  }
  for (std::size_t node = products.card.truth.size(); node < masses.size(); ++node) {
    auto& own = chains.nodes[node];
    own.mass = own.reco_mass = std::exp(median(masses[node]));
    own.reco_width =
        std::max((quantile(masses[node], 0.84) - quantile(masses[node], 0.16)) / 2, 1e-3);
  }
  chains.scale = median(pts) / 3;
  return chains;
}

std::vector<RankedAssignment> LearnedAssignment::rank(const Assignments& assignments,
                                                      const RecoEvent& event) const {
  std::vector<double> row(chains.given.width()), logs;
  assignments.topology().write_row(event, row.data());
  const RecoObjects objects(chains, row.data());
  std::vector<RankedAssignment> ranked;
  for (const auto& scored : AssignmentTrees(chains, &network, {&objects, 1}).shortlist(0)) {
    const Assignment& leaves = scored.objects;
    const auto has_own_object = [&](std::size_t role) {
      return leaves.at(role) != no_object && takers_of(chains, leaves, leaves.at(role)) == 1;
    };
    if (!std::ranges::all_of(chains.roles, has_own_object)) continue;
    Indices& places = ranked.emplace_back().assignment;
    for (const auto& role : assignments.roles())
      places.push_back(event.starts[role.group] + objects.all[leaves.at(places.size())].index);
    sort_alike(assignments, places);
    logs.push_back(scored.log_probability);
  }
  const double total = log_sum(logs);
  for (std::size_t i = 0; i < logs.size(); ++i) ranked[i].probability = std::exp(logs[i] - total);
  return ranked;
}

}  // namespace unsmear
