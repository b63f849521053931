#include "unsmear/mapping/jet_assignment.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "unsmear/base/setting.hpp"
#include "unsmear/event/assignments.hpp"
#include "unsmear/mapping/rest_frame.hpp"

namespace unsmear {
namespace {

FourVector along_beam(const FourVector& p, double rapidity) {
  return RestFrame({std::cosh(rapidity), 0, 0, std::sinh(rapidity)}, 1).out_of(p);
}

/// Radiation boosts the hard system as a whole. This estimates that boost from the part of the
/// system that is measured beyond doubt: across the beam until its pT fits, then along the beam.
void follow_recoil(double system_rapidity, FourVector anchor, const FourVector& measured,
                   std::vector<FourVector>& truths) {
  anchor = along_beam(anchor, -system_rapidity);
  const auto target = FourVector::on_shell({measured.px, measured.py, anchor.pz}, anchor.mass());
  // The pure boost from p to p' has tanh(ξ / 2) = |p' − p| / (E' + E).
  const auto half = (target - anchor).momentum() * (1 / (target.e + anchor.e));
  const RestFrame across(FourVector::on_shell(half * (2 / (1 - half.dot(half))), 1), 1);
  for (auto& p : truths) {
    p = along_beam(across.out_of(along_beam(p, -system_rapidity)),
                   measured.rapidity() - target.rapidity());
  }
}

}  // namespace

std::size_t JetAssignment::roles_in(std::size_t slot) const {
  return std::ranges::count(roles, slot, &Role::slot);
}

EventSchema JetAssignment::view_schema(const EventSchema& reco) const {
  if (!is_active()) return reco;
  EventSchema schema;
  for (std::size_t s = 0; s < reco.slots().size(); ++s) {
    const auto& [name, kind, size, offset, attributes, is_transverse] = reco.slots()[s];
    if (roles_in(s) > 0) schema.add(name, kind, roles_in(s), attributes);
    schema.add(roles_in(s) > 0 ? "other " + name : name, kind, size, attributes, is_transverse);
  }
  for (const auto& role : roles) {
    schema.add("the losses among " + reco.slots()[role.slot].name, Slot::Kind::number, 1);
  }
  for (const char* name : {"the side of a lost jet", "the sense of rotation", "the sign of pz"}) {
    schema.add(name, Slot::Kind::number, 1);
  }
  for (const char* name :
       {"the pT of all that measures the truth", "the pT of the other jets", "the total pT"}) {
    schema.add(name, Slot::Kind::numbers, 2);
  }
  return schema;
}

Dataset JetAssignment::views(const Dataset& sample, Indices* chosen) const {
  if (!is_active()) return sample;
  Dataset result{sample.truth, {view_schema(sample.reco.schema)}, sample.weights};
  result.reco.values.reserve(sample.size() * result.reco.width());
  for (std::size_t e = 0; e < sample.size(); ++e) {
    const AssignedEvent event(*this, sample.reco.schema, sample.reco[e]);
    double* truth = result.truth[e];
    event.mirror().apply(sample.truth.schema, truth);
    const std::size_t assignment = event.match(sample.truth.schema, truth).assignment;
    event.append_view(assignment, result.reco.values);
    if (chosen != nullptr) chosen->push_back(assignment);
  }
  return result;
}

Json JetAssignment::store() const {
  Json list = Json::array();
  for (const auto& role : roles) {
    list.push_back({{"slot", role.slot},
                    {"kind", role.kind},
                    {"particles", role.particles},
                    {"mother_mass", role.mother_mass},
                    {"sister", role.sibling}});
  }
  return {{"roles", list},
          {"most_lost", max_lost},
          {"reference", reference},
          {"balancing", balancing},
          {"anchors", anchors}};
}

JetAssignment JetAssignment::restore(const Setting& json, const EventSchema& truth,
                                     const EventSchema& reco) {
  JetAssignment restored{{},
                         json["most_lost"].count(0, max_roles),
                         json["reference"].places(reco.width(), 4),
                         json["balancing"].places(reco.width(), 4),
                         json["anchors"].places(truth.width(), 4)};
  const auto entries = json["roles"].list();
  require_sound(reco.width() > 0 && !entries.empty() && entries.size() <= max_roles, json.path());
  for (const auto& entry : entries) {
    const std::size_t own = restored.roles.size();
    const auto& role = restored.roles.emplace_back(
        entry["slot"].count(0, reco.slots().size() - 1), entry["kind"].count(0, own),
        entry["particles"].places(truth.width(), 4), entry["mother_mass"].number(0),
        entry["sister"].count(0, entries.size() - 1));
    const Slot& slot = reco.slots()[role.slot];
    require_sound(slot.kind == Slot::Kind::collection && slot.size <= EventSchema::max_objects &&
                      restored.roles[role.kind].slot == role.slot &&
                      restored.roles[role.kind].kind == role.kind &&
                      (role.mother_mass == 0 || role.sibling != own),
                  entry.path());
  }
  return restored;
}

void Mirror::apply(const EventSchema& schema, double* row) const {
  if (y > 0 && z > 0) return;
  for (const auto& slot : schema.slots()) {
    for (std::size_t i = 0; slot.has_particles() && i < slot.size; ++i) {
      row[slot.place(i) + 2] *= y;
      row[slot.place(i) + 3] *= z;
    }
  }
}

AssignedEvent::AssignedEvent(const JetAssignment& jet_assignment, const EventSchema& schema,
                             const double* reco)
    : jet_assignment_(jet_assignment), schema_(schema), row_(reco, reco + schema.width()) {
  for (const auto& slot : schema.slots()) {
    if (slot.kind != Slot::Kind::collection) continue;
    row_[slot.count_place()] = static_cast<double>(slot.objects_in(reco));
  }
  if (!jet_assignment.is_active()) return;
  orient();
  list();
}

void AssignedEvent::orient() {
  for (std::size_t s = 0; s < schema_.slots().size(); ++s) {
    if (jet_assignment_.roles_in(s) > 0) schema_.slots()[s].sort_by_pt(row_.data());
  }
  const auto reference = total_at(jet_assignment_.reference, row_.data()).momentum();
  const auto leading = jet(EventSchema::max_objects * jet_assignment_.roles[0].slot).momentum();
  mirror_ = {reference.cross(leading).z < 0 ? -1.0 : 1.0, reference.z < 0 ? -1.0 : 1.0};
  mirror_.apply(schema_, row_.data());
}

void AssignedEvent::list() {
  std::vector<Parton> partons;
  std::size_t lacking = 0;
  for (const auto& role : jet_assignment_.roles) {
    const std::size_t first = EventSchema::max_objects * role.slot;
    const std::size_t count =
        std::min(schema_.slots()[role.slot].objects_in(row_.data()), JetAssignment::max_candidates);
    if (std::cmp_greater_equal(std::ranges::count(partons, first, &Parton::first), count))
      ++lacking;
    partons.push_back({first, first + count, role.kind});
  }
  for (auto& jets : list_assignments(partons, std::max(jet_assignment_.max_lost, lacking),
                                     JetAssignment::max_assignments)) {
    const bool guesses =
        std::ranges::count(jets, no_place) == 1 &&
        jet_assignment_.roles[std::ranges::find(jets, no_place) - jets.begin()].mother_mass > 0;
    if (guesses) assignments_.push_back({jets, 1});
    assignments_.push_back({std::move(jets), guesses ? -1.0 : 0.0});
  }
}

FourVector AssignedEvent::jet(std::size_t place) const {
  return schema_.slots()[place / EventSchema::max_objects].particle(
      row_.data(), place % EventSchema::max_objects);
}

// Guesses a lost jet. Its pT balances all that is seen, and the mother's mass, m² = 2 (pT pT' cosh
// Δη − pT · pT'), gives |Δη|. The networks can then tell whether such a particle would have escaped
// the detector.
FourVector AssignedEvent::guess(const Assignment& assignment, std::size_t role) const {
  constexpr double min_cosh = 1.02, max_cosh = 27;
  auto seen = total_at(jet_assignment_.balancing, row_.data());
  for (std::size_t s = 0; s < schema_.slots().size(); ++s) {
    for (std::size_t i = 0; jet_assignment_.roles_in(s) > 0 && i < schema_.slots()[s].size; ++i) {
      seen += jet(EventSchema::max_objects * s + i);
    }
  }
  const auto sibling = jet(assignment.jets[jet_assignment_.roles[role].sibling]);
  const double mass = jet_assignment_.roles[role].mother_mass, pt = std::max(seen.pt(), 1e-3);
  const double cosh = (mass * mass / 2 - seen.px * sibling.px - seen.py * sibling.py) /
                      std::max(pt * sibling.pt(), 1e-9);
  return FourVector::from_pt_eta_phi_m(
      pt, sibling.eta() + assignment.side * std::acosh(std::clamp(cosh, min_cosh, max_cosh)),
      seen.phi() + std::numbers::pi, 0);
}

void AssignedEvent::append_view(std::size_t assignment, std::vector<double>& rows) const {
  if (!jet_assignment_.is_active()) {
    rows.insert(rows.end(), row_.begin(), row_.end());
    return;
  }
  const Assignment& own = assignments_[assignment];

  FourVector system = total_at(jet_assignment_.balancing, row_.data()), others;
  for (std::size_t s = 0; s < schema_.slots().size(); ++s) {
    const Slot& slot = schema_.slots()[s];
    if (jet_assignment_.roles_in(s) == 0) {
      std::copy_n(&row_[slot.offset], slot.width(), std::back_inserter(rows));
      continue;
    }
    const auto append = [&](std::size_t place) {
      std::copy_n(&row_[slot.place(place % EventSchema::max_objects)], slot.stride(),
                  std::back_inserter(rows));
    };
    std::size_t assigned = 0;
    for (std::size_t r = 0; r < own.jets.size(); ++r) {
      if (jet_assignment_.roles[r].slot != s) continue;
      if (own.jets[r] != no_place) {
        append(own.jets[r]);
        ++assigned;
        continue;
      }
      rows.resize(rows.size() + slot.stride());
      if (own.side != 0) guess(own, r).store(&rows[rows.size() - slot.stride()]);
    }
    rows.push_back(static_cast<double>(assigned));
    for (std::size_t place = EventSchema::max_objects * s;
         place < EventSchema::max_objects * s + slot.size; ++place) {
      const bool is_other = std::ranges::count(own.jets, place) == 0;
      (is_other ? others : system) += jet(place);
      if (is_other) append(place);
    }
    rows.resize(rows.size() + slot.stride() * assigned);
    rows.push_back(static_cast<double>(slot.objects_in(row_.data()) - assigned));
  }
  for (const auto place : own.jets) rows.push_back(place == no_place ? 1 : 0);
  rows.insert(rows.end(), {own.side, mirror_.y, mirror_.z});
  // The first two each estimate the recoil, and their sum shows what has escaped. All are taken
  // along and across the reference.
  const double phi = total_at(jet_assignment_.reference, row_.data()).phi();
  const double cos = std::cos(phi), sin = std::sin(phi);
  for (const auto& p : {system, others, system + others}) {
    rows.insert(rows.end(), {p.px * cos + p.py * sin, p.py * cos - p.px * sin});
  }
}

// Returns the minimum, over the orders of identical particles that begin with `order`, of the sum
// of ΔR² + (log of the ratio of pT)² / 4 over the roles.
double AssignedEvent::mismatch(const Assignment& assignment, const std::vector<FourVector>& truths,
                               Indices& order) const {
  // A jet further off than 0.7 is taken for another particle's. A second loss leaves the flow
  // little to start from, and costs more.
  constexpr double first_loss = 0.5, further_loss = 1.5;
  const auto& roles = jet_assignment_.roles;
  if (order.size() < roles.size()) {
    double least = INFINITY;
    for (std::size_t r = 0; r < roles.size(); ++r) {
      if (roles[r].kind != roles[order.size()].kind || std::ranges::count(order, r) > 0) continue;
      order.push_back(r);
      least = std::min(least, mismatch(assignment, truths, order));
      order.pop_back();
    }
    return least;
  }
  double total = 0, loss = first_loss;
  for (std::size_t r = 0; r < roles.size(); ++r) {
    const auto& truth = truths[order[r]];
    if (assignment.jets[r] != no_place) {
      const auto p = jet(assignment.jets[r]);
      total += std::pow(delta_r(p, truth), 2) + std::pow(std::log(p.pt() / truth.pt()), 2) / 4;
    } else if (assignment.side * (truth.eta() - truths[order[roles[r].sibling]].eta()) < 0) {
      return INFINITY;
    } else {
      total += std::exchange(loss, further_loss);
    }
  }
  return total;
}

AssignedEvent::Match AssignedEvent::match(const EventSchema& truth_schema,
                                          const double* truth) const {
  if (!jet_assignment_.is_active()) return {};
  std::vector<FourVector> truths;
  truths.reserve(jet_assignment_.roles.size());
  for (const auto& role : jet_assignment_.roles) truths.push_back(total_at(role.particles, truth));
  if (!jet_assignment_.anchors.empty()) {
    FourVector system;
    for (const auto& slot : truth_schema.slots()) {
      if (slot.has_particles()) system += slot.particle(truth);
    }
    follow_recoil(system.rapidity(), total_at(jet_assignment_.anchors, truth),
                  total_at(jet_assignment_.balancing, row_.data()), truths);
  }
  Match best{0, INFINITY};
  Indices order;
  for (std::size_t assignment = 0; assignment < assignments_.size(); ++assignment) {
    const double own = mismatch(assignments_[assignment], truths, order);
    if (own < best.mismatch) best = {assignment, own};
  }
  return best;
}

}  // namespace unsmear
