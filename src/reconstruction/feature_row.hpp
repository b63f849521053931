#pragma once

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "unsmear/reconstruction/reco_objects.hpp"

// What the features of a reconstruction's networks share. They are made for every draw, so they
// prefer ratios and roots to logarithms.

namespace unsmear {

/// The event as it looks with one direction along x, and mirrored so that this has a positive pz
/// and a second one a positive py. The networks then need not learn every orientation.
struct LocalFrame {
  LocalFrame() = default;
  LocalFrame(const FourVector& reference, const FourVector& second) : z(reference.pz < 0 ? -1 : 1) {
    // Where a pT is conserved, its rounding must not decide the frame.
    constexpr double rounding = 1e-7;
    if (const double pt = reference.pt(); pt > rounding) {
      cos = reference.px / pt;
      sin = reference.py / pt;
    }
    y = second.py * cos - second.px * sin < -rounding ? -1 : 1;
  }

  [[nodiscard]] double along(const FourVector& p) const { return p.px * cos + p.py * sin; }
  [[nodiscard]] double across(const FourVector& p) const { return y * (p.py * cos - p.px * sin); }
  [[nodiscard]] double phi() const { return std::atan2(sin, cos); }

  double cos = 1, sin = 0, y = 1, z = 1;
};

/// Returns (m² − M²) / (m² + M²), which is log(m / M) nearby and stays within ±1.
inline double mass_gap(double mass2, double expected) {
  mass2 = std::max(mass2, 0.0);
  return (mass2 - expected * expected) / (mass2 + expected * expected + 1e-12);
}

/// Returns about ΔR / √(1 + ΔR²), and 1 if either is 0.
inline double separation(const FourVector& a, const FourVector& b) {
  const auto one = a.momentum(), other = b.momentum();
  const double gap = 2 * (std::sqrt(one.dot(one) * other.dot(other)) - one.dot(other));
  return std::sqrt((std::abs(gap) + 1e-12) / (std::abs(gap) + a.pt() * b.pt() + 1e-12));
}

/// Returns the velocity along the beam, or 0 for a vector of zeros.
inline double beam_velocity(const FourVector& p) { return p.pz / (std::abs(p.e) + 1e-9); }

/// Returns the cosine of the angle between a and b in the rest frame of a massive `system`.
inline double cosine_in(const FourVector& system, const FourVector& a, const FourVector& b) {
  const auto dot = [](const FourVector& p, const FourVector& q) {
    return p.e * q.e - p.momentum().dot(q.momentum());
  };
  const double mass2 = system.mass2(), first = dot(a, system), second = dot(b, system);
  const double lengths =
      (first * first - mass2 * a.mass2()) * (second * second - mass2 * b.mass2());
  return (first * second - mass2 * dot(a, b)) / std::sqrt(std::max(lengths, 1e-18));
}

/// Returns the cosine of a node's helicity angle: its direction in its mother's rest frame, against
/// that of her own mother, or of the laboratory. A root's angle is to the beam.
inline double helicity_cosine(const DecayChains& chains, const std::array<FourVector, max_nodes>& p,
                              std::size_t node) {
  const FourVector total = chains.total(p);
  const std::size_t mother = chains.nodes[node].mother;
  if (mother == no_node) return cosine_in(total, p[node], {1, 0, 0, total.pz < 0 ? -1.0 : 1.0});
  const std::size_t above = chains.nodes[mother].mother;
  return -cosine_in(p[mother], p[node],
                    above != no_node          ? p[above]
                    : chains.roots.size() > 1 ? total
                                              : FourVector{1});
}

/// Appends features to a table, which has them after `flush` or once this is gone. What is not
/// finite becomes 0.
class FeatureRow {
 public:
  FeatureRow(const DecayChains& chains, std::vector<float>& table)
      : chains_(chains), table_(table) {}
  ~FeatureRow() { flush(); }  // NOLINT(bugprone-exception-escape): only memory can run out.
  FeatureRow(const FeatureRow&) = delete;
  FeatureRow& operator=(const FeatureRow&) = delete;

