#include "unsmear/config/card.hpp"

#include "support/scratch.hpp"
#include "unsmear/base/json.hpp"
#include "unsmear/base/output_file.hpp"
#include "unsmear/baselines/card/mmd.hpp"
#include "unsmear/jobs/card/cards.hpp"
#include "unsmear/tag/card/tagger.hpp"
#include "unsmear/xsec/card/cross_section.hpp"

namespace unsmear::test {
namespace {

using testing::ElementsAre;

const std::string plain = R"([data]
files = "events.h5"
[truth]
z = "parton[0]"
a = { from = "x", range = [0, inf] }
[reco]
jets = { from = "detector", measures = "z" }
[slices]
"hard jet" = "pt(jets[0]) > 60"
)";

class Card : public testing::Test {
 protected:
  [[nodiscard]] Analysis read(const std::string& text,
                              const std::vector<std::string>& overrides = {}) const {
    write_file(folder / "card.toml", text);
    return read_training_card(folder / "card.toml", overrides);
  }
  void expect_refused(const std::string& text, const std::string& words,
                      const std::vector<std::string>& overrides = {}) const {
    EXPECT_THAT([&] { return read(text, overrides); }, refuses(words));
  }

  Scratch folder;
};

TEST_F(Card, KeepsItsOrderAndFindsFilesBesideItself) {
  const auto card = read(plain);
  EXPECT_EQ(card.truth[0].name, "z");
  EXPECT_THAT(card.truth[1].range.value(), ElementsAre(0, INFINITY));
  EXPECT_THAT(card.data.files.names(), ElementsAre(folder / "events.h5"));
  EXPECT_EQ(card_text(read(card_text(card))), card_text(card));
}

TEST_F(Card, MayBeTextInPlaceOfAFile) {
  const auto read_text = [](const std::string& toml) { return read_card({"<card>", toml}); };
  EXPECT_THAT(read_text(plain).data.files.names(), ElementsAre("events.h5"));
  EXPECT_THAT([&] { return read_text(plain + "oops\n"); }, refuses("<card>, line 10"));
  EXPECT_THAT([&] { return read_text(std::string(100000, '#')); },
              refuses("'<card>' has 100000 bytes"));
}

TEST_F(Card, ReadsAsWindowsSavesIt) {
  std::string saved = "\xEF\xBB\xBF";
  for (const char c : plain) saved += c == '\n' ? std::string("\r\n") : std::string(1, c);
  EXPECT_EQ(card_text(read(saved)), card_text(read(plain)));
}

TEST_F(Card, TakesOverrides) {
  const auto card = read(plain, {"training.steps=1e3", "network.hidden=[8, 9]",
                                 "reco.jets=Jet[0:2]", "truth.z.pt_min=5", "data.unit=MeV"});
  EXPECT_EQ(card.training.steps, 1000);
  EXPECT_THAT(card.network.hidden.value(), ElementsAre(8, 9));
  EXPECT_EQ(card.reco[0].from, "Jet[0:2]");
  EXPECT_THAT(card.reco[0].measures, ElementsAre("z"));
  EXPECT_EQ(card.truth[0].pt_min, 5);
  EXPECT_EQ(card.data.unit, Unit::mev);

  EXPECT_EQ(override_reading(card, std::vector<std::string>{"reco.jets=Jet"}).reco[0].from, "Jet");
  EXPECT_THAT([&] { override_reading(card, std::vector<std::string>{"network.bins=3"}); },
              refuses("the training has fixed"));
}

TEST_F(Card, NamesWhatIsWrong) {
  expect_refused(plain + "[resonance]\n", "did you mean 'resonances'?");
  expect_refused(plain + "[training]\nstep = 5\n",
                 "'training.step' is unknown; did you mean 'steps'?");
  expect_refused(plain + "[training]\nsteps = -5\n", "training.steps is -5; give a whole number");
  expect_refused(plain + "[network]\ncoupling = \"splines\"\n", "did you mean 'spline'?");
  expect_refused(plain + "[observables]\nm = \"mass(z\"\n",
                 "observables.m: in \"mass(z\", expected ')'");
  expect_refused(plain + "[resonances]\nX = [\"z\", \"X\"]\n", "decays into itself");
  expect_refused(plain + "[resonances]\nX = [\"z\", \"zz\"]\n", "did you mean 'z'?");
  expect_refused(plain + "oops\n", "line 10");
  expect_refused("[truth]\na = \"a\"\n", "[reco] is missing");
  expect_refused(plain, "has no value", {"training.steps"});
  expect_refused(plain, "named twice", {"reco.z=x"});
  expect_refused(plain, "truth.z.measures needs an object of [reco]", {"truth.z.measures=z"});
  expect_refused(plain, "pt_min needs an object that the model samples", {"reco.jets.pt_min=5"});
  EXPECT_THAT([&] { read_training_card(folder / "none.toml"); }, refuses("none.toml"));
}

TEST_F(Card, RefusesWhatIsPastItsLimits) {
  expect_refused(std::string(100000, '#'), "at most 65536");
  expect_refused("a = " + std::string(20000, '['), "nested");
  expect_refused("a = " + std::string(20, '[') + std::string(20, ']'), "nested");
  std::string key;
  for (int i = 0; i < 20000; ++i) key += "a.";
  expect_refused(key + "a = 1", "dots");
}

const std::string tagger = R"(task = "tag"
truth.label = "label"
reco = { m = "mass", x = "x" }
tagger.protect = "m"
)";

