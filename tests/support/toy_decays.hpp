#pragma once

#include <map>
#include <string>

#include "support/toy_process.hpp"

namespace unsmear::test {

/// Any decay chains with isotropic decays, behind a detector that loses and merges jets.
struct ToyDecays {
  enum class Seen { lepton, light_jet, b_jet, invisible, within_fat_jet };
  enum class Radiation {
    in_truth,      ///< The truth has recoiled against the radiated jets.
    after_truth,   ///< Only the reco event has.
    without_kick,  ///< Nothing has.
  };
  struct Resonance {
    std::string name;
    double mass;
    std::vector<std::string> daughters;
  };

  std::vector<std::pair<std::string, Seen>> particles;
  std::vector<Resonance> resonances;  ///< The inner ones come first.
  std::vector<std::string> roots;
  Radiation radiation = Radiation::in_truth;
  std::size_t max_jets = 8, max_radiated = 2;
  std::string fat_jet;  ///< The resonance that one jet measures, if any.
  double invisible_mass = 0, relative_width = 0.015;

  [[nodiscard]] Analysis card() const {
    Analysis own;
    ObjectSpec jets{.name = "jets", .from = "jets", .attributes = {{"btag", "btag"}}};
    ObjectSpec met{"met", "missing(met[0], met[1])"};
    for (const auto& [name, seen] : particles) {
      own.truth.push_back({name, name});
      if (seen == Seen::lepton) own.reco.push_back({"reco_" + name, "reco_" + name, {name}});
      if (seen == Seen::invisible) met.measures.push_back(name);
      if (seen == Seen::light_jet || seen == Seen::b_jet) jets.measures.push_back(name);
    }
    if (!fat_jet.empty()) own.reco.push_back({"fat", "fat", {fat_jet}});
    if (!met.measures.empty()) own.reco.push_back(met);
    own.reco.push_back(jets);
    for (const auto& [name, mass, daughters] : resonances)
      own.resonances.push_back({name, daughters});
    return own;
  }

  /// Returns events with at least one jet.
  [[nodiscard]] Dataset events(std::size_t count, std::uint64_t seed) const {
    Dataset sample;
    for (const auto& [name, seen] : particles)
      sample.truth.schema.add(name, Slot::Kind::particle, 1);
    for (const auto& object : card().reco) {
      if (object.name == "jets") {
        sample.reco.schema.add("jets", Slot::Kind::collection, max_jets, {"btag"});
      } else {
        sample.reco.schema.add(object.name, Slot::Kind::particle, 1, {}, object.name == "met");
      }
    }
    Random random(seed);
    while (sample.size() < count) add_event(random, sample);
    return sample;
  }

 private:
  using Momenta = std::map<std::string, FourVector>;

  [[nodiscard]] double draw_mass(const std::string& name, Random& random) const {
    const auto resonance = std::ranges::find(resonances, name, &Resonance::name);
    if (resonance != resonances.end())
      return resonance->mass * (1 + relative_width * random.normal());
    const Seen seen =
        std::ranges::find(particles, name, [](auto& own) { return own.first; })->second;
    return seen == Seen::b_jet       ? 4.8
           : seen == Seen::invisible ? invisible_mass
           : seen == Seen::lepton    ? 0.106
                                     : 0.33;
  }

  void decay(const std::string& name, const FourVector& p, Random& random, Momenta& all) const {
    all[name] = p;
    const auto own = std::ranges::find(resonances, name, &Resonance::name);
    if (own == resonances.end()) return;
    FourVector rest = p;
    for (std::size_t i = 0; i + 1 < own->daughters.size(); ++i) {
      const double mass = draw_mass(own->daughters[i], random);
      const double other = i + 2 == own->daughters.size()
                               ? draw_mass(own->daughters.back(), random)
                               : (rest.mass() - mass) * (0.2 + 0.6 * random.uniform());
      const auto [first, second] = toy_decay(rest, mass, other, random);
      decay(own->daughters[i], first, random, all);
      rest = second;
    }
    decay(own->daughters.back(), rest, random, all);
  }

  [[nodiscard]] Momenta at_rest(Random& random) const {
    Momenta all;
    FourVector total;
    for (const auto& root : roots) {
      const bool is_last = &root == &roots.back();
      const double px = is_last ? -total.px : 70 * random.normal();
      const double py = is_last ? -total.py : 70 * random.normal();
      decay(
          root,
          FourVector::from_px_py_rapidity_m(px, py, 0.8 * random.normal(), draw_mass(root, random)),
          random, all);
      total += all[root];
    }
    return all;
  }

  /// Returns the jets that are hard and central, by falling pT and each with its tag.
  static std::vector<double> observed(std::vector<std::pair<FourVector, bool>> jets,
                                      Random& random) {
    for (std::size_t i = 0; i < jets.size(); ++i) {
      for (std::size_t j = 0; j < i; ++j) {
        if (jets[j].first.e > 0 && jets[i].first.e > 0 &&
            delta_r(jets[i].first, jets[j].first) < 0.4)
          jets[j].first += std::exchange(jets[i].first, {});
      }
    }
    std::erase_if(jets, [](const auto& jet) {
      return jet.first.pt() < 20 || std::abs(jet.first.eta()) > 2.5;
    });
    std::ranges::sort(jets, std::greater(), [](const auto& jet) { return jet.first.pt(); });
    std::vector<double> values;
    for (const auto& [p, is_b] : jets)
      values.insert(values.end(),
                    {p.e, p.px, p.py, p.pz, random.uniform() < (is_b ? 0.8 : 0.02) ? 1.0 : 0.0});
    return values;
  }

