#include "unsmear/measure/assignments.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "unsmear/event/assignments.hpp"

namespace unsmear {

Assignments::Assignments(const MeasurementAnalysis& analysis, const Topology& topology)
    : topology_(topology), analysis_(analysis) {
  analysis_.reco.clear();
  const auto add = [&](const std::string& name, Slot::Kind kind, std::size_t size,
                       std::vector<std::string> measures = {}) {
    if (size == 0) return;
    schema_.add(name, kind, size);
    analysis_.reco.push_back({.name = name, .measures = std::move(measures)});
  };
  for (std::size_t g = 0; g < topology.groups.size(); ++g) {
    const auto& group = topology.groups[g];
    auto object = analysis.reco[g];
    if (!group.is_collection) {
      add(object.name, Slot::Kind::particle, 1, object.measures);
      continue;
    }
    const std::size_t assigned = std::min({group.nodes.size(), group.min_objects, max_candidates});
    for (std::size_t i = 0; i < assigned; ++i) roles_.push_back({g, group.nodes[i]});
    object.measures.resize(assigned);
    add(object.name, Slot::Kind::collection, assigned, object.measures);
    add("other " + object.name, Slot::Kind::collection, group.max_objects - assigned);
  }
  std::size_t numbers = analysis.measurement.nuisance ? 1 : 0;
  for (const auto& parameter : analysis.measurement.parameters) {
    numbers += parameter.is_periodic() ? 2 : 1;
  }
  add("the parameters", Slot::Kind::numbers, numbers);
}

std::vector<Indices> Assignments::of(const RecoEvent& event) const {
  std::vector<Parton> partons;
  partons.reserve(roles_.size());
  for (const auto& [group, node] : roles_) {
    const std::size_t first = event.starts[group];
    // The objects that one node takes have no order.
    partons.push_back({first, std::min(event.starts[group + 1], first + max_candidates),
                       group * topology_.nodes() + node});
  }
  return list_assignments(partons, 0, max_assignments);
}

bool Assignments::are_cut_short(const RecoEvent& event) const {
  const auto is_crowded = [&](const Role& role) {
    return event.group(role.group).size() > max_candidates;
  };
  return std::ranges::any_of(roles_, is_crowded) || of(event).size() == max_assignments;
}

std::vector<double> Assignments::row(const RecoEvent& event, const Indices& assignment,
                                     std::span<const double> parameters) const {
  std::vector<double> result(schema_.width()), values;
  auto slot = schema_.slots().begin();
  const auto take = [&](std::size_t place) {
    const auto& [e, px, py, pz] = event.objects[place].p;
    values.insert(values.end(), {e, px, py, pz});
  };
  const auto put = [&] {
    (slot++)->put(values, result.data());
    values.clear();
  };
  for (std::size_t g = 0; g < topology_.groups.size(); ++g) {
    for (std::size_t r = 0; r < roles_.size(); ++r) {
      if (roles_[r].group == g) take(assignment[r]);
    }
    const std::size_t assigned = std::ranges::count(roles_, g, &Role::group);
    if (assigned > 0) put();
    for (std::size_t place = event.starts[g]; place < event.starts[g + 1]; ++place) {
      if (std::ranges::count(assignment, place) == 0) take(place);
    }
    if (assigned < topology_.groups[g].max_objects) put();
  }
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

double Assignments::log_plausibility(const PartonEvent& parton, const RecoEvent& event,
                                     const Indices& assignment) const {
  constexpr double power = 5;
  double total = 0;
  for (std::size_t node = 0; node < topology_.nodes(); ++node) {
    if (std::ranges::count(roles_, node, &Role::node) == 0) continue;
    FourVector sum;
    for (std::size_t r = 0; r < roles_.size(); ++r) {
      if (roles_[r].node == node) sum += event.objects[assignment[r]].p;
    }
    for (std::size_t g = 0; g < topology_.groups.size(); ++g) {
      const auto& group = topology_.groups[g];
      if (!group.is_collection && group.nodes == Indices{node}) sum += event.group(g)[0].p;
    }
    total -= power * mismatch(parton.nodes[node], sum);
  }
  return total;
}

}  // namespace unsmear
