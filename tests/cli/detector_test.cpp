#include <algorithm>

#include "program.hpp"
#include "unsmear/io/provenance.hpp"

// What `simulate` hands to Pythia and Delphes, and what it takes from them.

namespace unsmear::test {
namespace {

class SimulatedDetector : public Program {
 protected:
  void SetUp() override {
    if (!std::filesystem::exists(UNSMEAR_BUILD "/libexec/unsmear-simulate")) {
      GTEST_SKIP() << "UNSMEAR_SIMULATE is off";
    }
  }

  /// It has Sherpa's placeholder for the cross section.
  static constexpr const char* lhe_start =
      "<LesHouchesEvents version=\"1.0\">\n<init>\n11 -11 500 500 0 0 -1 -1 3 1\n1 1 1 "
      "1\n</init>\n";
  static constexpr const char* lhe_beams =
      "11 -1 0 0 0 0 0 0 500 500 0 0 9\n-11 -1 0 0 0 0 0 0 -500 500 0 0 9\n";

  /// Writes e⁺ e⁻ → γ X for each of `codes`, with pT = 400 GeV and a mass of 447 GeV.
  void write_monophotons(const std::string& name, const std::vector<int>& codes) const {
    std::string text = lhe_start;
    for (const int code : codes) {
      text += formatted(
          "<event>\n4 1 1 1000 -1 0.1\n{}"
          "22 1 1 2 0 0 400 0 0 400 0 0 9\n{} 1 1 2 0 0 -400 0 0 600 447.2135955 0 9\n</event>\n",
          lhe_beams, code);
    }
    write_file(folder / name, text + "</LesHouchesEvents>\n");
  }

  static constexpr const char* monophoton_card = R"toml(
    lhe = "events.lhe"
    delphes.card = "ATLAS"
    truth.missing = "Particle.pid[Particle.status == 1 and px(Particle) < -300]"
    reco = { missing_px = "px(MissingET[0])", jets = "count(Jet[px(Jet) < -100])" }
    [pythia]
    "PDF:lepton" = false
    "PartonLevel:ISR" = false
    "PartonLevel:FSR" = false
  )toml";
};

TEST_F(SimulatedDetector, DoesNotMeasureInvisibleParticles) {
  // ROOT's table lacks the graviton, has a charged technipion for Pythia's dark matter, and has the
  // gravitino, for which the card has no entry. It has one for the neutralino.
  const std::vector codes{5000039, 52, 1000039, 1000022};
  write_monophotons("events.lhe", codes);
  write_file(folder / "card.toml",
             std::string(monophoton_card) +
                 "'5000039:mayDecay' = false\n'52:mayDecay' = false\n'1000022:mayDecay' = false\n");
  succeed("simulate card.toml -n 4 -o out.h5");
  EXPECT_THAT(column("out.h5", "missing").values, testing::ElementsAreArray(codes));
  EXPECT_THAT(column("out.h5", "missing_px").values, testing::Each(testing::DoubleNear(-400, 20)));
  EXPECT_THAT(column("out.h5", "jets").values, testing::Each(0));
}

TEST_F(SimulatedDetector, ShowersSherpasEventsWithTheirCrossSection) {
  // e⁺ e⁻ → g c c̄ without colours. Two of ten trials gave an event.
  std::string text = lhe_start;
  for (const int trials : {2, 8}) {
    text += formatted(
        "<event trials='{}'>\n5 1 20 1000 -1 0.1\n{}21 1 1 2 0 0 400 0 0 400 0 0 9\n"
        "4 1 1 2 0 0 -200 223.60679775 0 300 0 0 9\n-4 1 1 2 0 0 -200 -223.60679775 0 300 0 0 9\n"
        "</event>\n",
        trials, lhe_beams);
  }
  write_file(folder / "events.lhe", text + "</LesHouchesEvents>\n");
  write_file(folder / "card.toml", R"toml(
    lhe = "events.lhe"
    delphes.card = "ATLAS"
    truth.pions = "count(abs(stable.pid) == 211)")toml");
  succeed("simulate card.toml -n 2 -o out.h5");
  EXPECT_THAT(column("out.h5", "pions").values,
              testing::ElementsAre(testing::Gt(5), testing::Gt(5)));
  EXPECT_EQ(read_provenance(folder / "out.h5").at("cross_section_pb"), "4");
}

TEST_F(SimulatedDetector, TakesPathsLiterally) {
  const std::string odd = "a b#1 !c [d] $e ?f=g {h/";
  std::filesystem::create_directory(folder / odd);
  write_monophotons(odd + "events.lhe", {9000007});
  // Pythia knows this particle only from the SLHA file.
  write_file(folder / (odd + "spectrum.slha"),
             "BLOCK QNUMBERS 9000007 # x\n 1 0\n 2 1\n 3 1\n 4 0\n"
             "BLOCK MASS\n 9000007 447.2135955\nDECAY 9000007 0\n");
  write_file(folder / (odd + "card.toml"),
             std::string(monophoton_card) + "'SLHA:file' = 'spectrum.slha'\n");
  write_file(folder / (odd + "child.toml"), "extends = 'card.toml'\ndelphes.card = 'own.tcl'");
  write_file(folder / (odd + "own.tcl"), "source included.tcl\n");
  std::filesystem::copy(UNSMEAR_TOOLS "/../cards/delphes_card_ATLAS.tcl",
                        folder / (odd + "included.tcl"));
  const auto command = "simulate '" + odd + "child.toml' -n 1 -o out.h5";
  expect_refused(command + " --set pythia.SLHA:file=nowhere.slha", "'nowhere.slha'");
  const auto outcome = succeed(command);
  EXPECT_THAT(column("out.h5", "missing").values, testing::ElementsAre(9000007));
  EXPECT_NEAR(column("out.h5", "missing_px").values.at(0), -400, 20);

  // The file has a placeholder and weights of 1.
  EXPECT_THAT(outcome.err, testing::HasSubstr("states no cross section"));
  EXPECT_FALSE(read_provenance(folder / "out.h5").contains("cross_section_pb"));
}

TEST_F(SimulatedDetector, ReadingAColumnChangesNoOther) {
  write_file(folder / "few.toml", R"toml(
    pythia = { "Top:gg2ttbar" = true, "PartonLevel:MPI" = false, "PartonLevel:ISR" = false }
    delphes.card = "CMS"
    reco = { jets = "Jet", charge = "Jet.charge" })toml");
  write_file(folder / "many.toml", R"toml(
    extends = "few.toml"
    selection.first = "count(FastJetFinder.jets) + count(GenJet) + count(FatJet) >= 0"
    truth = { stable = "sort(pt(stable))", final = "pt(Particle[Particle.status == 1])" }
    reco = { btag = "Jet.btag", tautag = "Jet.tautag", ht = "ScalarHT" })toml");
  succeed("simulate few.toml -n 40 -o few.h5");
  succeed("simulate many.toml -n 40 -o many.h5");
  for (const char* name : {"jets", "charge"}) {
    EXPECT_EQ(column("few.h5", name).values, column("many.h5", name).values) << name;
  }
  // Delphes's tau tagger gives every jet a charge of ±1.
  const auto charge = column("few.h5", "charge").values;
  EXPECT_GT(charge.size(), 100);
  EXPECT_THAT(charge, testing::Each(testing::AnyOf(-1, 1)));
  EXPECT_EQ(column("many.h5", "final").values, column("many.h5", "stable").values);
}

}  // namespace
}  // namespace unsmear::test
