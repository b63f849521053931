#include "unsmear/mem/assignments.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "unsmear/events/deals.hpp"

namespace unsmear {
namespace {

/// Softer members are not dealt out, and further assignments not made.
constexpr std::size_t most_candidates = 7, most_assignments = 720;

}  // namespace

Assignments::Assignments(const Analysis& analysis, const Topology& topology)
    : topology_(topology), analysis_(analysis) {
  analysis_.reco.clear();
  const auto add = [&](const std::string& name, Slot::Kind kind, std::size_t size,
                       std::vector<std::string> measures = {}) {
    if (size == 0) return;
    side_.add(name, kind, size);
    analysis_.reco.push_back({.name = name, .measures = std::move(measures)});
  };
  for (std::size_t g = 0; g < topology.groups.size(); ++g) {
    const auto& group = topology.groups[g];
    auto object = analysis.reco[g];
    if (!group.is_collection) {
      add(object.name, Slot::Kind::particle, 1, object.measures);
      continue;
    }
    const std::size_t dealt = std::min({group.sources.size(), group.fewest, most_candidates});
    for (std::size_t i = 0; i < dealt; ++i) roles_.push_back({g, group.sources[i]});
    object.measures.resize(dealt);
    add(object.name, Slot::Kind::collection, dealt, object.measures);
    add("other " + object.name, Slot::Kind::collection, group.most - dealt);
  }
  std::size_t numbers = analysis.measurement.nuisance ? 1 : 0;
  for (const auto& parameter : analysis.measurement.parameters) {
    numbers += parameter.is_periodic() ? 2 : 1;
  }
  add("the parameters", Slot::Kind::numbers, numbers);
}

std::vector<Indices> Assignments::of(const Observed& event) const {
  std::vector<Taker> takers;
  takers.reserve(roles_.size());
  for (const auto& [group, source] : roles_) {
    const std::size_t first = event.starts[group];
    // The members that one node takes have no order.
    takers.push_back({first, std::min(event.starts[group + 1], first + most_candidates),
                      group * topology_.nodes() + source});
  }
  return list_deals(takers, 0, most_assignments);
}

std::vector<double> Assignments::row(const Observed& event, const Indices& assignment,
                                     std::span<const double> parameters, double nuisance) const {
  std::vector<double> result(side_.width()), values;
  auto slot = side_.slots().begin();
  const auto take = [&](std::size_t place) {
    const auto& [e, px, py, pz] = event.objects[place].p;
    values.insert(values.end(), {e, px, py, pz});
  };
  const auto put = [&] {
    Side::put(*slot++, values, result.data());
    values.clear();
  };
  for (std::size_t g = 0; g < topology_.groups.size(); ++g) {
    for (std::size_t r = 0; r < roles_.size(); ++r) {
      if (roles_[r].group == g) take(assignment[r]);
    }
    const std::size_t dealt = values.size() / 4;
    if (dealt > 0) put();
    for (std::size_t place = event.starts[g]; place < event.starts[g + 1]; ++place) {
      if (std::ranges::count(assignment, place) == 0) take(place);
    }
    if (dealt < topology_.groups[g].most) put();
  }
  for (std::size_t d = 0; d < parameters.size(); ++d) {
    const double angle = parameters[d] * std::numbers::pi / 180;
    if (analysis_.measurement.parameters[d].is_periodic()) {
      values.insert(values.end(), {std::cos(angle), std::sin(angle)});
    } else {
      values.push_back(parameters[d]);
    }
  }
  if (analysis_.measurement.nuisance) values.push_back(nuisance);
  put();
  return result;
}

double Assignments::log_plausibility(const Hard& hard, const Observed& event,
                                     const Indices& assignment) const {
  constexpr double power = 5;
  double total = 0;
  for (std::size_t node = 0; node < topology_.nodes(); ++node) {
    if (std::ranges::count(roles_, node, &Role::source) == 0) continue;
    FourVector sum;
    for (std::size_t r = 0; r < roles_.size(); ++r) {
      if (roles_[r].source == node) sum += event.objects[assignment[r]].p;
    }
    for (std::size_t g = 0; g < topology_.groups.size(); ++g) {
      const auto& group = topology_.groups[g];
      if (!group.is_collection && group.sources == Indices{node}) sum += event.group(g)[0].p;
    }
    total -= power * mismatch(hard.nodes[node], sum);
  }
  return total;
}

}  // namespace unsmear
