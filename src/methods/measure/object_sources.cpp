#include "unsmear/measure/object_sources.hpp"

#include <algorithm>
#include <cmath>

#include "unsmear/event/process.hpp"

namespace unsmear {
namespace {

double minkowski_product(const FourVector& a, const FourVector& b) {
  return a.e * b.e - a.momentum().dot(b.momentum());
}

float log_of(double value) { return std::log(static_cast<float>(value)); }

/// Returns how many objects the first `groups` collections may take from a node.
std::size_t quota(const Topology& topology, std::size_t node, std::size_t groups) {
  std::size_t total = 0;
  for (const auto& group : std::span(topology.groups).first(groups)) {
    if (group.is_collection) total += std::ranges::count(group.nodes, node);
  }
  return total;
}

/// Calls visit(subset) for each subset of `size` of the candidates, in their order.
template <class Visit>
void for_each_subset(std::span<const std::size_t> candidates, std::size_t size, const Visit& visit,
                     std::array<std::size_t, EventSchema::max_objects> chosen = {},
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
  Inputs(const ObjectSource& source, std::vector<float>& out) : source_(source), out_(out) {}

  void add(double value) { out_.push_back(static_cast<float>(value)); }
  void add_transverse(double x, double y) {
    add(x * source_.cos_phi + y * source_.sin_phi);
    add(source_.sign * (y * source_.cos_phi - x * source_.sin_phi));
  }
  void add_parton(const Momentum& particle) {
    add(particle.log_pt);
    add(source_.sign * particle.rapidity);
    add_transverse(particle.cos_phi, particle.sin_phi);
  }
  /// Writes zeros for a null object.
  void add_object(const Momentum* object) {
    if (object == nullptr) return out_.resize(out_.size() + 5);
    add(object->log_pt);
    add(source_.sign * (object->rapidity - source_.rapidity));
    add_transverse(object->cos_phi, object->sin_phi);
    add(log_of(distance2(*object) + 0.01));
  }
  /// Returns about ΔR² to the anchor.
  [[nodiscard]] double distance2(const Momentum& object) const {
    const double along = object.rapidity - source_.rapidity;
    return along * along +
           2 * (1 - object.cos_phi * source_.cos_phi - object.sin_phi * source_.sin_phi);
  }

 private:
  const ObjectSource& source_;
  std::vector<float>& out_;
};

}  // namespace

std::vector<SourceKind> source_kinds(const Topology& topology, std::size_t group) {
  const auto& own = topology.groups[group];
  std::vector<SourceKind> kinds;
  if (own.is_collection || own.nodes.empty()) kinds.emplace_back();
  for (std::size_t node = 0; node < topology.nodes(); ++node) {
    if (std::ranges::count(own.nodes, node) == 0) continue;
    const std::size_t count = own.is_collection ? quota(topology, node, group + 1) : 1;
    for (std::size_t partners = 0; partners < std::min(count, EventSchema::max_objects);
         ++partners) {
      kinds.push_back({node, partners});
    }
  }
  return kinds;
}

std::array<double, ObjectSource::guesses> ObjectSource::guess_log_pt(const FourVector& unit) const {
  std::array<double, guesses> all{0, log_pt};
  for (std::size_t i = 0; i < references.size(); ++i) {
    // The second term keeps it finite along a massless reference.
    all[i + 2] = -std::log(std::abs(minkowski_product(references[i], unit)) +
                           0.002 * references[i].pt() + 1e-3);
  }
  return all;
}

/// What all sources of one object share.
struct SourceTable::Scene {
  const PartonEvent& parton;
  const RecoEvent& event;
  std::size_t place;
  Indices singles, collected;  ///< The earlier objects, by their places.
  /// For each node: the sum and the last of the single objects that measure it, and the objects
  /// of collections that may.
  struct Products {
    FourVector sum;
    const Momentum* last = nullptr;
    Indices candidates;
  };
  std::array<Products, 2 * Process::max_particles + 1> products{};
  std::vector<float> summary;
};

SourceTable::SourceTable(const Topology& topology, std::size_t group)
    : topology_(topology), group_(group), kinds_(source_kinds(topology, group)) {
  // The width is that of the row of any event.
  const std::vector nodes(topology.nodes(), Momentum::massless(0, 0, 0));
  RecoEvent event;
  for (std::size_t g = 0; g < group; ++g) {
    event.objects.push_back(nodes[0]);
    event.starts.push_back(g + 1);
  }
  add({nodes}, event, group);
  width_ = inputs.size() / sources.size();
  sources.clear();
  inputs.clear();
  offsets = {0};
}

void SourceTable::add(const PartonEvent& parton, const RecoEvent& event, std::size_t place) {
  Scene scene{parton, event, place};
  for (std::size_t g = 0; g <= group_; ++g) {
    const auto& group = topology_.groups[g];
    for (std::size_t i = event.starts[g]; i < (g < group_ ? event.starts[g + 1] : place); ++i) {
      (group.is_collection ? scene.collected : scene.singles).push_back(i);
      for (const auto node : group.nodes) {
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

  // Whether a node's products have all been seen: the best fit by one, two, ... earlier objects.
  for (const auto& [node, partners] : kinds_) {
    if (!node || !topology_.groups[group_].is_collection) continue;
    const auto& products = scene.products[*node];
    double best = 7, mass = 0;
    for_each_subset(products.candidates, partners + 1, [&](std::span<const std::size_t> subset) {
      FourVector sum = products.sum;
      for (const auto i : subset) sum += event.objects[i].p;
      if (const double fit = mismatch(parton.nodes[*node], sum); fit < best) {
        best = fit;
        mass = sum.mass();
      }
    });
    scene.summary.insert(scene.summary.end(), {static_cast<float>(best), log_of(mass + 30)});
  }

  for (std::size_t kind = 0; kind < kinds_.size(); ++kind) {
    const auto& [node, partners] = kinds_[kind];
    for_each_subset(node ? std::span(scene.products[*node].candidates) : std::span<std::size_t>(),
                    partners, [&](auto subset) { add_source(scene, kind, subset); });
  }
  if (place - event.starts[group_] >= topology_.groups[group_].min_objects) {
    add_source(scene, ObjectSource::none, {});
  }
  offsets.push_back(sources.size());
}

void SourceTable::add_source(const Scene& scene, std::size_t kind,
                             std::span<const std::size_t> partners) {
  const auto nodes = scene.parton.nodes;
  const auto& objects = scene.event.objects;
  ObjectSource& source = sources.emplace_back(
      ObjectSource{.kind = kind,
                   .set = sets(),
                   .log_pt_range = topology_.log_pt_range(group_, scene.event, scene.place),
                   .eta_max = topology_.groups[group_].eta_max});
  double left_mass2 = 0;
  if (kind != ObjectSource::none && kinds_[kind].node) {
    const std::size_t node = *kinds_[kind].node;
    const auto& mother = nodes[node];
    FourVector taken = scene.products[node].sum;
    for (const auto i : partners) taken += objects[i].p;
    const auto* last = partners.empty() ? scene.products[node].last : &objects[partners.back()];
    const auto left = mother.p - taken;
    left_mass2 = left.mass2();
    // Mismeasured partners can leave something that is not time-like.
    const auto anchor = last == nullptr
                            ? mother
                            : Momentum::of(FourVector::on_shell(
                                  left.momentum(), std::sqrt(std::max(left_mass2, 0.0))));
    source.sign = anchor.rapidity < 0 ? -1 : 1;
    source.rapidity = anchor.rapidity;
    source.cos_phi = anchor.cos_phi;
    source.sin_phi = anchor.sin_phi;
    source.log_pt = anchor.log_pt;
    source.references = {anchor.p, mother.p, taken, last != nullptr ? last->p : FourVector{}};
  } else {
    source.sign = nodes.back().rapidity < 0 ? -1 : 1;
    source.cos_phi = nodes[0].cos_phi;
    source.sin_phi = nodes[0].sin_phi;
  }

  Inputs row(source, inputs);
  for (std::size_t other = 0; other < kinds_.size() && kinds_.size() > 1; ++other) {
    row.add(other == kind ? 1 : 0);
  }
  row.add(source.log_pt);
  row.add(source.sign * source.rapidity);
  row.add(left_mass2);
  row.add(log_of(std::abs(minkowski_product(source.references[1], source.references[2])) + 100));
  row.add(log_of(source.references[2].mass() + 30));
  row.add(log_of(std::abs(minkowski_product(source.references[1], source.references[3])) + 100));
  row.add(std::isfinite(source.log_pt_range[1]) ? source.log_pt_range[1] : 7);
  row.add(static_cast<double>(scene.place - scene.event.starts[group_]));
  row.add(scene.parton.nuisance);

  for (const auto& particle : nodes.first(topology_.particles())) row.add_parton(particle);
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
        scene.collected, {}, [&](std::size_t i) { return row.distance2(objects[i]); });
    row.add_object(scene.collected.empty() ? nullptr : &objects[*nearest]);
    row.add_object(partners.empty() ? nullptr : &objects[partners.back()]);
  }
  if (topology_.sees_balance) {
    // The parton event has no pT, so the objects to come must make up for those so far.
    FourVector seen;
    for (const auto& object : std::span(objects).first(scene.place)) seen += object.p;
    const double pt = seen.pt() + 1e-3;
    row.add_transverse(-seen.px / pt, -seen.py / pt);
    row.add(log_of(pt + 5));
  }
  // A tag that an earlier object has is one that this one is less likely to have.
  for (std::size_t g = 0; g <= group_; ++g) {
    const std::size_t first = scene.event.starts[g],
                      end = g < group_ ? scene.event.starts[g + 1] : scene.place;
    if (g == group_ && !topology_.groups[g].is_collection) break;
    for (std::size_t a = 0; a < topology_.groups[g].attributes.size(); ++a) {
      double all = 0, of_partners = 0;
      for (std::size_t i = first; i < end; ++i) {
        all += objects[i].bins.at(a);
        of_partners += std::ranges::count(partners, i) > 0 ? objects[i].bins.at(a) : 0;
      }
      row.add(all);
      if (topology_.groups[g].is_collection) row.add(of_partners);
    }
  }
  inputs.insert(inputs.end(), scene.summary.begin(), scene.summary.end());
}

void add_missing_inputs(const Topology& topology, const PartonEvent& parton, const RecoEvent& event,
                        const ObjectSource& frame, std::span<const FourVector> vectors,
                        std::vector<float>& inputs) {
  Inputs row(frame, inputs);
  for (const auto& p : vectors) {
    constexpr double soft = 10;
    const double factor = 1 / std::sqrt(p.pt() + soft);
    row.add_transverse(p.px * factor, p.py * factor);
  }
  for (const auto& particle : parton.nodes.first(topology.particles())) row.add_parton(particle);
  row.add(parton.nuisance);
  for (std::size_t g = 0; g < topology.groups.size(); ++g) {
    const auto objects = event.group(g);
    row.add_object(objects.empty() ? nullptr : objects.data());
    if (!topology.groups[g].is_collection) continue;
    double scalar_sum = 0;
    for (const auto& object : objects) scalar_sum += object.pt;
    row.add(log_of(scalar_sum + 10));
    row.add(static_cast<double>(objects.size()));
  }
}

std::vector<float> parton_inputs(const Topology& topology, std::span<const PartonEvent> events) {
  std::vector<float> inputs;
  for (const auto& parton : events) {
    const auto particles = parton.nodes.first(topology.particles());
    const ObjectSource frame{.sign = parton.nodes.back().rapidity < 0 ? -1.0 : 1.0,
                             .cos_phi = particles[0].cos_phi,
                             .sin_phi = particles[0].sin_phi};
    Inputs row(frame, inputs);
    for (std::size_t i = 0; i < particles.size(); ++i) {
      row.add_parton(particles[i]);
      row.add(std::abs(particles[i].rapidity));
      for (const auto& other : particles.first(i)) {
        row.add(log_of(std::abs(minkowski_product(particles[i].p, other.p)) + 1));
      }
    }
    row.add(log_of(parton.nodes.back().p.mass() + 1));
    row.add(parton.nuisance);
  }
  return inputs;
}

}  // namespace unsmear
