#include "unsmear/reconstruction/assignment_network.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "unsmear/base/log_terms.hpp"

namespace unsmear {
namespace {

/// Keeps a sum of a few states at the size of one.
constexpr float sum_factor = 0.5F;
/// A shortlist holds so many of the likeliest complete assignments, and so many of any kind whose
/// log q is above the least.
constexpr std::size_t complete_beam = 8, open_beam = 32;
constexpr double min_listed = -6;

std::vector<double> running_sums(std::span<const double> logs) {
  std::vector<double> sums(logs.size());
  std::transform_inclusive_scan(logs.begin(), logs.end(), sums.begin(), std::plus(),
                                [](double own) { return std::exp(own); });
  return sums;
}

std::size_t draw_from(const std::vector<double>& sums, Random& random) {
  return std::upper_bound(sums.begin(), sums.end() - 1, random.uniform() * sums.back()) -
         sums.begin();
}

}  // namespace

std::vector<double> Ranker::sums(const DecayChains& chains, const RecoObjects& reco,
                                 std::span<const Assignment> assignments) const {
  std::vector<float> features;
  for (const auto& objects : assignments) describe_assignment(chains, reco, objects, features);
  const auto terms = evaluate(std::move(features));
  std::vector<double> all(assignments.size());
  for (std::size_t i = 0; i < terms.size(); ++i) all[i / chains.roots.size()] += terms[i];
  return all;
}

ObjectFeatures AssignmentInputs::of(const DecayChains& chains, const RecoObjects& reco) const {
  auto features = describe_objects(chains, reco);
  objects.apply(features.objects);
  pairs.apply(features.pairs);
  return features;
}

void AssignmentInputs::append_rows(RoleOptions& role, std::span<const float> states,
                                   std::vector<float>& rows) const {
  const std::size_t width = shape.width, features = options.centres.size();
  options.apply(role.features);
  const std::size_t first = rows.size();
  rows.resize(first + role.objects.size() * scorer_width());
  float* const sums = &rows[first + features + width];
  for (const auto& [list, sum] : {std::pair{&role.free, sums}, {&role.relatives, sums + width}}) {
    for (const auto object : *list) {
      for (std::size_t i = 0; i < width; ++i) sum[i] += sum_factor * states[object * width + i];
    }
  }
  for (std::size_t k = 0; k < role.objects.size(); ++k) {
    float* row =
        std::copy_n(&role.features[k * features], features, &rows[first + k * scorer_width()]);
    if (role.objects[k] != no_object) std::copy_n(&states[role.objects[k] * width], width, row);
    if (k > 0) std::copy_n(sums, 2 * width, row + width);
  }
}

void AssignmentInputs::add_gradient(const RoleOptions& role, const float* rows,
                                    std::span<float> states) const {
  const std::size_t width = shape.width;
  const auto add = [&](const float* from, std::size_t object, float factor) {
    for (std::size_t i = 0; i < width; ++i) states[object * width + i] += factor * from[i];
  };
  std::vector<float> sums(2 * width);
  for (std::size_t k = 0; k < role.objects.size(); ++k) {
    const float* row = rows + k * scorer_width() + options.centres.size();
    if (role.objects[k] != no_object) add(row, role.objects[k], 1);
    for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += row[width + i];
  }
  for (const auto object : role.free) add(sums.data(), object, sum_factor);
  for (const auto object : role.relatives) add(sums.data() + width, object, sum_factor);
}

AssignmentNetwork::AssignmentNetwork(AssignmentInputs own_inputs, std::vector<float> attention,
                                     Mlp own_scorer)
    : inputs(std::move(own_inputs)),
      scorer(std::move(own_scorer)),
      parameters_(std::make_shared<std::vector<float>>(std::move(attention))),
      attention_(inputs.shape) {
  attention_.pack(parameters_->data());
}

AssignmentTrees::AssignmentTrees(const DecayChains& chains, const AssignmentNetwork* network,
                                 std::span<const RecoObjects> events)
    : chains_(chains),
      network_(network),
      events_(events),
      states_(events.size()),
      listed_(events.size()),
      listed_shares_(events.size()) {
  for (std::size_t e = 0; e < events.size(); ++e) nodes_.push_back({{events[e].fixed}, e});
  if (network != nullptr) encode();
  Indices roots(events.size());
  std::iota(roots.begin(), roots.end(), 0);
  // The canonical order can leave a later role no jet, so a narrow beam may end with nothing.
  Indices lacking = roots;
  for (std::size_t beam = complete_beam; !lacking.empty(); beam *= 4) {
    list_likeliest(lacking, beam, true);
    std::erase_if(lacking, [&](std::size_t event) { return !listed_[event].empty(); });
  }
  list_likeliest(roots, open_beam, false);
  for (const auto event : roots) rank(event);
}

void AssignmentTrees::encode() {
  AttentionTape tape(network_->attention());
  for (std::size_t first = 0; first < events_.size(); first += lanes) {
    const std::size_t count = std::min(lanes, events_.size() - first);
    std::vector<ObjectFeatures> features(count);
    std::vector<const ObjectFeatures*> batch(count);
    for (std::size_t i = 0; i < count; ++i)
      batch[i] = &(features[i] = network_->inputs.of(chains_, events_[first + i]));
    tape.forward(batch, std::span(states_).subspan(first, count));
  }
}

void AssignmentTrees::expand(const Indices& nodes) {
  constexpr std::size_t max_values = 1 << 15;
  Indices open;
  std::vector<float> rows;
  const auto finish = [&] {
    const auto logits = network_->scorer.evaluate(rows);
    auto next = logits.begin();
    for (const auto index : open) {
      auto& shares = nodes_[index].log_shares;
      shares.assign(next, next + std::ssize(nodes_[index].options));
      next += std::ssize(shares);
      const double total = log_sum(shares);
      for (double& share : shares) share -= total;
      nodes_[index].running_shares = running_sums(shares);
    }
    open.clear();
    rows.clear();
  };
  for (const auto index : nodes) {
    Node& node = nodes_[index];
    if (!node.options.empty()) continue;
    RoleOptions role(chains_, events_[node.event], node.objects, node.chosen);
    network_->inputs.append_rows(role, states_[node.event], rows);
    node.options = std::move(role.objects);
    node.children.resize(node.options.size());
    open.push_back(index);
    if (rows.size() > max_values) finish();
  }
  finish();
}

std::size_t AssignmentTrees::child(std::size_t node, std::size_t option) {
  if (nodes_[node].children[option] == 0) {
    const Node& parent = nodes_[node];
    Node own{{parent.objects, parent.log_probability + parent.log_shares[option]},
             parent.event,
             parent.chosen + 1};
    own.is_complete = parent.is_complete && stays_complete(parent, parent.options[option]);
    own.objects[chains_.roles[parent.chosen]] = parent.options[option];
    nodes_[node].children[option] = nodes_.size();
    nodes_.push_back(std::move(own));
  }
  return nodes_[node].children[option];
}

template <class Choose>
Indices AssignmentTrees::descend(Indices nodes, const Choose& choose) {
  for (const auto role : chains_.roles) {
    expand(nodes);
    for (std::size_t i = 0; i < nodes.size(); ++i)
      nodes[i] = child(nodes[i], choose(i, role, nodes_[nodes[i]]));
  }
  return nodes;
}

std::vector<AssignmentTrees::Scored> AssignmentTrees::draw(const Indices& events,
                                                           std::span<Random> streams) {
  const auto nodes = descend(events, [&](std::size_t i, std::size_t, const Node& node) {
    return draw_from(node.running_shares, streams[i]);
  });
  std::vector<Scored> all(nodes.size());
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    const std::size_t e = events[i];
    all[i] =
        nodes_[nodes_[nodes[i]].is_listed ? listed_[e][draw_from(listed_shares_[e], streams[i])]
                                          : nodes[i]];
  }
  return all;
}

