#include "unsmear/mem/origins.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace unsmear {
namespace {

double product(const FourVector& a, const FourVector& b) {
  return a.e * b.e - a.momentum().dot(b.momentum());
}

float log_of(double value) { return std::log(static_cast<float>(value)); }

/// How many members all collections may take from a node.
std::size_t quota(const Topology& topology, std::size_t node, std::size_t groups) {
  std::size_t total = 0;
  for (const auto& group : std::span(topology.groups).first(groups)) {
    if (group.is_collection) total += std::ranges::count(group.sources, node);
  }
  return total;
}

/// Calls visit(subset) for each subset of `size` of the candidates, in their order.
template <class Visit>
void for_each_subset(std::span<const std::size_t> candidates, std::size_t size, const Visit& visit,
                     std::array<std::size_t, Side::most_members> chosen = {},
                     std::size_t taken = 0) {
  if (taken == size) return visit(std::span<const std::size_t>(chosen).first(size));
  for (std::size_t i = 0; i < candidates.size(); ++i) {
    chosen[taken] = candidates[i];
    for_each_subset(candidates.subspan(i + 1), size, visit, chosen, taken + 1);
  }
}

/// Writes inputs in the frame of an anchor.
class Inputs {
 public:
  Inputs(const Origin& origin, std::vector<float>& out) : origin_(origin), out_(out) {}

  void add(double value) { out_.push_back(static_cast<float>(value)); }
  void add_transverse(double x, double y) {
    add(x * origin_.cos_phi + y * origin_.sin_phi);
    add(origin_.sign * (y * origin_.cos_phi - x * origin_.sin_phi));
  }
  void add_hard(const Momentum& particle) {
    add(particle.log_pt);
    add(origin_.sign * particle.rapidity);
    add_transverse(particle.cos_phi, particle.sin_phi);
  }
  /// Zeros for none.
  void add_object(const Momentum* object) {
    if (object == nullptr) return out_.resize(out_.size() + 5);
    add(object->log_pt);
    add(origin_.sign * (object->rapidity - origin_.rapidity));
    add_transverse(object->cos_phi, object->sin_phi);
    add(log_of(distance2(*object) + 0.01));
  }
  /// Nearly ΔR² to the anchor.
  [[nodiscard]] double distance2(const Momentum& object) const {
    const double along = object.rapidity - origin_.rapidity;
    return along * along +
           2 * (1 - object.cos_phi * origin_.cos_phi - object.sin_phi * origin_.sin_phi);
  }

 private:
  const Origin& origin_;
  std::vector<float>& out_;
};

}  // namespace

std::vector<OriginKind> origin_kinds(const Topology& topology, std::size_t group) {
  const auto& own = topology.groups[group];
  std::vector<OriginKind> kinds;
  if (own.is_collection || own.sources.empty()) kinds.emplace_back();
  for (std::size_t node = 0; node < topology.nodes(); ++node) {
    if (std::ranges::count(own.sources, node) == 0) continue;
    const std::size_t most = own.is_collection ? quota(topology, node, group + 1) : 1;
    for (std::size_t partners = 0; partners < std::min(most, Side::most_members); ++partners) {
      kinds.push_back({node, partners});
    }
  }
  return kinds;
}

std::array<double, Origin::guesses> Origin::guess_log_pt(const FourVector& unit) const {
  std::array<double, guesses> all{0, log_pt};
  for (std::size_t i = 0; i < frames.size(); ++i) {
    // The second term keeps it finite along a massless frame.
    all[i + 2] = -std::log(std::abs(product(frames[i], unit)) + 0.002 * frames[i].pt() + 1e-3);
  }
  return all;
}