  void add_event(Random& random, Dataset& sample) const {
    const Momenta before = at_rest(random);
    std::vector<std::pair<FourVector, bool>> jets;
    FourVector kick{0, 8 * random.normal(), 8 * random.normal(), 0}, system;
    for (auto count = random.below(max_radiated + 1); count > 0; --count) {
      jets.emplace_back(
          FourVector::from_pt_eta_phi_m(35 * std::exp(0.5 * random.normal()), 1.5 * random.normal(),
                                        2 * std::numbers::pi * random.uniform(), 5),
          false);
      kick += jets.back().first;
    }
    for (const auto& root : roots) system += before.at(root);
    if (radiation == Radiation::without_kick) kick = {};
    const double mass = system.mass();
    const RestFrame from(system, mass),
        to(FourVector::from_px_py_rapidity_m(-kick.px, -kick.py, system.rapidity(), mass), mass);
    const auto after = [&](const std::string& name) {
      return to.out_of(from.into(before.at(name)));
    };

    std::vector<double> truth(sample.truth.width()), reco(sample.reco.width());
    const auto& schema = sample.reco.schema;
    FourVector missing{0, 10 * random.normal(), 10 * random.normal(), 0};
    for (const auto& [name, seen] : particles) {
      const auto p = after(name);
      (radiation == Radiation::in_truth ? p : before.at(name))
          .store(&truth[sample.truth.schema.slot(name).offset]);
      if (seen == Seen::lepton)
        smeared(p, 0.02, 0.106, random).store(&reco[schema.slot("reco_" + name).offset]);
      if (seen == Seen::invisible) missing += p;
      if (seen == Seen::light_jet || seen == Seen::b_jet)
        jets.emplace_back(smeared(p, 0.12, 4 + 2 * random.uniform(), random), seen == Seen::b_jet);
    }
    if (const Slot* met = schema.find("met"))
      FourVector::transverse(missing.px, missing.py).store(&reco[met->offset]);
    if (const Slot* fat = schema.find("fat")) {
      const auto p = after(fat_jet);
      smeared(p, 0.1, p.mass() * std::exp(0.1 * random.normal()), random).store(&reco[fat->offset]);
    }
    auto values = observed(jets, random);
    values.resize(std::min(values.size(), 5 * max_jets));
    if (values.empty()) return;
    schema.slot("jets").put(values, reco.data());
    sample.add(truth.data(), reco.data(), 1);
  }
};

/// Top pairs in which so many W bosons decay to leptons.
inline ToyDecays toy_tops(int leptons,
                          ToyDecays::Radiation radiation = ToyDecays::Radiation::in_truth) {
  using enum ToyDecays::Seen;
  return {{{"b", b_jet},
           {"f1", leptons > 0 ? lepton : light_jet},
           {"f2", leptons > 0 ? invisible : light_jet},
           {"bbar", b_jet},
           {"f3", leptons > 1 ? lepton : light_jet},
           {"f4", leptons > 1 ? invisible : light_jet}},
          {{"Wp", 80, {"f1", "f2"}},
           {"Wm", 80, {"f3", "f4"}},
           {"t", 173, {"b", "Wp"}},
           {"tbar", 173, {"bbar", "Wm"}}},
          {"t", "tbar"},
          radiation};
}

/// Hadronic top pairs with H → b b, among up to 16 jets.
inline ToyDecays toy_tth() {
  auto toy = toy_tops(0);
  toy.particles.insert(toy.particles.end(),
                       {{"h1", ToyDecays::Seen::b_jet}, {"h2", ToyDecays::Seen::b_jet}});
  toy.resonances.push_back({"H", 125, {"h1", "h2"}});
  toy.roots.emplace_back("H");
  toy.max_jets = 16;
  toy.max_radiated = 12;
  return toy;
}

/// A heavy resonance that decays into two others, each of which gives two jets.
inline ToyDecays toy_cascade() {
  using enum ToyDecays::Seen;
  return {{{"q1", light_jet}, {"q2", light_jet}, {"b1", b_jet}, {"b2", b_jet}},
          {{"W", 80, {"q1", "q2"}}, {"H", 125, {"b1", "b2"}}, {"X", 400, {"W", "H"}}},
          {"X"}};
}

/// A three-body decay within one fat jet, and another into a lepton, a neutrino and a jet.
inline ToyDecays toy_three_bodies(ToyDecays::Radiation radiation = ToyDecays::Radiation::in_truth) {
  using enum ToyDecays::Seen;
  return {.particles = {{"a", within_fat_jet},
                        {"b", within_fat_jet},
                        {"c", within_fat_jet},
                        {"l", lepton},
                        {"nu", invisible},
                        {"q", light_jet}},
          .resonances = {{"A", 100, {"a", "b", "c"}}, {"B", 200, {"l", "nu", "q"}}},
          .roots = {"A", "B"},
          .radiation = radiation,
          .fat_jet = "A"};
}

}  // namespace unsmear::test