std::vector<AssignmentTrees::Scored> AssignmentTrees::score(
    const Indices& events, std::span<const Assignment> assignments) {
  const auto nodes = descend(events, [&](std::size_t i, std::size_t role, const Node& node) {
    return std::ranges::lower_bound(node.options, assignments[i][role]) - node.options.begin();
  });
  std::vector<Scored> all(nodes.size());
  std::ranges::transform(nodes, all.begin(),
                         [&](std::size_t node) { return Scored(nodes_[node]); });
  return all;
}

bool AssignmentTrees::stays_complete(const Node& node, std::uint16_t object) const {
  if (object != no_object) return takers_of(chains_, node.objects, object) == 0;
  const std::size_t slot = chains_.nodes[chains_.roles[node.chosen]].slot;
  std::size_t needed = 0;
  for (std::size_t i = 0; i < chains_.roles.size(); ++i) {
    const std::size_t role = chains_.roles[i];
    const bool is_lost = i < node.chosen && node.objects[role] == no_object;
    needed += chains_.nodes[role].slot == slot && !is_lost ? 1 : 0;
  }
  return needed > events_[node.event].in(slot).size();
}

// A beam search from the roots in `level`.
void AssignmentTrees::list_likeliest(Indices level, std::size_t beam, bool only_complete) {
  struct Branch {
    double log_probability;
    std::size_t node, option;
  };
  std::vector<Branch> branches;
  for (std::size_t chosen = 0; chosen < chains_.roles.size(); ++chosen) {
    expand(level);
    Indices next;
    for (std::size_t i = 0; i < level.size(); ++i) {
      const Node& node = nodes_[level[i]];
      for (std::size_t k = 0; k < node.options.size(); ++k) {
        const double own = node.log_probability + node.log_shares[k];
        if (only_complete ? stays_complete(node, node.options[k]) : own > min_listed)
          branches.push_back({own, level[i], k});
      }
      if (i + 1 < level.size() && nodes_[level[i + 1]].event == node.event) continue;
      std::ranges::stable_sort(branches, std::greater(), &Branch::log_probability);
      for (const auto& branch : std::span(branches).first(std::min(beam, branches.size())))
        next.push_back(child(branch.node, branch.option));
      branches.clear();
    }
    level = std::move(next);
  }
  for (const auto index : level) {
    if (!std::exchange(nodes_[index].is_listed, true))
      listed_[nodes_[index].event].push_back(index);
  }
}