/// What all origins of one object share.
struct OriginTable::Scene {
  const Hard& hard;
  const Observed& event;
  std::size_t place;
  Indices singles, members;  ///< The earlier objects, by their places.
  /// For each node: the sum and the last of the single objects that measure it, and the members
  /// that may.
  struct Products {
    FourVector sum;
    const Momentum* last = nullptr;
    Indices candidates;
  };
  std::array<Products, Chart::most_nodes + 1> products{};
  std::vector<float> summary;
};

OriginTable::OriginTable(const Topology& topology, std::size_t group)
    : topology_(topology), group_(group), kinds_(origin_kinds(topology, group)) {
  // The width is that of the row of any event.
  const std::vector nodes(topology.nodes(), Momentum::massless(0, 0, 0));
  Observed event;
  for (std::size_t g = 0; g < group; ++g) {
    event.objects.push_back(nodes[0]);
    event.starts.push_back(g + 1);
  }
  add({nodes}, event, group);
  width_ = inputs.size() / origins.size();
  origins.clear();
  inputs.clear();
  offsets = {0};
}

void OriginTable::add(const Hard& hard, const Observed& event, std::size_t place) {
  Scene scene{hard, event, place};
  for (std::size_t g = 0; g <= group_; ++g) {
    const auto& group = topology_.groups[g];
    for (std::size_t i = event.starts[g]; i < (g < group_ ? event.starts[g + 1] : place); ++i) {
      (group.is_collection ? scene.members : scene.singles).push_back(i);
      for (const auto node : group.sources) {
        auto& products = scene.products[node];
        if (!group.is_collection) {
          products.sum += event.objects[i].p;
          products.last = &event.objects[i];
        } else if (products.candidates.empty() || products.candidates.back() != i) {
          products.candidates.push_back(i);
        }
      }
    }
  }

  // Whether a node's products have all been seen: the best fit by one, two, ... earlier members.
  for (const auto& [source, partners] : kinds_) {
    if (!source || !topology_.groups[group_].is_collection) continue;
    const auto& products = scene.products[*source];
    double best = 7, mass = 0;
    for_each_subset(products.candidates, partners + 1, [&](std::span<const std::size_t> subset) {
      FourVector sum = products.sum;
      for (const auto i : subset) sum += event.objects[i].p;
      if (const double fit = mismatch(hard.nodes[*source], sum); fit < best) {
        best = fit;
        mass = sum.mass();
      }
    });
    scene.summary.insert(scene.summary.end(), {static_cast<float>(best), log_of(mass + 30)});
  }

  for (std::size_t kind = 0; kind < kinds_.size(); ++kind) {
    const auto& [source, partners] = kinds_[kind];
    for_each_subset(
        source ? std::span(scene.products[*source].candidates) : std::span<std::size_t>(), partners,
        [&](auto subset) { add_origin(scene, kind, subset); });
  }
  if (place - event.starts[group_] >= topology_.groups[group_].fewest) {
    add_origin(scene, Origin::none, {});
  }
  offsets.push_back(origins.size());
}

