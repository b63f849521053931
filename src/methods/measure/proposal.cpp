#include "unsmear/measure/proposal.hpp"

#include <algorithm>
#include <cmath>

#include "unsmear/base/log_terms.hpp"

namespace unsmear {
namespace {

// A flow's tails are Gaussian, and those of phase space fall only exponentially in log pT or in the
// rapidity. So each latent coordinate is sometimes drawn from a wider normal, and rarely from a
// much wider one.
constexpr std::array<double, 3> widths{1, 2, 5}, width_shares{0.955, 0.04, 0.005};

float draw_width(Random& random) {
  const double uniform = random.uniform();
  const int index = uniform < width_shares[2] ? 2 : uniform < 1 - width_shares[0] ? 1 : 0;
  return static_cast<float>(widths.at(index));
}

/// Returns the log of that latent density over the standard normal.
double log_widening(std::span<const float> latent) {
  double product = 1, exponent = 0;
  for (const double z : latent) {
    // Relative to the widest, so that nothing overflows.
    const double widest = z * z / (2 * widths[2] * widths[2]);
    exponent += z * z / 2 - widest;
    product *=
        width_shares[2] / widths[2] +
        width_shares[1] / widths[1] * std::exp(widest - z * z / (2 * widths[1] * widths[1])) +
        width_shares[0] * std::exp(widest - z * z / 2);
  }
  return exponent + std::log(product);
}

/// Within e⁻²⁵ of a bound, as of the seam of φ, a coordinate is lost in rounding and its density
/// cannot be had again. So little volume adds nothing to an integral.
bool is_on_a_bound(const Coordinates& coordinates, const float* point) {
  return std::ranges::any_of(coordinates.targets, [&](const Coordinates::Target& target) {
    const double normal = *point++;
    return target.axis.range != whole_line && std::abs(target.map.from_normal(normal)) > 25;
  });
}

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

/// Serves events with a single assignment, and models whose topology `lists_assignments`.
std::vector<RankedAssignment> rank_listed(const Proposal& proposal, const Assignments& assignments,
                                          const RecoEvent& event) {
  constexpr std::size_t max_listed = 720;
  const auto all = assignments.first(event, max_listed);
  std::vector<double> logits(all.size());
  if (proposal.listed_assignment) {
    const auto parameters = parameter_node(assignments, 0);
    std::vector<float> conditions;
    for (const auto& one : all)
      proposal.add_conditions(assignments.row(event, one, parameters), conditions);
    std::ranges::copy(proposal.listed_assignment->evaluate(conditions), logits.begin());
  }
  const double total = log_sum(logits);
  std::vector<RankedAssignment> ranked(all.size());
  for (std::size_t i = 0; i < all.size(); ++i) ranked[i] = {all[i], std::exp(logits[i] - total)};
  return ranked;
}

}  // namespace

void Mixture::add(const PartonFlow& flow, std::vector<double> reco_row, double share,
                  bool same_mapping) {
  const Coordinates& c = flow.coordinates;
  // A broad flow of format 1 is given one number, which is always 0.
  reco_row.resize(c.given.width());
  Component component{&flow, std::move(reco_row), std::vector<double>(c.targets.size()),
                      std::vector<float>(c.conditions.size()), same_mapping};
  c.condition(component.reco_row.data(), component.conditions.data());
  c.origins(component.reco_row.data(), component.origins.data());
  components_.push_back(std::move(component));
  log_shares_.push_back(std::log(share));
}

Mixture::Points Mixture::draw(Random random, std::size_t count) const {
  const std::size_t width = components_[0].flow->coordinates.sampled.width();
  std::vector<std::vector<Random>> streams(components_.size());
  for (std::size_t i = 0; i < count; ++i) {
    Random own = random.keyed(i);
    const std::size_t component = draw_index(log_shares_, own);
    streams[component].push_back(own);
  }

  Points result;
  std::vector<float> points;
  std::vector<double> row(width);
  for (std::size_t k = 0; k < components_.size(); ++k) {
    const auto& [flow, reco_row, origins, conditions, same_mapping] = components_[k];
    const std::size_t features = origins.size();
    points.resize(streams[k].size() * features);
    draw_normal(streams[k], points);
    for (std::size_t i = 0; i < points.size(); ++i)
      points[i] *= draw_width(streams[k][i / features]);
    flow->flow.map(Direction::to_data, conditions, streams[k].size(), points);
    for (std::size_t i = 0; i < streams[k].size(); ++i) {
      if (!is_on_a_bound(flow->coordinates, &points[i * features]) &&
          flow->coordinates.decode(&points[i * features], reco_row.data(), origins.data(),
                                   row.data())) {
        result.rows.insert(result.rows.end(), row.begin(), row.end());
      }
    }
  }

  const std::size_t valid = result.rows.size() / width, terms_each = components_.size();
  const double log_total = log_sum(log_shares_);
  std::vector<double> terms(valid * terms_each), log_dets(valid);
  std::vector<float> latent, log_densities(valid);
  for (std::size_t k = 0; k < components_.size(); ++k) {
    const auto& [flow, reco_row, origins, conditions, same_mapping] = components_[k];
    const std::size_t features = origins.size();
    points.resize(valid * features);
    for (std::size_t i = 0; i < valid && !same_mapping; ++i) {
      log_dets[i] = flow->coordinates.encode(&result.rows[i * width], reco_row.data(),
                                             origins.data(), nullptr, &points[i * features]);
    }
    latent = points;
    flow->flow.map(Direction::to_latent, conditions, valid, latent, log_densities);
    for (std::size_t i = 0; i < valid; ++i) {
      const double term = log_shares_[k] - log_total + log_densities[i] + log_dets[i] +
                          log_widening(std::span(latent).subspan(i * features, features));
      terms[i * terms_each + k] = std::isfinite(term) ? term : -INFINITY;
    }
  }
  for (std::size_t i = 0; i < valid; ++i) {
    const double total = log_sum(std::span(terms).subspan(i * terms_each, terms_each));
    // A point so extreme that rounding has undone its coordinates gets the weight 0.
    result.log_densities.push_back(std::isfinite(total) ? total : INFINITY);
  }
  return result;
}

std::uint8_t Proposal::add_conditions(std::span<const double> row,
                                      std::vector<float>& conditions) const {
  const std::size_t first = conditions.size();
  conditions.resize(first + unfolding.coordinates.conditions.size());
  return unfolding.coordinates.condition(row.data(), &conditions[first]);
}

std::vector<RankedAssignment> Proposal::rank(const Assignments& assignments,
                                             const RecoEvent& event) const {
  auto ranked =
      assignment ? assignment->rank(assignments, event) : rank_listed(*this, assignments, event);
  std::ranges::stable_sort(ranked, std::greater(), &RankedAssignment::probability);
  return ranked;
}

std::uint8_t Proposal::add_event_conditions(const Assignments& assignments, const RecoEvent& event,
                                            std::span<const RankedAssignment> ranked,
                                            std::vector<float>& conditions) const {
  return add_conditions(
      assignments.row(event, ranked[0].assignment, parameter_node(assignments, 0)), conditions);
}

Mixture Proposal::mixture(const Assignments& assignments, const RecoEvent& event,
                          std::span<const RankedAssignment> ranked) const {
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
