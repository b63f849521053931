#include "unsmear/reconstruction/step_features.hpp"

#include <algorithm>
#include <cmath>

#include "unsmear/reconstruction/feature_row.hpp"
#include "unsmear/reconstruction/recoil.hpp"
#include "unsmear/reconstruction/turned_circle.hpp"

namespace unsmear {
namespace {

using Sight = DecayChains::Sight;
using Momenta = std::array<FourVector, max_nodes>;

FourVector sum_after_first(const Indices& nodes, const Momenta& momenta) {
  FourVector sum;
  for (const auto node : std::span(nodes).subspan(1)) sum += momenta[node];
  return sum;
}

class StepDescriber {
 public:
  StepDescriber(const DecayChains& chains, const BuildPlan& plan, const BuildStep& step,
                const PartialEvent& partial, std::vector<float>& features,
                std::vector<Origin>& origins)
      : chains_(chains),
        plan_(plan),
        step_(step),
        partial_(partial),
        reco_(*partial.reco),
        spare_(partial.spare),
        missing_(reco_.missing),
        unclustered_(reco_.total * -1),
        row_(chains, features),
        origins_(origins) {
    for (const auto leaf : chains.leaves) {
      const auto& p = partial.estimates[leaf];
      const bool is_invisible = chains.nodes[leaf].sight == Sight::missing;
      total_ += p;
      if (partial.object(leaf) != nullptr) {
        excess_ += p - partial.measured(leaf);
      } else if (!partial.is_placed(leaf)) {
        ++(is_invisible ? open_invisible_ : open_lost_);
      } else {
        (is_invisible ? missing_ : unclustered_) += p * -1;
      }
    }
    total_ += {0, missing_.px, missing_.py, 0};
  }

  void describe() {
    if (step_.as<maps::Number>() != nullptr) return describe_numbers();
    if (const auto* decay = step_.as<maps::Decay>()) return describe_decay(*decay);
    if (step_.as<maps::Mass>() != nullptr) return describe_mass();
    if (step_.as<maps::Recoil>() != nullptr) return describe_balancing();
    if (const auto* ring = step_.as<maps::Ring>()) {
      describe_ring(*ring);
    } else if (object() != nullptr) {
      describe_seen();
    } else {
      describe_unseen();
    }
    row_.add_one_hot(std::ranges::find(chains_.leaves, step_.node) - chains_.leaves.begin(),
                     chains_.leaves.size());
    add_mothers();
    add_event();
  }

 private:
  [[nodiscard]] const RecoObject* object() const { return partial_.object(step_.node); }
  [[nodiscard]] bool is_merged() const { return partial_.measured(step_.node).e != object()->p.e; }
  [[nodiscard]] bool is_invisible(std::size_t leaf) const {
    return chains_.nodes[leaf].sight == Sight::missing;
  }

  /// Returns the estimate of a node's leaves, without the step's own.
  [[nodiscard]] FourVector rest_of(std::size_t node) const {
    FourVector sum;
    if (node == no_node) return total_ - partial_.estimates.at(step_.node);
    for (const auto leaf : chains_.nodes[node].leaves) {
      if (leaf != step_.node) sum += partial_.estimates[leaf];
    }
    return sum;
  }
  [[nodiscard]] FourVector siblings() const { return rest_of(chains_.nodes[step_.node].mother); }

  [[nodiscard]] double unknown_in(std::size_t node) const {
    return static_cast<double>(std::ranges::count_if(chains_.nodes[node].leaves, [&](auto leaf) {
      return partial_.object(leaf) == nullptr && !partial_.is_placed(leaf);
    }));
  }

  [[nodiscard]] maps::MassCircle circle_of(const maps::Ring& ring, const Momenta& momenta) const {
    const auto& mass = partial_.event.mass;
    return {sum_after_first(ring.inner, momenta), sum_after_first(ring.outer, momenta),
            mass[ring.inner[0]], mass[ring.outer[0]], mass[ring.node]};
  }

  /// Returns the pT that an unseen leaf is expected to have. For an invisible one that is the
  /// missing pT, less the centres of the other invisible leaves' circles. A lost one is soft.
  FourVector target_of(std::size_t leaf) {
    if (!is_invisible(leaf)) return partial_.measured(leaf);
    FourVector target = missing_;
    for (const auto& other : plan_) {
      const auto* ring = other.as<maps::Ring>();
      if (ring == nullptr || other.node == leaf || !is_invisible(other.node) ||
          partial_.is_placed(other.node)) {
        continue;
      }
      const auto circle = circle_of(*ring, partial_.estimates);
      target += circle.centre * -1;
      blur_ = {circle.first, circle.second};
    }
    return target;
  }

