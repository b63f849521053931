#include "unsmear/events/dealing.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "unsmear/events/deals.hpp"
#include "unsmear/events/rest_frame.hpp"

namespace unsmear {
namespace {

/// Unlike `sum_at` it passes over absent members.
FourVector total_at(const Indices& offsets, const double* row) {
  FourVector total;
  for (const auto offset : offsets) total += FourVector::load(row + offset);
  return total;
}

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

std::size_t Dealing::roles_in(std::size_t slot) const {
  return std::ranges::count(roles, slot, &Role::slot);
}

Side Dealing::view_side(const Side& reco) const {
  if (!is_active()) return reco;
  Side side;
  for (std::size_t s = 0; s < reco.slots().size(); ++s) {
    const auto& [name, kind, size, offset] = reco.slots()[s];
    if (roles_in(s) > 0) side.add(name, kind, roles_in(s));
    side.add(roles_in(s) > 0 ? "other " + name : name, kind, size);
  }
  for (const auto& role : roles) {
    side.add("the losses among " + reco.slots()[role.slot].name, Slot::Kind::number, 1);
  }
  for (const char* name :
       {"the side of a lost member", "the sense of rotation", "the sign of pz"}) {
    side.add(name, Slot::Kind::number, 1);
  }
  for (const char* name :
       {"the pT of all that measures the truth", "the pT of the other members", "the total pT"}) {
    side.add(name, Slot::Kind::numbers, 2);
  }
  return side;
}

PairedSample Dealing::views(const PairedSample& sample, Indices* chosen) const {
  PairedSample result{
      sample.truth_side, view_side(sample.reco_side), sample.truth_rows, {}, sample.weights};
  result.reco_rows.reserve(sample.events() * result.reco_side.width());
  for (std::size_t e = 0; e < sample.events(); ++e) {
    const DealtEvent event(*this, sample.reco_side, sample.reco(e));
    double* truth = &result.truth_rows[e * sample.truth_side.width()];
    event.mirror().apply(sample.truth_side, truth);
    const std::size_t deal = event.match(sample.truth_side, truth).deal;
    event.append_view(deal, result.reco_rows);
    if (chosen != nullptr) chosen->push_back(deal);
  }
  return result;
}

void Mirror::apply(const Side& side, double* row) const {
  if (y > 0 && z > 0) return;
  for (const auto& slot : side.slots()) {
    for (std::size_t i = 0; slot.has_particles() && i < slot.size; ++i) {
      row[slot.offset + 4 * i + 2] *= y;
      row[slot.offset + 4 * i + 3] *= z;
    }
  }
}

DealtEvent::DealtEvent(const Dealing& dealing, const Side& side, const double* reco)
    : dealing_(dealing), side_(side), row_(reco, reco + side.width()) {
  for (const auto& slot : side.slots()) {
    if (slot.kind != Slot::Kind::collection) continue;
    row_[slot.offset + 4 * slot.size] = static_cast<double>(slot.members(reco));
  }
  if (!dealing.is_active()) return;
  orient();
  list();
}

void DealtEvent::orient() {
  for (std::size_t s = 0; s < side_.slots().size(); ++s) {
    if (dealing_.roles_in(s) == 0) continue;
    const Slot& slot = side_.slots()[s];
    std::vector<FourVector> members(slot.members(row_.data()));
    for (std::size_t i = 0; i < members.size(); ++i) {
      members[i] = FourVector::load(&row_[slot.offset + 4 * i]);
    }
    std::ranges::stable_sort(members, std::greater(), &FourVector::pt);
    for (std::size_t i = 0; i < members.size(); ++i) members[i].store(&row_[slot.offset + 4 * i]);
  }
  const auto reference = total_at(dealing_.reference, row_.data()).momentum();
  const auto leading = member(Side::most_members * dealing_.roles[0].slot).momentum();
  mirror_ = {reference.cross(leading).z < 0 ? -1.0 : 1.0, reference.z < 0 ? -1.0 : 1.0};
  mirror_.apply(side_, row_.data());
}

void DealtEvent::list() {
  std::vector<Taker> takers;
  std::size_t lacking = 0;
  for (const auto& role : dealing_.roles) {
    const std::size_t first = Side::most_members * role.slot;
    const std::size_t count =
        std::min(side_.slots()[role.slot].members(row_.data()), Dealing::most_candidates);
    if (std::cmp_greater_equal(std::ranges::count(takers, first, &Taker::first), count)) ++lacking;
    takers.push_back({first, first + count, role.kind});
  }
  for (auto& members :
       list_deals(takers, std::max(dealing_.most_lost, lacking), Dealing::most_deals)) {
    const bool guesses =
        std::ranges::count(members, no_place) == 1 &&
        dealing_.roles[std::ranges::find(members, no_place) - members.begin()].mother_mass > 0;
    if (guesses) deals_.push_back({members, 1});
    deals_.push_back({std::move(members), guesses ? -1.0 : 0.0});
  }
}

FourVector DealtEvent::member(std::size_t place) const {
  return FourVector::load(
      &row_[side_.slots()[place / Side::most_members].offset + 4 * (place % Side::most_members)]);
}

// Its pT balances all that is seen, and the mother's mass, m² = 2 (pT pT' cosh Δη − pT · pT'),
// gives |Δη|. The networks can then tell whether such a particle would have escaped the detector.
FourVector DealtEvent::guess(const Deal& deal, std::size_t role) const {
  constexpr double least_cosh = 1.02, most_cosh = 27;
  auto seen = total_at(dealing_.balancing, row_.data());
  for (std::size_t s = 0; s < side_.slots().size(); ++s) {
    for (std::size_t i = 0; dealing_.roles_in(s) > 0 && i < side_.slots()[s].size; ++i) {
      seen += member(Side::most_members * s + i);
    }
  }
  const auto sister = member(deal.members[dealing_.roles[role].sister]);
  const double mass = dealing_.roles[role].mother_mass, pt = std::max(seen.pt(), 1e-3);
  const double cosh = (mass * mass / 2 - seen.px * sister.px - seen.py * sister.py) /
                      std::max(pt * sister.pt(), 1e-9);
  return FourVector::from_pt_eta_phi_m(
      pt, sister.eta() + deal.side * std::acosh(std::clamp(cosh, least_cosh, most_cosh)),
      seen.phi() + std::numbers::pi, 0);
}

void DealtEvent::append_view(std::size_t deal, std::vector<double>& rows) const {
  if (!dealing_.is_active()) {
    rows.insert(rows.end(), row_.begin(), row_.end());
    return;
  }
  const Deal& own = deals_[deal];
  const auto append = [&](const FourVector& p) {
    rows.insert(rows.end(), {p.e, p.px, p.py, p.pz});
  };
  FourVector system = total_at(dealing_.balancing, row_.data()), others;
  for (std::size_t s = 0; s < side_.slots().size(); ++s) {
    const Slot& slot = side_.slots()[s];
    if (dealing_.roles_in(s) == 0) {
      std::copy_n(&row_[slot.offset], slot.width(), std::back_inserter(rows));
      continue;
    }
    std::size_t dealt = 0;
    for (std::size_t r = 0; r < own.members.size(); ++r) {
      if (dealing_.roles[r].slot != s) continue;
      const bool lost = own.members[r] == no_place;
      append(!lost ? member(own.members[r]) : own.side != 0 ? guess(own, r) : FourVector{});
      dealt += lost ? 0 : 1;
    }
    rows.push_back(static_cast<double>(dealt));
    for (std::size_t place = Side::most_members * s; place < Side::most_members * s + slot.size;
         ++place) {
      const bool is_other = std::ranges::count(own.members, place) == 0;
      (is_other ? others : system) += member(place);
      if (is_other) append(member(place));
    }
    rows.resize(rows.size() + 4 * dealt);
    rows.push_back(static_cast<double>(slot.members(row_.data()) - dealt));
  }
  for (const auto place : own.members) rows.push_back(place == no_place ? 1 : 0);
  rows.insert(rows.end(), {own.side, mirror_.y, mirror_.z});
  // The first two each estimate the recoil, and their sum shows what has escaped. All are taken
  // along and across the reference.
  const double phi = total_at(dealing_.reference, row_.data()).phi();
  const double cos = std::cos(phi), sin = std::sin(phi);
  for (const auto& p : {system, others, system + others}) {
    rows.insert(rows.end(), {p.px * cos + p.py * sin, p.py * cos - p.px * sin});
  }
}

// The least, over the orders of identical particles that begin with `order`, of the sum of ΔR² +
// (log of the ratio of pT)² / 4 over the roles.
double DealtEvent::mismatch(const Deal& deal, const std::vector<FourVector>& truths,
                            Indices& order) const {
  // A member further off than 0.7 is taken for another particle's. A second loss leaves the flow
  // little to start from, and costs more.
  constexpr double first_loss = 0.5, further_loss = 1.5;
  const auto& roles = dealing_.roles;
  if (order.size() < roles.size()) {
    double least = INFINITY;
    for (std::size_t r = 0; r < roles.size(); ++r) {
      if (roles[r].kind != roles[order.size()].kind || std::ranges::count(order, r) > 0) continue;
      order.push_back(r);
      least = std::min(least, mismatch(deal, truths, order));
      order.pop_back();
    }
    return least;
  }
  double total = 0, loss = first_loss;
  for (std::size_t r = 0; r < roles.size(); ++r) {
    const auto& truth = truths[order[r]];
    if (deal.members[r] != no_place) {
      const auto p = member(deal.members[r]);
      total += std::pow(delta_r(p, truth), 2) + std::pow(std::log(p.pt() / truth.pt()), 2) / 4;
    } else if (deal.side * (truth.eta() - truths[order[roles[r].sister]].eta()) < 0) {
      return INFINITY;
    } else {
      total += std::exchange(loss, further_loss);
    }
  }
  return total;
}

DealtEvent::Match DealtEvent::match(const Side& truth_side, const double* truth) const {
  if (!dealing_.is_active()) return {};
  std::vector<FourVector> truths;
  truths.reserve(dealing_.roles.size());
  for (const auto& role : dealing_.roles) truths.push_back(total_at(role.particles, truth));
  if (!dealing_.anchors.empty()) {
    FourVector system;
    for (const auto& slot : truth_side.slots()) {
      if (slot.has_particles()) system += FourVector::load(truth + slot.offset);
    }
    follow_recoil(system.rapidity(), total_at(dealing_.anchors, truth),
                  total_at(dealing_.balancing, row_.data()), truths);
  }
  Match best{0, INFINITY};
  Indices order;
  for (std::size_t deal = 0; deal < deals_.size(); ++deal) {
    const double own = mismatch(deals_[deal], truths, order);
    if (own < best.mismatch) best = {deal, own};
  }
  return best;
}

}  // namespace unsmear
