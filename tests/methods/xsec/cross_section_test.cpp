#include <gmock/gmock.h>

#include "unsmear/base/errors.hpp"
#include "unsmear/base/json.hpp"
#include "unsmear/xsec/card/cross_section.hpp"
#include "unsmear/xsec/card/patterns.hpp"

namespace unsmear {
namespace {

using testing::ElementsAre;

/// Returns a small card with these tables, for files with a few weights' columns and a list of
/// five.
CrossSectionSpec xsec_card_with(const std::string& tables) {
  Json card = parse_json(R"({"analysis": "card.toml", "luminosity": {"inverse_fb": 1},
    "data": {"files": "data.h5"}, "simulation": {"files": "mc.h5", "weight": "w"},
    "observables": {"x": {"from": "x", "bins": [0, 1, 2]}}, "systematics": {}})");
  card.merge_patch(parse_json("{" + tables + "}"));
  const auto columns = [](const auto&) -> std::vector<std::string> {
    return {"w", "sf_b10_up", "sf_b9_up", "sf_b9_down", "sf_b10_down", "mu R=0.5", "mu R=2"};
  };
  expand_systematics(card["systematics"], {columns, [](const auto&, const std::string& name) {
                                             return std::size_t{name == "pdf" ? 5U : 0U};
                                           }});
  return cross_section_from_json(card);
}

void expect_xsec_refused(const std::string& tables, const std::string& message) {
  EXPECT_THAT([&] { xsec_card_with(tables); },
              testing::ThrowsMessage<InputError>(testing::HasSubstr(message)));
}

TEST(CrossSectionCard, PatternsMakeSourcesAndMembers) {
  const auto spec = xsec_card_with(R"x("systematics": {
    "sf": {"up": {"simulation": {"scale_factor": "2*sf_{*}_up"}},
           "down": {"simulation": {"scale_factor": "sf_{*}_down"}}, "profile": true},
    "pdf": {"rule": "hessian_pairs", "confidence_level": 90,
            "each": {"simulation": {"reweight": "pdf[{1..}] / pdf[0]"}}},
    "scale": {"rule": "envelope", "each": {"simulation": {"reweight": "`mu R={*}`"}}},
    "tune": {"rule": "hessian", "each": {"simulation": {"files": ["mc_{a, b}.h5"],
             "set": ["reco.y={from=\"y{3..4}\"}"]}}},
    "shower": {"alternative": {"files": "herwig.h5"}}})x");
  std::vector<std::string> lines;
  for (const auto& variation : spec.variations) {
    const auto& own = variation.samples.at(0);
    lines.push_back(formatted("{} {} {} {}{}{}", variation.name(), own.files[0].name, own.weight,
                              own.reweight, own.scale_factor,
                              own.overrides.empty() ? "" : own.overrides[0]));
  }
  EXPECT_THAT(lines, ElementsAre("sf_b9_up mc.h5 w 2*sf_b9_up", "sf_b9_down mc.h5 w sf_b9_down",
                                 "sf_b10_up mc.h5 w 2*sf_b10_up", "sf_b10_down mc.h5 w sf_b10_down",
                                 "pdf_1 mc.h5 w pdf[1] / pdf[0]", "pdf_2 mc.h5 w pdf[2] / pdf[0]",
                                 "pdf_3 mc.h5 w pdf[3] / pdf[0]", "pdf_4 mc.h5 w pdf[4] / pdf[0]",
                                 "scale_0_5 mc.h5 w `mu R=0.5`", "scale_2 mc.h5 w `mu R=2`",
                                 "tune_a mc_a.h5 w reco.y={from=\"y3\"}",
                                 "tune_b mc_b.h5 w reco.y={from=\"y4\"}", "shower_up herwig.h5  "));
  ASSERT_EQ(spec.systematics.size(), 6);
  EXPECT_TRUE(spec.systematics[1].profile);
  EXPECT_EQ(spec.systematics[1].rule, SourceRule::up_down);
  EXPECT_NEAR(spec.systematics[2].scale, 1 / 1.644854, 1e-6);
  EXPECT_EQ(spec.systematics[5].rule, SourceRule::one_sided);
}