  /// Adds how far another invisible leaf's circle reaches along the frame's axes.
  void add_blur(const LocalFrame& frame) {
    const auto& [a, b] = blur_;
    const double x = std::sqrt(std::pow(frame.along(a), 2) + std::pow(frame.along(b), 2));
    const double y = std::sqrt(std::pow(frame.across(a), 2) + std::pow(frame.across(b), 2));
    row_.add({row_.squashed(x), row_.squashed(y),
              (frame.along(a) * frame.across(a) + frame.along(b) * frame.across(b)) /
                  (x * y + chains_.scale)});
  }

  void add_object() {
    const RecoObject& own = *object();
    row_.add({own.log_pt, std::abs(own.eta), is_merged() ? 1.0 : 0.0});
    // The mass of a lepton is mostly its file's rounding.
    row_.add({chains_.nodes[step_.node].is_sharp ? 0 : std::sqrt(own.p.mass() / own.pt)});
    row_.add_attributes(reco_, own.slot, &own);
    if (own.neighbour == no_object) return row_.add_zeros(5);
    const auto& other = reco_.all[own.neighbour];
    const double eta = other.eta - own.eta, phi = wrap(other.phi - own.phi);
    const double nearness = 1 / (eta * eta + phi * phi + 0.3);
    row_.add({nearness, frame_.z * eta * nearness, frame_.y * phi * nearness,
              (other.log_pt - own.log_pt) * nearness,
              takers_of(chains_, partial_.objects, own.neighbour) == 0 ? nearness : 0});
  }

  /// Adds a leaf's direction, if that is drawn, less its object's.
  void add_deflection(const RecoObject& object, const FourVector& p) {
    const double pt = p.pt() + 1e-12;
    const double eta = (p.pz / pt - object.p.pz / object.pt) * pt / (p.momentum().norm() + 1e-12);
    const double phi = frame_.across(p) / pt, size = std::sqrt(eta * eta + phi * phi) + 1e-12;
    const double root = std::sqrt(std::min(size, 1.0));
    row_.add({root, frame_.z * eta / size * root, phi / size * root});
  }

  void describe_seen() {
    const RecoObject& own = *object();
    frame_ = LocalFrame(own.p, siblings());
    add_object();
    // Where two partons have merged, what one has of the jet the other lacks.
    const auto partner = std::ranges::find_if(chains_.leaves, [&](std::size_t leaf) {
      return leaf != step_.node && partial_.objects[leaf] == partial_.objects[step_.node];
    });
    if (partner == chains_.leaves.end()) {
      row_.add_zeros(4);
    } else {
      add_deflection(own, partial_.event.p[*partner]);
      row_.add({partial_.is_placed(*partner) ? partial_.estimates[*partner].pt() / own.pt : 0});
    }
    if (step_.as<maps::Direction>() != nullptr) {
      origins_.insert(origins_.end(), {{own.eta, frame_.z}, {own.phi, frame_.y}});
      return;
    }
    const double pt = partial_.measured(step_.node).pt();
    origins_.push_back({std::log(pt)});
    add_deflection(own, partial_.event.p[step_.node]);
    if (step_.followers.empty()) return;
    const std::size_t last = plan_[step_.followers.back()].node;
    const FourVector target = target_of(last);
    for (const double factor : {0.9, 1.25}) look_ahead(factor * pt, target);
  }

  /// Adds how the followers would fit if the step's leaf had this pT.
  void look_ahead(double pt, const FourVector& target) {
    maps::Event event = partial_.event;
    const auto scale_to = [&](std::size_t leaf, double own) {
      event.p[leaf] = FourVector::on_shell(event.p[leaf].momentum() * own, event.mass[leaf]);
    };
    scale_to(step_.node, pt);
    for (const auto index : step_.followers) {
      const auto& later = plan_[index];
      const double measured = partial_.measured(later.node).pt();
      if (later.as<maps::Magnitude>() != nullptr) {
        scale_to(later.node, measured);
      } else if (const auto* solved = later.as<maps::Solved>()) {
        const bool exists = solved->solve(event);
        if (!exists) event.p[later.node] = partial_.measured(later.node);
        const double solution = exists ? event.p[later.node].pt() : 0;
        row_.add({(solution - measured) / (solution + measured)});
      } else if (const auto* ring = later.as<maps::Ring>()) {
        const auto circle = ring->circle(event);
        const TurnedCircle turned(circle, target);
        row_.add({std::clamp(circle.cosine, -2.0, 2.0)});
        turned.add_fit(row_, chains_.scale);
        if (const RecoObject* seen = partial_.object(later.node)) add_miss(circle, *seen);
      }
    }
    if (const RecoObject* seen = partial_.object(plan_[step_.followers.back()].node)) {
      row_.add({seen->log_pt});
    }
  }

