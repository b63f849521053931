#include "unsmear/measure/assignments.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "unsmear/base/log_terms.hpp"
#include "unsmear/event/assignments.hpp"

namespace unsmear {
namespace {

/// Returns how many of a collection's hardest objects are assigned.
std::size_t max_candidates(const Topology& topology) {
  return topology.lists_assignments ? 7 : EventSchema::max_objects;
}

/// The places of some roles' objects, and the log of how well those fit.
struct Choice {
  Indices places;
  double log_plausibility = 0;
};

}  // namespace

Assignments::Assignments(const MeasurementAnalysis& analysis, const Topology& topology)
    : topology_(topology), analysis_(analysis) {
  analysis_.reco.clear();
  const auto add = [&](ObjectSpec object, Slot::Kind kind, std::size_t size, const Slot& like) {
    if (size == 0) return;
    schema_.add(object.name, kind, size, like.attributes, like.is_transverse);
    analysis_.reco.push_back(std::move(object));
  };
  for (std::size_t g = 0; g < topology.groups.size(); ++g) {
    const auto& group = topology.groups[g];
    const Slot& slot = topology.slot_of(g);
    auto object = analysis.reco[group.slot];
    if (!group.is_collection) {
      add(object, slot.kind, 1, slot);
      continue;
    }
    const std::size_t assigned =
        std::min({group.nodes.size(), group.min_objects, max_candidates(topology)});
    for (std::size_t i = 0; i < assigned; ++i) roles_.push_back({g, group.nodes[i]});
    object.measures.resize(assigned);
    add(object, slot.kind, assigned, slot);
    add({.name = "other " + object.name, .attributes = object.attributes}, slot.kind,
        group.max_objects - assigned, slot);
  }
  if (const auto& missing = topology.missing)
    add(analysis.reco[missing->slot], Slot::Kind::particle, 1,
        topology.reco.slots()[missing->slot]);
  std::size_t numbers = analysis.measurement.nuisance ? 1 : 0;
  for (const auto& parameter : analysis.measurement.parameters) {
    numbers += parameter.is_periodic() ? 2 : 1;
  }
  add({"the parameters"}, Slot::Kind::numbers, numbers, {});
}

std::vector<Indices> Assignments::list(const RecoEvent& event, std::span<const Role> roles,
                                       std::size_t count) const {
  std::vector<Parton> partons;
  partons.reserve(roles.size());
  for (const auto& [group, node] : roles) {
    const std::size_t start = event.starts[group];
    partons.push_back({start, std::min(event.starts[group + 1], start + max_candidates(topology_)),
                       group * topology_.nodes() + node});
  }
  return list_assignments(partons, 0, count);
}

std::vector<Indices> Assignments::first(const RecoEvent& event, std::size_t count) const {
  return list(event, roles_, count);
}

// The plausibility is a product over the nodes, so a beam search takes them one at a time.
Indices Assignments::draw(const PartonEvent& parton, const RecoEvent& event, Random random) const {
  constexpr double power = 5;
  constexpr std::size_t beam_width = 32;
  const auto sort = [](std::vector<Choice>& all) {
    std::ranges::stable_sort(all, std::greater(), &Choice::log_plausibility);
  };
  std::vector<Choice> beam{{Indices(roles_.size(), no_place)}};
  for (std::size_t node = 0; node < topology_.nodes(); ++node) {
    std::vector<Role> roles;
    std::ranges::copy_if(roles_, std::back_inserter(roles),
                         [&](const Role& own) { return own.node == node; });
    if (roles.empty()) continue;
    FourVector singles;
    for (std::size_t g = 0; g < topology_.groups.size(); ++g) {
      const auto& group = topology_.groups[g];
      if (!group.is_collection && group.nodes == Indices{node}) singles += event.group(g)[0].p;
    }
    std::vector<Choice> options, longer;
    for (auto& places : list(event, roles, no_place)) {
      FourVector sum = singles;
      for (const auto place : places) sum += event.objects[place].p;
      options.push_back({std::move(places), -power * mismatch(parton.nodes[node], sum)});
    }
    sort(options);
    for (const auto& earlier : beam) {
      const std::size_t end = longer.size() + beam_width;
      for (auto option = options.begin(); option != options.end() && longer.size() < end;
           ++option) {
        if (std::ranges::find_first_of(option->places, earlier.places) != option->places.end())
          continue;
        Choice& own = longer.emplace_back(earlier.places,
                                          earlier.log_plausibility + option->log_plausibility);
        for (std::size_t r = 0, k = 0; r < roles_.size(); ++r) {
          if (roles_[r].node == node) own.places[r] = option->places[k++];
        }
      }
    }
    sort(longer);
    longer.resize(std::min(longer.size(), beam_width));
    beam = std::move(longer);
  }
  std::vector<double> terms(beam.size());
  std::ranges::transform(beam, terms.begin(), &Choice::log_plausibility);
  return beam[draw_index(terms, random)].places;
}

std::vector<double> Assignments::row(const RecoEvent& event, const Indices& assignment,
                                     std::span<const double> parameters) const {
  std::vector<double> result(schema_.width()), values;
  auto slot = schema_.slots().begin();
  const auto put = [&] {
    (slot++)->put(values, result.data());
    values.clear();
  };
  for (std::size_t g = 0; g < topology_.groups.size(); ++g) {
    for (std::size_t r = 0; r < roles_.size(); ++r) {
      if (roles_[r].group == g) topology_.append_values(g, event.objects[assignment[r]], values);
    }
    const std::size_t assigned = std::ranges::count(roles_, g, &Role::group);
    if (assigned > 0) put();
    for (std::size_t place = event.starts[g]; place < event.starts[g + 1]; ++place) {
      if (std::ranges::count(assignment, place) == 0)
        topology_.append_values(g, event.objects[place], values);
    }
    if (assigned < topology_.groups[g].max_objects) put();
  }
  if (topology_.missing) event.missing.store(result.data() + (slot++)->offset);
  const auto& specs = analysis_.measurement.parameters;
  for (std::size_t d = 0; d < parameters.size(); ++d) {
    const double angle = parameters[d] * std::numbers::pi / 180;
    if (d < specs.size() && specs[d].is_periodic()) {
      values.insert(values.end(), {std::cos(angle), std::sin(angle)});
    } else {
      values.push_back(parameters[d]);
    }
  }
  values.resize(slot->size);
  put();
  return result;
}

}  // namespace unsmear