  [[gnu::noinline]] void flush() {
    for (float& value : std::span(pending_).first(count_)) value = std::isfinite(value) ? value : 0;
    table_.insert(table_.end(), pending_.data(), pending_.data() + std::exchange(count_, 0));
  }

  /// Takes a few values at a time.
  [[gnu::always_inline]] void add(std::initializer_list<double> values) {
    if (count_ + values.size() > pending_.size()) flush();
    std::ranges::transform(values, &pending_[count_],
                           [](double own) { return static_cast<float>(own); });
    count_ += values.size();
  }
  void add_all(std::span<const float> values) {
    for (const float value : values) add({value});
  }
  void add_zeros(std::size_t count) { add_one_hot(count, count); }
  void add_one_hot(std::size_t index, std::size_t count) {
    for (std::size_t i = 0; i < count; ++i) add({i == index ? 1.0 : 0.0});
  }

  /// Returns a momentum in a form that is linear below the process's scale, and a root above.
  [[nodiscard]] double squashed(double momentum) const {
    return momentum * squashing(static_cast<float>(std::abs(momentum)));
  }
  [[gnu::always_inline]] void add_transverse(const LocalFrame& frame, const FourVector& p) {
    const double factor = squashing(std::sqrt(static_cast<float>(p.px * p.px + p.py * p.py)));
    add({frame.along(p) * factor, frame.across(p) * factor});
  }
  /// Adds a change of a system's momentum: across the beam, and along it in the frame in which the
  /// system has no pz.
  void add_shift(const LocalFrame& frame, const FourVector& shift, const FourVector& system) {
    add_transverse(frame, shift);
    const double along = (shift.pz * system.e - shift.e * system.pz) /
                         std::sqrt(std::abs(system.e * system.e - system.pz * system.pz) + 1e-9);
    add({frame.z * squashed(along)});
  }
  /// The detector need not be symmetric, so the networks are told how the event was turned.
  void add_orientation(const LocalFrame& frame) { add({frame.cos, frame.sin, frame.y, frame.z}); }

  /// Adds the attributes of an object in this slot, or zeros for none.
  void add_attributes(const RecoObjects& reco, std::size_t slot, const RecoObject* object) {
    const std::size_t count = chains_.given.slots()[slot].attributes.size();
    if (object == nullptr) return add_zeros(count);
    add_all(std::span(reco.inputs).subspan(object->attributes, count));
  }
  void add_numbers(const RecoObjects& reco) { add_all(std::span(reco.inputs).first(reco.numbers)); }

  /// Adds the plain numbers, and what is known of the slots that measure nothing.
  void add_bystanders(const RecoObjects& reco, const LocalFrame& frame) {
    add_numbers(reco);
    for (std::size_t s = 0; s < chains_.measures.size(); ++s) {
      const Slot& slot = chains_.given.slots()[s];
      const auto objects = reco.in(s);
      const RecoObject* leading = objects.empty() ? nullptr : objects.data();
      if (slot.is_transverse || !chains_.measures[s]) add_attributes(reco, s, leading);
      if (!slot.has_particles() || chains_.measures[s]) continue;
      FourVector sum;
      for (const auto& object : objects) sum += object.p;
      add_transverse(frame, sum);
      add({static_cast<double>(objects.size()), frame.z * beam_velocity(sum), squashed(sum.mass()),
           leading != nullptr ? squashed(leading->pt) : 0});
    }
  }

 private:
  [[nodiscard]] float squashing(float size) const {
    const auto scale = static_cast<float>(chains_.scale);
    return 1 / std::sqrt(scale * (size + scale));
  }

  const DecayChains& chains_;
  std::vector<float>& table_;
  std::array<float, 128> pending_;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  std::size_t count_ = 0;
};

}  // namespace unsmear
