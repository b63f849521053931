// What --set does to a trained model: it takes effect, or it is refused before any work.

#include "program.hpp"
#include "unsmear/base/four_vector.hpp"
#include "unsmear/base/json.hpp"

namespace unsmear::test {
namespace {

class Overrides : public Program {
 protected:
  /// The command on a stored model and the bundled events.
  static std::string command(const std::string& name, const std::string& model) {
    return formatted("{} {}/tests/models/{}_1.safetensors {} -o {} ", name, UNSMEAR_SOURCE, model,
                     example("data/zw_demo_test.h5"), name == "report" ? "out.html" : "out.h5");
  }
};

TEST_F(Overrides, ACutThatSamplesCannotFollowIsRefused) {
  const auto fold = command("fold", "fold") + "--set 'selection.x=";
  expect_refused(fold + "l1 > 25'", "selection.x: in '>': a number is needed");
  expect_refused(fold + "pt(l11) > 25'", "did you mean 'l1'?");
  expect_refused(fold + "pt(l1) >'", "expected a name");
  expect_refused(fold + "pt(detector[0]) > 25'", "only the objects of [reco]");
  expect_refused(command("report", "generate") + "--set 'selection.x=pt(parton[0]) > 25'",
                 "only the objects of [truth]");
}

TEST_F(Overrides, WhatACommandDoesNotReadIsRefused) {
  const auto unfold = command("unfold", "unfold") + "--set ";
  expect_refused(unfold + "'slices.hard=pt(l1) > 50'", "'slices' has no effect");
  expect_refused(unfold + "define.unused=1", "'define.unused' has no effect");
  expect_refused("train " + example("zw.toml") + " -o model --set define.unused=1",
                 "'define.unused' has no effect");
  expect_refused(command("report", "unfold") + "--set data.files=other.h5", "has no effect");
}

TEST_F(Overrides, WhatDescribesAFileServesEveryCommandOnIt) {
  succeed(command("unfold", "unfold") + "-n 1");
  const Column plain = column("out.h5", "parton");
  succeed(command("unfold", "unfold") +
          "-n 1 --set 'truth.lm=gen[0]' --set data.truth_files=:truth --set data.join=event");
  EXPECT_THAT(column("out.h5", "parton").values,
              testing::Pointwise(testing::NanSensitiveDoubleEq(), plain.values));
}

TEST_F(Overrides, ADefinitionCutsOnSamples) {
  succeed(command("fold", "fold") +
          "--set 'define.hard=pt(merge(l1, l2)) > 30' --set 'selection.x=count(hard) >= 1' "
          "--set 'reco.l1=detector[0]'");
  const Column folded = column("out.h5", "detector");
  std::size_t passing = 0;
  for (std::size_t e = 0; e < folded.events(); ++e) {
    const double* row = folded.event(e).data();
    const double pt = std::max(FourVector::load(row).pt(), FourVector::load(row + 4).pt());
    ASSERT_FALSE(pt < 29.999) << e;
    passing += pt > 30 ? 1 : 0;
  }
  EXPECT_GT(passing, folded.events() / 2);
}

TEST_F(Overrides, AStoredModelsDefinitionsServeItsObservablesAndSlices) {
  write_file(folder / "card.toml", R"toml(
define = { pair = "lm + lp", lead = "pt(detector[0])" }
truth = { lm = "parton[0]", lp = "parton[1]" }
reco = { l1 = "detector[0]", l2 = "detector[1]" }
observables = { defined = "mass(pair)", direct = "mass(lm + lp)" }
slices = { defined = "lead > 40", direct = "pt(l1) > 40" }
training = { steps = 1 }
)toml");
  const auto events = example("data/zw_demo_test.h5");
  succeed("train card.toml -o model --data " + events);
  succeed("report model " + events + " -o out.html --json out.json -n 2 --events 600");
  const Json regions = parse_json(bytes("out.json"))["regions"];
  const auto without_names = [](Json entry) {
    for (const char* key : {"name", "expression", "condition"}) entry.erase(key);
    return entry;
  };
  ASSERT_EQ(regions.size(), 3);
  EXPECT_LT(regions[1]["events"], regions[0]["events"]);
  EXPECT_EQ(regions[1]["events"], regions[2]["events"]);
  EXPECT_EQ(without_names(regions[0]["observables"][0]),
            without_names(regions[0]["observables"][1]));
}

}  // namespace
}  // namespace unsmear::test
