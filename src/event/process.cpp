#include "unsmear/event/process.hpp"

#include <algorithm>
#include <utility>

#include "unsmear/base/setting.hpp"

namespace unsmear {
namespace {

std::size_t node_named(const Process& process, const std::string& name, const std::string& user) {
  const auto found = std::ranges::find(process.nodes, name, &Process::Node::name);
  if (found == process.nodes.end()) {
    throw InputError(
        "{} needs '{}' to be a particle, but it is plain numbers; epxpypz() or ptetaphim() make a "
        "particle of four numbers",
        user, name);
  }
  return found - process.nodes.begin();
}

void find_particles(Process& process, std::size_t index) {
  auto& node = process.nodes[index];
  for (const auto daughter : node.daughters) {
    find_particles(process, daughter);
    const auto& theirs = process.nodes[daughter].particles;
    node.particles.insert(node.particles.end(), theirs.begin(), theirs.end());
  }
}

/// Assigns several four-vectors that measure a resonance to those of its particles that have none.
/// A particle takes the first of several, or with `sums` all, as its decay products.
void spread_measurements(Process& process, std::size_t index, bool sums) {
  auto& node = process.nodes[index];
  if (node.measured_by.size() < 2 || (node.daughters.empty() && sums)) return;
  const Indices objects = std::exchange(node.measured_by, {});
  auto next = objects.begin();
  for (const auto particle : node.particles) {
    auto& own = process.nodes[particle].measured_by;
    if (own.empty() && next != objects.end()) own = {*next++};
  }
}

/// Gives each resonance the sum of its daughters' measurements.
void sum_measurements(Process& process, std::size_t index) {
  auto& node = process.nodes[index];
  Indices all;
  bool complete = true;
  for (const auto daughter : node.daughters) {
    sum_measurements(process, daughter);
    const auto& theirs = process.nodes[daughter].measured_by;
    all.insert(all.end(), theirs.begin(), theirs.end());
    complete = complete && !theirs.empty();
  }
  if (node.measured_by.empty() && complete) node.measured_by = all;
}

}  // namespace

Process::Process(const Analysis& analysis, const EventSchema& sampled, const EventSchema& given) {
  const auto &sampled_table = spelling(analysis.sampled_level()),
             &given_table = spelling(analysis.given_level());
  for (const auto& slot : sampled.slots()) {
    if (slot.kind == Slot::Kind::collection) {
      throw InputError("{0}.{1} is a list of particles; name each one, as in {1}[0]", sampled_table,
                       slot.name);
    }
    if (slot.kind != Slot::Kind::particle) continue;
    nodes.push_back({.name = slot.name, .particles = {nodes.size()}});
    offsets.push_back(slot.offset);
  }
  if (nodes.size() > max_particles) {
    throw InputError("[{}] has {} particles; the limit is {}", sampled_table, nodes.size(),
                     max_particles);
  }
  for (const auto& resonance : analysis.resonances) nodes.push_back({.name = resonance.name});
  std::vector<bool> has_mother(nodes.size());
  for (const auto& [name, daughters] : analysis.resonances) {
    for (const auto& daughter : daughters) {
      const auto index = node_named(*this, daughter, "resonances." + name);
      nodes[node_named(*this, name, "")].daughters.push_back(index);
      has_mother[index] = true;
    }
  }
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    if (has_mother[i]) continue;
    roots.push_back(i);
    find_particles(*this, i);
  }

  for (const auto& object : analysis.given()) {
    const auto& slot = given.slot(object.name);
    if (!slot.has_particles()) continue;
    const auto measures = analysis.counterparts(object);
    if (slot.is_transverse && measures.size() > 1) {
      for (const auto& name : measures) node_named(*this, name, given_table + "." + object.name);
      missing_pts.push_back(slot.offset);
      continue;
    }
    if (slot.kind == Slot::Kind::particle && measures.size() > 1) {
      throw InputError(
          "reco.{} is one particle, so it measures one thing; for a sum, name a resonance, or "
          "if it is a missing pT write missing(px, py)",
          object.name);
    }
    // A collection's objects go to the names in order, and the last name gets the rest.
    for (std::size_t i = 0; i < slot.size && !measures.empty(); ++i) {
      const auto& name = measures[std::min(i, measures.size() - 1)];
      auto& node = nodes[node_named(*this, name, given_table + "." + object.name)];
      node.measured_by.push_back(slot.place(i));
      node.paired = true;
    }
  }
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    spread_measurements(*this, i, analysis.task == Task::measure);
  }
  for (const auto root : roots) sum_measurements(*this, root);
}

Indices Process::offsets_of(std::size_t node) const {
  Indices own;
  for (const auto particle : nodes[node].particles) own.push_back(offsets[particle]);
  return own;
}

}  // namespace unsmear
