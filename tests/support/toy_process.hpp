#pragma once

#include <cmath>
#include <numbers>

#include "unsmear/base/random.hpp"
#include "unsmear/event/dataset.hpp"
#include "unsmear/mapping/rest_frame.hpp"
#include "unsmear/spec/analysis.hpp"

namespace unsmear::test {

inline std::pair<FourVector, FourVector> toy_decay(const FourVector& mother, double a, double b,
                                                   Random& random) {
  const double m = mother.mass();
  const double size =
      std::sqrt((m * m - (a + b) * (a + b)) * (m * m - (a - b) * (a - b))) / (2 * m);
  const auto p = ThreeVector{random.normal(), random.normal(), random.normal()}.unit() * size;
  const auto first = RestFrame(mother, m).out_of(FourVector::on_shell(p, a));
  return {first, mother - first};
}

inline FourVector smeared(const FourVector& p, double resolution, double mass, Random& random) {
  return FourVector::from_pt_eta_phi_m(p.pt() * std::exp(resolution * random.normal()),
                                       p.eta() + resolution * random.normal() / 3,
                                       p.phi() + resolution * random.normal() / 3, mass);
}

/// Z → two leptons and W → two quarks sorted by pT, with no net pT. The reco event has two well
/// measured leptons and a collection of two poorly measured jets.
inline Dataset toy_zw(std::size_t events, std::uint64_t seed) {
  Dataset sample;
  for (const char* name : {"lm", "lp", "q1", "q2"}) {
    sample.truth.schema.add(name, Slot::Kind::particle, 1);
  }
  sample.reco.schema.add("l1", Slot::Kind::particle, 1);
  sample.reco.schema.add("l2", Slot::Kind::particle, 1);
  sample.reco.schema.add("jets", Slot::Kind::collection, 2);
  Random random(seed);
  for (std::size_t e = 0; e < events; ++e) {
    const double pt = 60 * std::exp(0.5 * random.normal()),
                 phi = 2 * std::numbers::pi * random.uniform();
    const auto z =
        FourVector::from_pt_eta_phi_m(pt, random.normal(), phi, 91 + 2 * random.normal());
    const auto w = FourVector::from_pt_eta_phi_m(pt, random.normal(), phi + std::numbers::pi,
                                                 80 + 2 * random.normal());
    const auto [lm, lp] = toy_decay(z, 0.106, 0.106, random);
    auto [q1, q2] = toy_decay(w, 0.33, 0.33, random);
    if (q1.pt() < q2.pt()) std::swap(q1, q2);
    auto j1 = smeared(q1, 0.15, 5 + random.uniform(), random),
         j2 = smeared(q2, 0.15, 5 + random.uniform(), random);
    if (j1.pt() < j2.pt()) std::swap(j1, j2);

    std::array<double, 17> truth{}, reco{};
    const std::array partons{lm, lp, q1, q2};
    const std::array seen{smeared(lm, 0.02, 0.106, random), smeared(lp, 0.02, 0.106, random), j1,
                          j2};
    for (std::size_t i = 0; i < 4; ++i) {
      partons[i].store(&truth[4 * i]);
      seen[i].store(&reco[4 * i]);
    }
    reco[16] = 2;
    sample.add(truth.data(), reco.data(), 1);
  }
  return sample;
}

inline Analysis toy_zw_card() {
  return {
      .truth = {{"lm", "parton[0]"}, {"lp", "parton[1]"}, {"q1", "parton[2]"}, {"q2", "parton[3]"}},
      .reco = {{"l1", "detector[0]", {"lm"}},
               {"l2", "detector[1]", {"lp"}},
               {"jets", "detector[2:]", {"W"}}},
      .resonances = {{"Z", {"lm", "lp"}}, {"W", {"q1", "q2"}}}};
}

}  // namespace unsmear::test
