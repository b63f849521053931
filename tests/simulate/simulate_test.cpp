#include <numbers>

#include "support/scratch.hpp"
#include "unsmear/base/output_file.hpp"
#include "unsmear/simulate/simulation.hpp"
#include "unsmear/simulate/simulation_result.hpp"
#include "unsmear/simulate/substructure.hpp"

namespace unsmear::test {
namespace {

using testing::ElementsAre;
using testing::Pair;

FourVector massless(double pt, double eta, double phi) {
  return FourVector::from_pt_eta_phi_m(pt, eta, phi, 0);
}

TEST(Substructure, TwoProngs) {
  const auto jet = substructure(std::array{massless(100, 0, -0.2), massless(100, 0, 0.2)});
  EXPECT_EQ(jet.n_constituents, 2);
  EXPECT_NEAR(jet.tau1, 0.2, 1e-12);
  EXPECT_EQ(jet.tau2, 0);
  EXPECT_NEAR(jet.sqrt_d12, 100 * 0.4, 1e-9);
  EXPECT_EQ(jet.d2, 0);
  EXPECT_EQ(jet.planar_flow, 0);
  EXPECT_NEAR(jet.ptd, std::sqrt(0.5), 1e-12);
}

TEST(Substructure, AnEquilateralTriangleAcrossTheSeamOfPhi) {
  constexpr double radius = 0.01, side = radius * std::numbers::sqrt3, pi = std::numbers::pi;
  std::vector<FourVector> corners;
  for (const double angle : {0.0, 2 * pi / 3, 4 * pi / 3}) {
    corners.push_back(massless(50, 1 + radius * std::cos(angle), pi + radius * std::sin(angle)));
  }
  const auto jet = substructure(corners);
  EXPECT_NEAR(jet.tau1, radius, 1e-6);
  EXPECT_NEAR(jet.tau2, side / 3, 1e-6);
  EXPECT_NEAR(jet.sqrt_d23, 50 * side, 1e-6);
  EXPECT_NEAR(jet.sqrt_d12, 50 * 1.5 * radius, 1e-4);
  // e2 = side / 3 and e3 = side³ / 27.
  EXPECT_NEAR(jet.c2, side / 3, 1e-9);
  EXPECT_NEAR(jet.d2, 1, 1e-9);
  EXPECT_NEAR(jet.planar_flow, 1, 1e-3);
}

/// Every second event passes, and gives two rows.
SimulatedChunk chunk_of(std::uint32_t events, CrossSection estimate = {}) {
  SimulatedChunk chunk{.steps = {"selection.odd"}, .schema = {{"x"}}};
  auto& x = chunk.rows.columns["x"].values;
  for (std::uint32_t i = 0; i < events; ++i) {
    chunk.events.push_back({1, i % 2, 2 * (i % 2), estimate});
    x.insert(x.end(), chunk.events.back().rows, i);
  }
  chunk.rows.events = x.size();
  return chunk;
}

TEST(SimulatedChunk, EndsWithTheEventOfTheLastRow) {
  auto chunk = SimulatedChunk::parse(chunk_of(10).bytes());
  chunk.truncate(3);
  EXPECT_EQ(chunk.events.size(), 4);
  EXPECT_THAT(chunk.rows.columns.at("x").values, ElementsAre(1, 1, 3));
}

TEST(Tally, CombinesChunksByTheirEvents) {
  Tally tally;
  tally.add(chunk_of(300, {10, 1}));
  tally.add(chunk_of(100, {14, 4}));
  EXPECT_DOUBLE_EQ(tally.cross_section().value, 11);
  EXPECT_DOUBLE_EQ(tally.cross_section().error, 1.25);
  EXPECT_DOUBLE_EQ(tally.selected_cross_section().value, 5.5);
  EXPECT_DOUBLE_EQ(tally.selected_cross_section().error,
                   std::hypot(1.25 / 2, 11 * std::sqrt(0.25 / 400)));
}

class SimulationCard : public testing::Test {
 protected:
  void SetUp() override {
    write_file(folder / "base.toml", R"(
      lhe = "events.lhe"
      pythia = { "b:b" = true, "a:a" = 1.5 }
      delphes.card = "ATLAS"
      define = { light = "hard[abs(hard.pid) < 6]" }
      precuts = { two = "count(light) == 2" }
      selection = { jets = "count(Jet) > 1", more = "count(Jet) > 2" }
      truth.quarks = "light")");
    write_file(folder / "card.toml", R"(
      extends = "base.toml"
      pythia = { "c:c" = ["1 2", "3"], "b:b" = false }
      selection.more = false)");
  }

