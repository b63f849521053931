#include "unsmear/measure/proposal.hpp"

#include <algorithm>
#include <cmath>

#include "unsmear/base/log_terms.hpp"

namespace unsmear {
namespace {

constexpr std::size_t parameter_nodes = 3;
constexpr std::size_t max_proposed_assignments = 8;
constexpr double assignments_cover = 0.98;
constexpr double broad_share = 0.02;

/// Returns a node of a Latin hypercube, which holds the centre of each third of each range once.
std::vector<double> parameter_node(const Assignments& assignments, std::size_t node) {
  std::vector<double> values;
  for (const auto& parameter : assignments.analysis().measurement.parameters) {
    const auto third = static_cast<double>((node + 1 + values.size()) % parameter_nodes);
    values.push_back(
        std::lerp(parameter.range[0], parameter.range[1], (third + 0.5) / parameter_nodes));
  }
  return values;
}

}  // namespace

std::uint8_t Proposal::add_conditions(std::span<const double> row,
                                      std::vector<float>& conditions) const {
  const std::size_t first = conditions.size();
  conditions.resize(first + unfolding.coordinates.conditions.size());
  return unfolding.coordinates.condition(row.data(), &conditions[first]);
}

std::vector<Proposal::Ranked> Proposal::rank(const Assignments& assignments, const RecoEvent& event,
                                             std::span<const double> parameters) const {
  const auto fixed = parameter_node(assignments, 0);
  if (parameters.empty()) parameters = fixed;
  const auto all = assignments.of(event);
  std::vector<double> logits(all.size());
  if (assignment) {
    std::vector<float> conditions;
    for (const auto& one : all) add_conditions(assignments.row(event, one, parameters), conditions);
    std::ranges::copy(assignment->evaluate(conditions), logits.begin());
  }
  const double total = log_sum(logits);
  std::vector<Ranked> ranked;
  ranked.reserve(all.size());
  for (std::size_t i = 0; i < all.size(); ++i)
    ranked.push_back({all[i], std::exp(logits[i] - total)});
  std::ranges::stable_sort(ranked, std::greater(), &Ranked::probability);
  return ranked;
}

std::uint8_t Proposal::add_event_conditions(const Assignments& assignments, const RecoEvent& event,
                                            std::span<const Ranked> ranked,
                                            std::vector<float>& conditions) const {
  return add_conditions(
      assignments.row(event, ranked[0].assignment, parameter_node(assignments, 0)), conditions);
}

Mixture Proposal::mixture(const Assignments& assignments, const RecoEvent& event,
                          std::span<const Ranked> ranked) const {
  Mixture result;
  double covered = 0;
  std::size_t node = 0;
  for (std::size_t i = 0;
       i < std::min(ranked.size(), max_proposed_assignments) && covered < assignments_cover; ++i) {
    const auto& [chosen, probability] = ranked[i];
    // Every component is evaluated at every point, so an unlikely assignment gets only one node.
    const double copies = std::max(1.0, std::round(probability * parameter_nodes));
    for (int copy = 0; copy < copies; ++copy) {
      result.add(unfolding, assignments.row(event, chosen, parameter_node(assignments, node++)),
                 probability / copies, copy > 0);
    }
    covered += probability;
  }
  result.add(broad, {}, broad_share);
  return result;
}

}  // namespace unsmear