TEST(CrossSectionCard, RefusesSourcesThatWouldBeWrong) {
  const auto source = [](const std::string& keys, const std::string& side,
                         const std::string& text) {
    return formatted(
        R"("systematics": {{"a": {{{} "{}": {{"simulation": {{"reweight": "{}"}}}}}}}})", keys,
        side, text);
  };
  const std::string pairs = R"("rule": "hessian_pairs",)";
  expect_xsec_refused(source("", "each", "pdf[{*}]"), "give its rule");
  expect_xsec_refused(source(pairs, "each", "pdf[{*}]"), "leave the central one out");
  expect_xsec_refused(source(pairs, "each", "pdf[1]"), "a pattern, as in");
  expect_xsec_refused(source(pairs, "each", "pdf[{5..}]"), "gives 0 entries");
  expect_xsec_refused(source(pairs, "each", "pdf[{1,1}]"), "a second time");
  expect_xsec_refused(source(pairs + R"("profile": true,)", "each", "pdf[{1..}]"),
                      "`up` or `down`");
  expect_xsec_refused(source(pairs, "up", "w"), "is for a source with `each`");
  expect_xsec_refused(source("", "up", "fs_{*}"), "0 columns match fs_{*}");
  expect_xsec_refused(source("", "up", "sf_{*}_up * sf_b{*}_down"), "but the source's first one");
  expect_xsec_refused(source(R"("down": {"simulation": {"reweight": "w"}},)", "up", "sf_{*}_up"),
                      "as the other side has one");
  expect_xsec_refused(
      source(R"("profile": true,)", "up", "w") + R"(, "method": {"name": "omnifold"})",
      "profile needs method.name");
  expect_xsec_refused(source(R"("profile": true,)", "up", "w") + R"(, "method": {"adapt": false})",
                      "method.adapt = true");
  expect_xsec_refused(R"("method": {"iterations": 3})", "the fit has none");
}

TEST(CrossSectionCard, ASamplesKeysDependOnItsRole) {
  const auto spec = xsec_card_with(R"("data": null, "pseudo_data": {"files": "a.h5", "weight": 2,
    "complete": true, "backgrounds": {"b": {"files": "b.h5", "events": 3}}})");
  ASSERT_EQ(spec.data.size(), 2);
  EXPECT_EQ(spec.data[0].weight, "2");
  EXPECT_EQ(spec.data[1].name, "pseudo_data.backgrounds.b");
  expect_xsec_refused(R"("data": {"reweight": "w"})", "data.reweight needs simulated events");
  expect_xsec_refused(R"("simulation": {"backgrounds": {}})", "needs [pseudo_data]");
  expect_xsec_refused(R"("backgrounds": {"b": {"files": "b.h5", "complete": true}})",
                      "backgrounds.b.complete needs a simulated signal");
}

TEST(CrossSectionCard, ReadsSlicesAndPredictions) {
  const std::string sliced = R"("observables": {"x": {"slices": {"from": "y", "bins": [0, 1, 2]})";
  EXPECT_EQ(xsec_card_with(sliced + "}}").observables[0].bins(), 4);
  const auto spec = xsec_card_with(sliced + R"(, "bins": [[0, 1, 2], [0, 2]]}},
    "predictions": {"nlo": {"values": {"x": [[1, 2], [3]], "fiducial": 9}}})");
  EXPECT_THAT(spec.observables[0].slices->own_edges[1], ElementsAre(0, 2));
  EXPECT_THAT(spec.predictions[0].values.at("x"), ElementsAre(1, 2, 3));
  expect_xsec_refused(sliced + R"(, "bins": [[0, 1]]}})", "one for each of the 2 slices");
  expect_xsec_refused(R"("predictions": {"nlo": {"values": {"x": [1]}}})", "2 number(s)");
  expect_xsec_refused(R"("predictions": {"nlo": {"files": "a.h5", "events": 3}})", "events");
}

}  // namespace
}  // namespace unsmear