  [[nodiscard]] Simulation read(const std::vector<std::string>& overrides = {}) const {
    return read_simulation(folder / "card.toml", overrides);
  }

  Scratch folder;
};

TEST_F(SimulationCard, ExtendsAnotherInOrder) {
  const auto simulation = read({"pythia.a:a=2"});
  EXPECT_THAT(simulation.pythia, ElementsAre(Pair("b:b", "off"), Pair("a:a", "2"),
                                             Pair("c:c", "1 2"), Pair("c:c", "3")));
  EXPECT_EQ(simulation.lhe, folder / "events.lhe");
  EXPECT_EQ(read({"lhe=mine.lhe"}).lhe, "mine.lhe");
}

TEST_F(SimulationCard, HasPrecutsOnlyWhereFailedEventsAreDropped) {
  EXPECT_EQ(read().cuts.size(), 1);
  const auto cuts = read({"keep_failed=false"}).cuts;
  ASSERT_EQ(cuts.size(), 2);
  EXPECT_THAT(cuts[0].sources, ElementsAre("hard", "hard.pid"));
}

TEST_F(SimulationCard, CountsWhatMeetsADefinedCondition) {
  const auto simulation = read(
      {"define.is_b=hard.pid == 5", "define.same=is_b", "truth.n=count(same)", "truth.row=event"});
  const Batch event{1, {{"hard.pid", Column::lists({21, 5, -5}, 3)}}};
  EXPECT_THAT(evaluate_numbers(simulation.columns.at(1).from.expression, event), ElementsAre(1));
  EXPECT_TRUE(simulation.columns.at(2).is_integer);
}

TEST_F(SimulationCard, RefusesMistakes) {
  for (const auto& mistake : std::vector<std::pair<std::string, std::string>>{
           {"keep_faild=false", "did you mean 'keep_failed'"},
           {"delphes.card=ATLSA", "did you mean 'ATLAS'"},
           {"delphes.FastJetFinder.InputArray=[source other.tcl]", "give a number"},
           {"delphes.JetEnergyScale.ScaleFormula=pt", "give a number"},
           {"define.light=sort(light)", "define.light depends on itself"},
           {"define.ligth=hard", "did you mean 'light'"},
           {"truth.weight=event", "are taken"},
           {"row_for_each=pt(Jet) > 0", "needs keep_failed = false"}}) {
    EXPECT_THAT([&] { std::ignore = read({mistake.first}); }, refuses(mistake.second));
  }
  write_file(folder / "base.toml", "extends = 'card.toml'");
  EXPECT_THAT([&] { std::ignore = read(); }, refuses("in a circle"));
}

TEST(Simulation, AParameterKeepsItsUnitWhenItsValueIsOverridden) {
  const Scratch folder;
  write_file(folder / "base.toml", R"(
    parameters.alpha = { range = [-180, 180], degrees = true }
    delphes.card = "ATLAS"
    truth.hard = "outgoing")");
  write_file(folder / "fixed.toml", "extends = 'base.toml'\nparameters.alpha = 45");
  const auto range = [&](const std::string& card, const std::vector<std::string>& overrides) {
    const auto simulation = read_simulation(folder / card, overrides);
    EXPECT_EQ(simulation.columns.back().name, "alpha");
    EXPECT_TRUE(simulation.drawn->parameters.at(0).degrees);
    return simulation.drawn->parameters[0].range;
  };
  EXPECT_THAT(range("base.toml", {}), ElementsAre(-180, 180));
  EXPECT_THAT(range("base.toml", {"parameters.alpha=30"}), ElementsAre(30, 30));
  EXPECT_THAT(range("base.toml", {"parameters.alpha.value=30"}), ElementsAre(30, 30));
  EXPECT_THAT(range("fixed.toml", {}), ElementsAre(45, 45));
  EXPECT_THAT(range("fixed.toml", {"parameters.alpha=60"}), ElementsAre(60, 60));
  EXPECT_THAT([&] { range("base.toml", {"parameters.hard=1"}); }, refuses("name of a column"));
  EXPECT_THAT([&] { range("base.toml", {"lhe=a.lhe"}); }, refuses("both an LHE file and"));
  EXPECT_THAT([&] { range("base.toml", {"generator_cuts.jet.pt_min=1"}); },
              refuses("by its place"));
}

}  // namespace
}  // namespace unsmear::test