  /// Adds how the point of a circle that lies nearest to an object differs from that.
  void add_miss(const maps::MassCircle& circle, const RecoObject& seen) {
    const auto nearest = circle.at(circle.angle_of(seen.p));
    const double inward = (nearest - circle.centre)
                              .momentum()
                              .dot(seen.p.momentum().unit() - nearest.momentum().unit());
    row_.add({(nearest.pt() - seen.pt) / (nearest.pt() + seen.pt),
              std::copysign(separation(nearest, seen.p), inward)});
  }

  void describe_ring(const maps::Ring& ring) {
    const auto circle = ring.circle(partial_.event);
    const TurnedCircle turned(circle, target_of(step_.node));
    frame_ = turned.frame;
    origins_.push_back(turned.origin());
    turned.add_fit(row_, chains_.scale);
    const double energy = turned.centre.e;
    row_.add({std::clamp(circle.cosine, -1.0, 1.0), std::log(energy), turned.major.e / energy,
              turned.minor.e / energy});
    for (const auto* part : {&turned.centre, &turned.major, &turned.minor})
      row_.add({frame_.z * part->pz / energy});
    row_.add_transverse(frame_, turned.centre);
    if (is_invisible(step_.node)) add_blur(frame_);
    if (object() == nullptr) return;
    origins_.back().value = circle.angle_of(object()->p);
    add_object();
    add_miss(circle, *object());
  }

  void describe_unseen() {
    const auto* closing = step_.as<maps::Closing>();
    const FourVector others =
        closing != nullptr ? partial_.event.sum(closing->others, 1) : siblings();
    const bool invisible = is_invisible(step_.node);
    const FourVector target = invisible ? target_of(step_.node) : unclustered_;
    const bool follows_target = invisible || others.pt() == 0;
    frame_ = follows_target ? LocalFrame(target, others) : LocalFrame(others, target);
    frame_.z = others.pz < 0 ? -1 : 1;
    const double eta = others.pt() > 0 ? std::clamp(others.eta(), -6.0, 6.0) : 0;
    if (closing == nullptr)
      origins_.push_back({invisible ? std::log(target.pt() + chains_.scale) : 0});
    origins_.insert(origins_.end(), {{invisible ? eta : 0, frame_.z}, {frame_.phi(), frame_.y}});

    row_.add({std::log(others.pt() + 1), std::abs(eta), std::log(target.pt() + 1)});
    row_.add_transverse(frame_, target);
    if (invisible) add_blur(frame_);
    if (closing == nullptr) return;
    // With the target's pT, the mother's mass asks for this cosh Δy to the siblings.
    const double mother = partial_.event.mass[closing->others[0]];
    const double k = (mother * mother - others.mass2()) / 2;
    const double cosh = (k + others.px * target.px + others.py * target.py) /
                        (others.transverse_mass() * (target.pt() + 1));
    row_.add({std::log(k / (others.transverse_mass() + 1)), others.mass() / mother,
              cosh > 1 ? std::acosh(cosh) : cosh - 1});
  }

