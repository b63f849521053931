#pragma once

#include <span>
#include <vector>

#include "unsmear/reconstruction/decay_chains.hpp"

namespace unsmear {

/// A direction, as matching and the networks' features take it.
struct EtaPhi {
  double eta = 0, phi = 0;

  /// Every draw needs several, and this logarithm takes a third of the time of `FourVector::eta`.
  static EtaPhi of(const FourVector& p) {
    const double eta = std::log((p.momentum().norm() + std::abs(p.pz) + 1e-9) / (p.pt() + 1e-9));
    return {std::copysign(eta, p.pz), p.phi()};
  }
  [[nodiscard]] double distance2(const EtaPhi& other) const {
    const double across = wrap(phi - other.phi);
    return (eta - other.eta) * (eta - other.eta) + across * across;
  }
};

struct RecoObject : EtaPhi {
  FourVector p;
  double pt = 0, log_pt = 0;
  std::size_t slot = 0;
  std::size_t index = 0;              ///< Its place in its slot of the given row.
  std::size_t attributes = 0;         ///< Where its attributes start in `RecoObjects::inputs`.
  std::size_t neighbour = no_object;  ///< The nearest other object that has a direction.
};

/// One usable reco event, with what the networks' features need again and again.
struct RecoObjects {
  RecoObjects(const DecayChains& chains, const double* row);

  [[nodiscard]] std::span<const RecoObject> in(std::size_t slot) const {
    return std::span(all).subspan(starts[slot], starts[slot + 1] - starts[slot]);
  }

  const double* row;
  std::vector<RecoObject> all;  ///< Slot after slot, and in each by falling pT.
  Indices starts;               ///< Where each slot's objects start, and the last one's end.
  /// The plain numbers and then the objects' attributes, each made normal.
  std::vector<float> inputs;
  std::size_t numbers = 0;
  Assignment fixed;    ///< It gives an object to the leaves that have a particular one.
  FourVector missing;  ///< The missing pT that measures some leaves, or 0.
  /// The sum of `missing` and of all objects in the slots that measure a leaf.
  FourVector total;
};

/// The jets that an assignment leaves over.
struct SpareJets {
  SpareJets(const DecayChains& chains, const RecoObjects& reco, const Assignment& objects);

  FourVector sum;
  double scalar_sum = 0, count = 0;
  const RecoObject* hardest = nullptr;
};

/// Returns how many leaves have this object.
inline std::size_t takers_of(const DecayChains& chains, const Assignment& objects,
                             std::size_t object) {
  std::size_t count = 0;
  for (const auto leaf : chains.leaves) count += objects[leaf] == object ? 1 : 0;
  return count;
}

}  // namespace unsmear