void AssignmentTrees::rank(std::size_t event) {
  std::vector<double> logs;
  std::vector<Assignment> assignments;
  for (const auto index : listed_[event]) {
    logs.push_back(nodes_[index].log_probability);
    assignments.push_back(nodes_[index].objects);
  }
  if (network_ != nullptr && network_->ranker) {
    const Ranker& ranker = *network_->ranker;
    const double share = log_sum(logs);
    const auto sums = ranker.sums(chains_, events_[event], assignments);
    for (std::size_t k = 0; k < logs.size(); ++k)
      logs[k] = ranker.own_weight * sums[k] + ranker.proposed_weight * logs[k];
    const double total = log_sum(logs);
    for (std::size_t k = 0; k < logs.size(); ++k)
      nodes_[listed_[event][k]].log_probability = logs[k] += share - total;
  }
  listed_shares_[event] = running_sums(logs);
}

AssignmentTrees::Scored AssignmentTrees::best(std::size_t event) const {
  Scored found = nodes_[std::ranges::max(listed_[event], {}, [&](std::size_t index) {
    return std::pair(nodes_[index].is_complete, nodes_[index].log_probability);
  })];
  if (network_ == nullptr || !network_->ranker) return found;
  const auto [shift, slope] = network_->ranker->calibration;
  const double own = std::min(found.log_probability, -1e-9);
  found.log_probability =
      -std::log1p(std::exp(-shift - slope * (own - std::log(-std::expm1(own)))));
  return found;
}

std::vector<AssignmentTrees::Scored> AssignmentTrees::shortlist(std::size_t event) const {
  std::vector<Scored> all;
  all.reserve(listed_[event].size());
  for (const auto index : listed_[event]) all.push_back(nodes_[index]);
  return all;
}

}  // namespace unsmear
