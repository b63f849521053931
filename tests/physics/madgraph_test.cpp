#include "support/scratch.hpp"
#include "unsmear/physics/colour_flow.hpp"
#include "unsmear/physics/madgraph/standalone_output.hpp"
#include "unsmear/physics/matrix_element.hpp"

namespace unsmear::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

std::vector<std::string> reactions(const std::string& source, const std::string& card = "") {
  std::vector<std::string> all;
  for (const auto& own :
       subprocesses_in("int ninitial = 2; int nexternal = 4;", source, ParamCard(card))) {
    all.push_back(formatted("{} /{}", reaction(own.pdg), own.sharing));
  }
  return all;
}

TEST(MadGraph, FinalStatesWithTheSameBeamsShareTheirSum) {
  EXPECT_THAT(
      reactions("// Process: u u~ > z > e+ e- / a QED=2 @1\n"
                "// Process: u u~ > z > mu+{L} mu- $ h @1\n"
                "if(id1 == -2 && id2 == 2) else if(id1 == 2 && id2 == -2)"),
      ElementsAre("-2 2 > -11 11 /2", "-2 2 > -13 13 /2", "2 -2 > -11 11 /2", "2 -2 > -13 13 /2"));
}

TEST(MadGraph, NewParticlesAreNamedByTheCardOrUnknown) {
  const std::string beams = "if(id1 == 21 && id2 == 21)";
  EXPECT_THAT(reactions("// Process: g g > xd xd~\n" + beams, "Block QNUMBERS 52 # Xd\n 1 0\n"),
              ElementsAre("21 21 > 52 -52 /1"));
  EXPECT_THAT(reactions("// Process: g g > xd w-\n" + beams), ElementsAre("21 21 > ? -24 /1"));
  EXPECT_THAT(reactions("// Process: g g > h\n// *   Decay: h > a a\n" + beams),
              ElementsAre("21 21 > ? ? /1"));
  EXPECT_THAT([] { ParamCard("block a\n1 2\n1 3\n"); }, refuses("sets a.1 twice"));
}

TEST(MadGraph, APolarisationIsFoundInAProcessOrItsDecays) {
  EXPECT_TRUE(is_polarised("// Process: u u~ > z{T} h WEIGHTED<=4 @1\n"));
  EXPECT_TRUE(is_polarised("// Process: g g > t t~ @1\n// *   Decay: t > w+{0} b WEIGHTED<=2\n"));
  EXPECT_FALSE(is_polarised("// Process: u u~ > z h @1\nvoid CPPProcess::sigmaKin() {\n"));
  EXPECT_THAT(
      [] {
        subprocesses_in("int ninitial = 2; int nexternal = 3;",
                        "// Process: u u~ > z{R}\nif(id1 == 2 && id2 == -2)", ParamCard(""));
      },
      refuses("has no helicity"));
}

TEST(ColourFlow, IsGivenOnlyWhereItIsTheOnlyOne) {
  const auto flow = [](const std::vector<int>& pdg, bool has_one = false) {
    return colour_flow(pdg, has_one);
  };
  EXPECT_THAT(flow({21, 21, 25}), ElementsAre(502, 501, 501, 502, 0, 0));
  EXPECT_THAT(flow({2, 21, 23, 2}), ElementsAre(502, 0, 501, 502, 0, 0, 501, 0));
  EXPECT_THAT(flow({5, -1, 6, 25, -2}, true), ElementsAre(502, 0, 0, 501, 502, 0, 0, 0, 0, 501));
  EXPECT_THAT(flow({5, -1, 6, 25, -2}), IsEmpty());
  EXPECT_THAT(flow({2, 1, 1, 2}, true), IsEmpty());
  EXPECT_THAT(flow({21, 21, 6, -6}), IsEmpty());
  EXPECT_THAT(flow({2, -2, 1000021, 1000021}), IsEmpty());
}

}  // namespace
}  // namespace unsmear::test
