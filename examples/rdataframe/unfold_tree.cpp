// Unfolds inside RDataFrame::Define on all cores, with a model of examples/zw.toml:
//   unfold_tree MODEL FILE.root
// The tree "events" holds `detector`, two leptons and then the jets as E, px, py, pz, and `event`.

#include <ROOT/RDataFrame.hxx>
#include <ROOT/RVec.hxx>
#include <format>
#include <iostream>
#include <vector>

#include "unsmear/runtime/model.hpp"

int main(int argc, char** argv) try {
  if (argc != 3) throw std::runtime_error("usage: unfold_tree MODEL FILE.root");
  const auto model = unsmear::Model::load(argv[1]);

  // The event's own number keys its random numbers, so the thread that takes it does not matter.
  const auto w_masses = [&model](const ROOT::RVecF& detector, Long64_t event) {
    std::vector<unsmear::FourVector> seen;
    for (std::size_t i = 0; i + 3 < detector.size(); i += 4) {
      seen.push_back({detector[i], detector[i + 1], detector[i + 2], detector[i + 3]});
    }
    auto reco = model.reco_event();
    reco.set("l1", seen.at(0)).set("l2", seen.at(1)).set("jets", std::span(seen).subspan(2));
    ROOT::RVecD masses;
    for (const auto& truth :
         model.unfold(reco, {.samples = 20, .event = static_cast<std::uint64_t>(event)}).samples) {
      masses.push_back((truth.particle("q1") + truth.particle("q2")).mass());
    }
    return masses;
  };

  ROOT::EnableImplicitMT();
  auto mean = ROOT::RDataFrame("events", argv[2])
                  .Define("m_W", w_masses, {"detector", "event"})
                  .Mean<ROOT::RVecD>("m_W");
  std::cout << std::format("mean unfolded W mass {:.5f} GeV\n", *mean);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