  void describe_mass() {
    const auto& node = chains_.nodes[step_.node];
    const RecoObject* own = node.is_leaf() ? object() : nullptr;
    const FourVector seen = rest_of(step_.node) + partial_.estimates.at(step_.node);
    const bool is_seen = !node.leaves.empty() && unknown_in(step_.node) == 0;
    origins_.push_back({is_seen ? std::log(seen.mass() + mass_offset) : 0});
    if (own != nullptr) {
      frame_ = LocalFrame(own->p, siblings());
      add_object();
      row_.add({origins_.back().value});
      row_.add_numbers(reco_);
      row_.add_orientation(frame_);
    }
    // The masses come from the outside in, so the mothers have theirs.
    for (const auto index : {step_.node, node.mother}) {
      if (index == no_node) continue;
      const auto& above = chains_.nodes[index];
      const FourVector sum = rest_of(index) + partial_.estimates.at(step_.node);
      const bool is_drawn = index != step_.node && partial_.event.mass[index] > 0;
      row_.add({mass_gap(sum.mass2(), above.mass > 0 ? above.mass : 3 * chains_.scale),
                row_.squashed(sum.pt()), unknown_in(index),
                is_drawn ? std::log(partial_.event.mass[index]) : 0});
      for (const auto daughter : above.daughters) row_.add({partial_.event.mass[daughter]});
    }
    if (step_.node >= chains_.card_nodes) {
      // A sum of daughters is bounded by what has been drawn of the others.
      for (const double mass : std::span(partial_.event.mass).first(chains_.nodes.size()))
        row_.add({mass});
    }
    if (node.sight != Sight::above_leaves) return;
    if (is_seen &&
        std::ranges::all_of(node.leaves, [&](auto leaf) { return chains_.nodes[leaf].is_sharp; })) {
      frame_ = LocalFrame(seen, {});
      add_leaves(step_.node);
      row_.add_bystanders(reco_, frame_);
    }
    FourVector visible = rest_of(step_.node);
    visible.e = visible.transverse_mass();
    visible.pz = 0;
    const bool has_invisible =
        std::ranges::any_of(node.leaves, [&](auto own) { return is_invisible(own); });
    row_.add({has_invisible ? mass_gap((visible + reco_.missing).mass2(), node.mass) : 0});
  }

  /// Adds the objects of a node's leaves, as far as it has them.
  void add_leaves(std::size_t node) {
    for (const auto leaf : chains_.nodes[node].leaves) {
      const RecoObject* own = partial_.object(leaf);
      const auto& p = partial_.estimates[leaf];
      row_.add_transverse(frame_, p);
      row_.add({frame_.z * beam_velocity(p), own != nullptr ? own->log_pt : 0,
                own != nullptr ? std::abs(own->eta) : -1,
                own != nullptr && !chains_.nodes[leaf].is_sharp ? own->p.mass() / own->pt : 0});
      row_.add_attributes(reco_, chains_.nodes[leaf].slot, own);
    }
  }

  /// The chain that balances the others has only its rapidity left.
  void describe_balancing() {
    const auto seen = rest_of(step_.node) + partial_.measured(step_.node);
    const auto others = partial_.event.sum(step_.as<maps::Recoil>()->others);
    frame_ = LocalFrame(others.pt() > 0 ? others : seen, seen);
    frame_.z = seen.pz < 0 ? -1 : 1;
    const double rapidity = seen.e > 0 ? seen.rapidity() : 0;
    origins_.push_back({rapidity, frame_.z});
    row_.add({std::abs(rapidity), std::log(others.pt() + 1), frame_.z * beam_velocity(others),
              mass_gap(seen.mass2(), partial_.event.mass[step_.node])});
    add_leaves(step_.node);
    add_event();
  }

  void describe_decay(const maps::Decay& decay) {
    const auto& p = partial_.event.p[step_.node];
    const auto& mass = partial_.event.mass;
    const RestFrame rest(p, mass[step_.node]);
    const auto [axis, first, second] = decay.basis(p, rest, partial_.shares.data());
    const auto one = sum_at(decay.measured_by, partial_.shares.data()),
               other = sum_at(decay.sibling_measured_by, partial_.shares.data());
    frame_ = LocalFrame(p, one - other);
    origins_.insert(origins_.end(), {{0, frame_.z}, {0, decay.is_planar() ? frame_.y : 1}});
    const auto add_direction = [&](const ThreeVector& v) {
      row_.add({v.dot(axis), frame_.z * v.dot(first), origins_.back().sign * v.dot(second)});
    };
    row_.add({std::log(p.pt() + 1), std::abs(p.rapidity()), std::log(mass[step_.node]),
              mass[decay.daughters[0]] / mass[step_.node],
              mass[decay.daughters[1]] / mass[step_.node]});
    // The decay's spin axes: the beam, its own flight, and its mother.
    add_direction({0, 0, frame_.z});
    add_direction({frame_.cos, frame_.sin, 0});
    const std::size_t mother = chains_.nodes[step_.node].mother;
    add_direction(rest.into(mother != no_node ? rest_of(mother) + p : total_).momentum().unit({}));
    for (const auto& half : {one, other}) {
      const auto seen = rest.into(half);
      add_direction(seen.momentum().unit({}));
      row_.add({std::log(std::abs(seen.e) / mass[step_.node] + 0.1)});
    }
    // Within a leaf, its object tells what there is to know of the decay.
    const auto leaf = std::ranges::find_if(chains_.leaves, [&](std::size_t own) {
      return std::ranges::count(chains_.nodes[own].particles,
                                chains_.nodes[step_.node].particles[0]) > 0;
    });
    add_leaves(chains_.nodes[step_.node].leaves.empty() ? *leaf : step_.node);
    add_event();
  }

