#pragma once

#include "support/toy_process.hpp"

namespace unsmear::test {

/// The mass by which a test can tell a radiated jet from a quark's [GeV].
inline constexpr double radiated_mass = 9;

/// `toy_zw` with up to two radiated jets, against which the rest recoils at reco level. Jets below
/// 20 GeV or beyond |η| = 2.5 are lost, and an event has two to four, by falling pT.
inline Dataset toy_radiation(std::size_t events, std::uint64_t seed) {
  const auto plain = toy_zw(3 * events, seed);
  Dataset sample{{plain.truth.schema}};
  sample.reco.schema.add("l1", Slot::Kind::particle, 1);
  sample.reco.schema.add("l2", Slot::Kind::particle, 1);
  sample.reco.schema.add("jets", Slot::Kind::collection, 4);
  Random random = Random(seed).keyed(1);
  for (std::size_t e = 0; e < plain.size() && sample.size() < events; ++e) {
    std::vector<FourVector> jets;
    FourVector radiated, system;
    for (auto count = random.below(3); count > 0; --count) {
      radiated += jets.emplace_back(
          FourVector::from_pt_eta_phi_m(35 * std::exp(0.5 * random.normal()), 1.5 * random.normal(),
                                        2 * std::numbers::pi * random.uniform(), radiated_mass));
    }
    for (std::size_t i = 0; i < 4; ++i) system += FourVector::load(plain.truth[e] + 4 * i);
    const double mass = system.mass();
    const RestFrame before(system, mass),
        after(
            FourVector::from_px_py_rapidity_m(-radiated.px, -radiated.py, system.rapidity(), mass),
            mass);
    std::array<double, 25> reco{};
    for (std::size_t i = 0; i < 4; ++i) {
      const auto p = after.out_of(before.into(FourVector::load(plain.reco[e] + 4 * i)));
      i < 2 ? p.store(&reco[4 * i]) : jets.push_back(p);
    }
    std::erase_if(jets, [](const FourVector& p) { return p.pt() < 20 || std::abs(p.eta()) > 2.5; });
    if (jets.size() < 2) continue;
    std::ranges::sort(jets, std::greater(), &FourVector::pt);
    for (std::size_t i = 0; i < jets.size(); ++i) jets[i].store(&reco[8 + 4 * i]);
    reco[24] = static_cast<double>(jets.size());
    sample.add(plain.truth[e], reco.data(), 1);
  }
  return sample;
}

}  // namespace unsmear::test