void OriginTable::add_origin(const Scene& scene, std::size_t kind,
                             std::span<const std::size_t> partners) {
  const auto nodes = scene.hard.nodes;
  const auto& objects = scene.event.objects;
  Origin& origin = origins.emplace_back(Origin{
      .kind = kind, .log_pt_range = topology_.log_pt_range(group_, scene.event, scene.place)});
  double left_mass2 = 0;
  if (kind != Origin::none && kinds_[kind].source) {
    const std::size_t node = *kinds_[kind].source;
    const auto& source = nodes[node];
    FourVector taken = scene.products[node].sum;
    for (const auto i : partners) taken += objects[i].p;
    const auto* last = partners.empty() ? scene.products[node].last : &objects[partners.back()];
    const auto left = source.p - taken;
    left_mass2 = left.mass2();
    // Mismeasured partners can leave something that is not time-like.
    const auto anchor = last == nullptr
                            ? source
                            : Momentum::of(FourVector::on_shell(
                                  left.momentum(), std::sqrt(std::max(left_mass2, 0.0))));
    origin.sign = anchor.rapidity < 0 ? -1 : 1;
    origin.rapidity = anchor.rapidity;
    origin.cos_phi = anchor.cos_phi;
    origin.sin_phi = anchor.sin_phi;
    origin.log_pt = anchor.log_pt;
    origin.frames = {anchor.p, source.p, taken, last != nullptr ? last->p : FourVector{}};
  } else {
    origin.sign = nodes.back().rapidity < 0 ? -1 : 1;
    origin.cos_phi = nodes[0].cos_phi;
    origin.sin_phi = nodes[0].sin_phi;
  }

  Inputs row(origin, inputs);
  for (std::size_t other = 0; other < kinds_.size() && kinds_.size() > 1; ++other) {
    row.add(other == kind ? 1 : 0);
  }
  row.add(origin.log_pt);
  row.add(origin.sign * origin.rapidity);
  row.add(left_mass2);
  row.add(log_of(std::abs(product(origin.frames[1], origin.frames[2])) + 100));
  row.add(log_of(origin.frames[2].mass() + 30));
  row.add(log_of(std::abs(product(origin.frames[1], origin.frames[3])) + 100));
  row.add(std::isfinite(origin.log_pt_range[1]) ? origin.log_pt_range[1] : 7);
  row.add(static_cast<double>(scene.place - scene.event.starts[group_]));
  row.add(scene.hard.nuisance);

  for (const auto& particle : nodes.first(topology_.particles())) row.add_hard(particle);
  row.add(log_of(nodes.back().p.mass() + 1));
  // What is missing of a node that is fully seen is its recoil against radiation.
  for (std::size_t node = 0; node < nodes.size(); ++node) {
    const auto& products = scene.products[node];
    if (products.last == nullptr) continue;
    row.add_transverse(nodes[node].p.px - products.sum.px, nodes[node].p.py - products.sum.py);
  }
  for (const auto i : scene.singles) row.add_object(&objects[i]);
  if (std::ranges::any_of(std::span(topology_.groups).first(group_ + 1),
                          &Topology::Group::is_collection)) {
    const auto nearest = std::ranges::min_element(
        scene.members, {}, [&](std::size_t i) { return row.distance2(objects[i]); });
    row.add_object(scene.members.empty() ? nullptr : &objects[*nearest]);
    row.add_object(partners.empty() ? nullptr : &objects[partners.back()]);
  }
  if (topology_.sees_balance) {
    // The hard event has no pT, so the objects to come must make up for those so far.
    FourVector seen;
    for (const auto& object : std::span(objects).first(scene.place)) seen += object.p;
    const double pt = seen.pt() + 1e-3;
    row.add_transverse(-seen.px / pt, -seen.py / pt);
    row.add(log_of(pt + 5));
  }
  inputs.insert(inputs.end(), scene.summary.begin(), scene.summary.end());
}

void add_hard_inputs(const Topology& topology, const Hard& hard, std::vector<float>& inputs) {
  const auto particles = hard.nodes.first(topology.particles());
  const Origin frame{.sign = hard.nodes.back().rapidity < 0 ? -1.0 : 1.0,
                     .cos_phi = particles[0].cos_phi,
                     .sin_phi = particles[0].sin_phi};
  Inputs row(frame, inputs);
  for (std::size_t i = 0; i < particles.size(); ++i) {
    row.add_hard(particles[i]);
    row.add(std::abs(particles[i].rapidity));
    for (const auto& other : particles.first(i)) {
      row.add(log_of(std::abs(product(particles[i].p, other.p)) + 1));
    }
  }
  row.add(log_of(hard.nodes.back().p.mass() + 1));
  row.add(hard.nuisance);
}

std::size_t hard_input_count(const Topology& topology) {
  std::vector<float> inputs;
  add_hard_inputs(topology, {std::vector<Momentum>(topology.nodes())}, inputs);
  return inputs.size();
}

}  // namespace unsmear