  void describe_numbers() {
    const FourVector whole = total_ - FourVector{0, missing_.px, missing_.py, 0};
    frame_ = LocalFrame(whole, spare_.sum);
    // A rotation vector is axial, and so has these signs in the mirrored frame.
    const RecoilNumbers signs{frame_.z, frame_.z, frame_.z * frame_.y, frame_.y};
    for (const auto& number : chains_.numbers) {
      const std::size_t width = chains_.sampled.width();
      origins_.push_back({number.measured_by.empty() ? 0 : reco_.row[number.measured_by[0]],
                          number.node < width ? 1 : signs[number.node - width]});
    }
    for (const auto root : chains_.roots) {
      add_leaves(root);
      for (const auto leaf : chains_.nodes[root].leaves) {
        const auto& p = partial_.estimates[leaf];
        row_.add({row_.squashed(p.pt())});
        row_.add_shift(
            frame_, partial_.object(leaf) != nullptr ? p - partial_.measured(leaf) : FourVector{},
            whole);
      }
    }
    row_.add({std::log(whole.pt() / whole.mass() + 1e-3), std::abs(whole.rapidity())});
    add_event();
  }

  void add_mothers() {
    for (const auto mother : chains_.two_mothers(step_.node)) {
      if (mother == no_node) {
        row_.add_zeros(9);
        continue;
      }
      const auto &own = partial_.estimates[step_.node], rest = rest_of(mother);
      const auto& node = chains_.nodes[mother];
      row_.add({mass_gap((own + rest).mass2(),
                         node.constrains ? partial_.event.mass[mother] : node.mass),
                unknown_in(mother), separation(own, rest), frame_.z * beam_velocity(rest)});
      row_.add_transverse(frame_, rest);
      // Radiation within a decay moves its jets, but not their sum.
      FourVector shift;
      for (const auto leaf : node.leaves) {
        if (partial_.object(leaf) != nullptr)
          shift += partial_.estimates[leaf] - partial_.measured(leaf);
      }
      row_.add_shift(frame_, shift, own + rest);
    }
  }

  void add_event() {
    for (const auto& p : {missing_, excess_, unclustered_, spare_.sum, total_})
      row_.add_transverse(frame_, p);
    row_.add({std::min(spare_.count, 3.0), row_.squashed(spare_.scalar_sum),
              spare_.hardest != nullptr ? frame_.z * spare_.hardest->eta : 0, open_lost_,
              open_invisible_, frame_.z * beam_velocity(total_), row_.squashed(total_.mass())});
    row_.add_bystanders(reco_, frame_);
    row_.add_orientation(frame_);
  }

  const DecayChains& chains_;
  const BuildPlan& plan_;
  const BuildStep& step_;
  const PartialEvent& partial_;
  const RecoObjects& reco_;
  const SpareJets& spare_;
  FourVector missing_;      ///< The missing pT, less the invisible leaves so far.
  FourVector unclustered_;  ///< What the detector saw outside its objects, less the lost leaves.
  FourVector excess_;       ///< The seen leaves, less their objects.
  FourVector total_;        ///< The estimate of the whole truth.
  double open_lost_ = 0, open_invisible_ = 0;
  std::array<FourVector, 2> blur_;
  LocalFrame frame_;
  FeatureRow row_;
  std::vector<Origin>& origins_;
};

}  // namespace

void describe_step(const DecayChains& chains, const BuildPlan& plan, const BuildStep& step,
                   const PartialEvent& partial, std::vector<float>& features,
                   std::vector<Origin>& origins) {
  StepDescriber(chains, plan, step, partial, features, origins).describe();
}

}  // namespace unsmear
