#include "unsmear/measure/topology.hpp"

#include <algorithm>
#include <cmath>

#include "unsmear/base/errors.hpp"
#include "unsmear/event/process.hpp"

namespace unsmear {
namespace {

/// Files round their momenta, which can swap two nearly equal pT.
constexpr double tie = 1e-3;

/// Returns a limit below the lowest value by as much as the 20th lowest lies above it: hardly at
/// all at a cut, and far enough in a tail that few new events pass it.
double lower_limit(std::vector<double> values) {
  const auto inner = values.begin() + std::min<std::ptrdiff_t>(20, std::ssize(values) / 2);
  std::ranges::nth_element(values, inner);
  return 2 * std::ranges::min(values) - *inner - tie;
}

}  // namespace

Momentum Momentum::of(const FourVector& p) {
  const double pt = std::max(p.pt(), 1e-6);
  const bool points = pt > 1e-6;
  return {p, pt, std::log(pt), p.rapidity(), points ? p.px / pt : 1, points ? p.py / pt : 0};
}

Momentum Momentum::massless(double log_pt, double eta, double phi) {
  const double pt = std::exp(log_pt), cosine = std::cos(phi), sine = std::sin(phi);
  return {{pt * std::cosh(eta), pt * cosine, pt * sine, pt * std::sinh(eta)},
          pt,
          log_pt,
          eta,
          cosine,
          sine};
}

Topology::Topology(const Analysis& analysis, EventSchema truth_schema, EventSchema reco_schema)
    : truth(std::move(truth_schema)), reco(std::move(reco_schema)) {
  for (const auto* schema : {&truth, &reco}) {
    for (const auto& slot : schema->slots()) {
      if (slot.has_particles()) continue;
      throw InputError("{}.{} is plain numbers, but a measurement takes only particles",
                       schema == &truth ? "truth" : "reco", slot.name);
    }
  }
  const Process process(analysis, truth, reco);
  if (process.offsets.size() < 2) {
    throw InputError("[truth] needs all outgoing particles of the hard process, so at least two");
  }
  for (const auto& node : process.nodes) {
    sums.push_back(process.offsets_of(names.size()));
    names.push_back(node.name);
  }
  sums.push_back(process.offsets);

  for (std::size_t s = 0; s < analysis.reco.size(); ++s) {
    const Slot& slot = reco.slots()[s];
    Indices measured;
    for (const auto& name : analysis.reco[s].measures)
      measured.push_back(std::ranges::find(names, name) - names.begin());
    if (slot.attributes.size() > AttributeBins::max_attributes) {
      throw InputError("reco.{} has {} attributes, but a measurement takes at most {}", slot.name,
                       slot.attributes.size(), AttributeBins::max_attributes);
    }
    if (!slot.is_transverse) {
      groups.push_back({.slot = s,
                        .nodes = measured,
                        .is_collection = slot.kind == Slot::Kind::collection,
                        .max_objects = slot.size});
    } else if (missing || !slot.attributes.empty()) {
      throw InputError("a measurement takes one missing pT, without attributes; see reco.{}",
                       slot.name);
    } else {
      missing = {s, measured};
    }
  }
  if (groups.empty()) throw InputError("a measurement needs a particle in [reco]");
}

std::vector<RecoEvent> Topology::survey(const EventTable& rows) {
  for (auto& group : groups) group.attributes = bin_attributes(reco.slots()[group.slot], rows);
  std::vector<RecoEvent> events(rows.size());
  for (std::size_t e = 0; e < events.size(); ++e) events[e] = reco_event(rows[e]);

  for (std::size_t g = 0; g < groups.size(); ++g) {
    Group& group = groups[g];
    std::vector<double> log_pts, etas;
    group.min_objects = group.max_objects;
    group.follows = g > 0 && !groups[g - 1].is_collection;
    for (const auto& event : events) {
      const auto objects = event.group(g);
      group.min_objects = std::min(group.min_objects, objects.size());
      for (const auto& object : objects) {
        log_pts.push_back(object.log_pt);
        etas.push_back(-std::abs(object.rapidity));
        group.follows = group.follows && object.log_pt <= event.group(g - 1)[0].log_pt + tie;
      }
    }
    const auto& name = slot_of(g).name;
    if (log_pts.empty()) throw InputError("reco.{} is empty in every selected event", name);
    if (std::ranges::min(etas) > -1e-6) {
      throw InputError("reco.{} has no pz; if it is the missing pT, write missing(px, py)", name);
    }
    group.log_pt_min = lower_limit(log_pts);
    group.eta_max = -lower_limit(etas);
  }
  // An object must leave room for the one that follows it.
  for (std::size_t g = groups.size(); g-- > 1;) {
    if (!groups[g].follows) continue;
    groups[g - 1].log_pt_min = std::max(groups[g - 1].log_pt_min, groups[g].log_pt_min);
  }
  if (missing) {
    std::vector<double> pts(events.size());
    std::ranges::transform(events, pts.begin(), [](const auto& own) { return own.missing.pt(); });
    missing->pt_min = std::max(lower_limit(pts), 0.0);
  }
  return events;
}

RecoEvent Topology::reco_event(const double* reco_row) const {
  RecoEvent event;
  for (const auto& group : groups) {
    const Slot& slot = reco.slots()[group.slot];
    for (std::size_t i = 0; i < slot.size; ++i) {
      const auto p = FourVector::load(reco_row + slot.place(i));
      if (p.is_absent()) continue;
      auto& object = event.objects.emplace_back(
          Momentum::massless(std::log(std::max(p.pt(), 1e-6)), p.eta(), p.phi()));
      for (std::size_t a = 0; a < group.attributes.size(); ++a) {
        const double value = reco_row[slot.attribute_place(i, a)];
        object.bins.at(a) = group.attributes[a].of(value);
        if (!group.attributes[a].knows(value)) event.has_unknown_attribute = true;
      }
    }
    std::ranges::stable_sort(std::span(event.objects).subspan(event.starts.back()), std::greater(),
                             &Momentum::pt);
    event.starts.push_back(event.objects.size());
  }
  if (missing) event.missing = reco.slots()[missing->slot].particle(reco_row);
  return event;
}

void Topology::append_values(std::size_t group, const Momentum& object,
                             std::vector<double>& values) const {
  const auto& [e, px, py, pz] = object.p;
  values.insert(values.end(), {e, px, py, pz});
  for (std::size_t a = 0; a < groups[group].attributes.size(); ++a)
    values.push_back(groups[group].attributes[a].values[object.bins.at(a)]);
}

void Topology::write_row(const RecoEvent& event, double* reco_row) const {
  std::vector<double> values;
  for (std::size_t g = 0; g < groups.size(); ++g) {
    values.clear();
    for (const auto& object : event.group(g)) append_values(g, object, values);
    slot_of(g).put(values, reco_row);
  }
  if (missing) event.missing.store(reco_row + reco.slots()[missing->slot].offset);
}

Interval Topology::log_pt_range(std::size_t group, const RecoEvent& event,
                                std::size_t place) const {
  const bool is_capped = groups[group].follows || place > event.starts[group];
  return {groups[group].log_pt_min,
          is_capped ? event.objects[place - 1].log_pt + 2 * tie : whole_line[1]};
}

bool Topology::admits(const RecoEvent& event) const {
  if (event.has_unknown_attribute || (missing && event.missing.pt() < missing->pt_min))
    return false;
  for (std::size_t g = 0; g < groups.size(); ++g) {
    if (event.group(g).size() < groups[g].min_objects) return false;
    for (std::size_t place = event.starts[g]; place < event.starts[g + 1]; ++place) {
      const auto& object = event.objects[place];
      const auto [low, high] = log_pt_range(g, event, place);
      if (object.log_pt <= low || object.log_pt >= high ||
          std::abs(object.rapidity) >= groups[g].eta_max) {
        return false;
      }
    }
  }
  return true;
}

PartonEvents::PartonEvents(const Topology& topology, std::span<const double> truth_rows,
                           std::span<const double> nuisances) {
  const std::size_t width = topology.truth.width(), count = truth_rows.size() / width;
  nodes_.reserve(count * topology.nodes());
  events.reserve(count);
  for (std::size_t i = 0; i < count; ++i) {
    for (const auto& offsets : topology.sums) {
      nodes_.push_back(Momentum::of(sum_at(offsets, &truth_rows[i * width])));
    }
    events.push_back({std::span(nodes_).last(topology.nodes()), nuisances[i % nuisances.size()]});
  }
}

double mismatch(const Momentum& parton, const FourVector& reco) {
  // The difference of the momenta, in the frame in which the parton has no pz.
  const double mt =
      std::sqrt(std::max((parton.p.e - parton.p.pz) * (parton.p.e + parton.p.pz), 1e-6));
  const double along = (parton.p.e * reco.pz - parton.p.pz * reco.e) / mt;
  const double energy = (parton.p.e * reco.e - parton.p.pz * reco.pz) / mt - mt;
  const double x = reco.px - parton.p.px, y = reco.py - parton.p.py;
  constexpr double resolution = 5;
  return std::log(resolution * resolution + x * x + y * y + along * along + energy * energy) / 2;
}

}  // namespace unsmear