TEST_F(Card, ATaggerReadsBackFromItsOwnText) {
  const auto text = card_text(read(tagger, {"tagger.method=adversary", "tagger.lambda=2.5",
                                            "tagger.ranges.m=[50, 300]", "tagger.hide=m"}));
  const auto again = TaggerAnalysis(read(text)).tagger;
  EXPECT_EQ(again.lambda, 2.5);
  EXPECT_THAT(again.ranges.at("m"), ElementsAre(50, 300));
  EXPECT_THAT(again.hide, ElementsAre("m"));
}

TEST_F(Card, RefusesWhatATaggerWouldPassOver) {
  expect_refused(tagger, "card.toml: tagger.protect names", {"tagger.protect=mass"});
  expect_refused(tagger, "not in [reco]", {"tagger.protect=mass"});
  expect_refused(tagger, "tagger.lambda needs", {"tagger.lambda=1"});
  expect_refused(tagger, "nothing to tag by", {"tagger.hide=x"});
  expect_refused(tagger, "keep one", {"background.files=qcd.h5"});
  expect_refused(tagger, "no [slices]", {"slices.high=x > 1"});
  expect_refused(plain, "[tagger] needs", {"tagger.protect=jets"});
}

TEST_F(Card, ATaggersTestEventsMayBeLabelledEitherWay) {
  using Words = std::vector<std::string>;
  const auto apart = TaggerAnalysis(read(tagger)).overridden(Words{"background.files=b"});
  EXPECT_TRUE(apart.truth.empty());
  EXPECT_TRUE(apart.overridden({}).background.files.empty());
  EXPECT_EQ(apart.overridden(Words{"tagger.protect=m", "tagger.jsd=0.5"}).tagger.jsd, 0.5);
  for (const char* fixed : {"tagger.method=drop", "network.bins=3"}) {
    EXPECT_THAT([&] { return apart.overridden(Words{fixed}); }, refuses("the training has fixed"));
  }
}

TEST_F(Card, ChecksItsMmdAndFillsInItsDefaults) {
  const std::string card = R"(truth = { a = "parton[0]", b = "parton[1]" }
    reco.jets = "detector"
    resonances.Z = ["a", "b"]
    network.coordinates = "cartesian"
    mmd = { masses = "Z", lambda = 7 })";
  const auto text = card_text(read(card));
  EXPECT_THAT(text, testing::HasSubstr("breit_wigner"));
  EXPECT_EQ(read_mmd(read(text)).weight, 7);
  EXPECT_TRUE(read_mmd(read(plain)).masses.empty());
  expect_refused(card, "did you mean 'widths'", {"mmd.width=2"});
  expect_refused(card, "card.toml: network.ensemble needs", {"network.ensemble=2"});
  expect_refused(card, "training.dropout needs", {"training.dropout=0.1"});
  expect_refused(card, "[mmd] needs a flow, an INN or a GAN", {"network.method=vae"});
  expect_refused(tagger, "[mmd] needs task", {"mmd.masses=Z"});
  EXPECT_THAT(
      [&] { return override_reading(read(card), std::array<std::string, 1>{"mmd.lambda=1"}); },
      refuses("the training has fixed"));
}

TEST_F(Card, OfAnotherKindNamesItsCommand) {
  expect_refused("analysis = 'zw.toml'", "a card for `unsmear xsec`");
  expect_refused("[pythia]", "a card for `unsmear simulate`");
}

TEST_F(Card, LeavesFilesInTheHomeFolderThere) {
  auto text = plain;
  EXPECT_THAT(read(text.replace(text.find("events.h5"), 0, "~/")).data.files.names(),
              ElementsAre("~/events.h5"));
}

TEST_F(Card, AVariationKeepsItsSamplesOverrides) {
  write_file(folder / "xsec.toml", R"x(
    analysis = "card.toml"
    luminosity.inverse_fb = 1
    data.files = "data.h5"
    simulation = { files = "mc.h5", set = ["data.unit=MeV"] }
    observables.pT = { from = "pt(z)", bins = [0, 100] }
    systematics.jets.up.simulation.set = ["reco.jets=JetUp"])x");
  const auto spec = cross_section_from_json(read_cross_section_card(folder / "xsec.toml", {}));
  EXPECT_THAT(spec.variations.at(0).samples.at(0).overrides,
              ElementsAre("data.unit=MeV", "reco.jets=JetUp"));
}

}  // namespace
}  // namespace unsmear::test
