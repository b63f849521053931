// From a user's own files to a model: inspect, init, convert, and events built in the card.

#include <cmath>
#include <numeric>

#include "cli/program.hpp"
#include "unsmear/base/json.hpp"
#include "unsmear/base/random.hpp"

namespace unsmear::test {
namespace {

using testing::HasSubstr;

constexpr std::int64_t first_id = (std::int64_t{1} << 60) + 1;

/// One lepton in each event, an electron or a muon, among other generator particles and beside a
/// soft fake. Every tenth is not reconstructed.
class Ntuple : public Program {
 protected:
  static constexpr std::size_t events = 2000;

  Ntuple() {
    Random random(1);
    for (std::size_t e = 0; e < events; ++e) {
      const double pt = 30 + 50 * random.uniform(), eta = random.normal(),
                   phi = 6 * random.uniform() - 3;
      add("GenPart", {1e-3, 9, 0, 0.9});
      add("GenPart", {pt, eta, phi, 0});
      for (const double id : {2212.0, e % 2 == 0 ? 11.0 : 13.0}) {
        all.columns["GenPart_pdgId"].values.push_back(id);
      }
      for (const double status : {4, 1}) all.columns["GenPart_status"].values.push_back(status);
      add("Electron", {5, random.normal(), random.normal(), 0});
      if (e % 10 != 9) {
        add(e % 2 == 0 ? "Electron" : "Muon",
            {pt * (1 + 0.02 * random.normal()), eta + 0.01 * random.normal(),
             phi + 0.01 * random.normal(), 0});
      }
      for (const std::string name : {"GenPart_", "Electron_", "Muon_"}) {
        for (const char* part : {"pt", "eta", "phi", "mass"}) end_list(name + part);
      }
      end_list("GenPart_pdgId");
      end_list("GenPart_status");
      all.columns["event"].integers.push_back(first_id + static_cast<std::int64_t>(e));
      all.columns["event"].values.push_back(static_cast<double>(first_id));
    }
    write("ntuple.root", all, "");
    write_file(folder / "card.toml", R"toml([data]
keep = ["event"]
[define]
leptons = "sort(merge(Electron, Muon))"
[truth]
l = "GenPart[(GenPart_pdgId == 11 or GenPart_pdgId == 13) and GenPart_status == 1][0]"
[reco]
seen = { from = "leptons[0]", measures = "l" }
[selection]
hard = "count(leptons[pt(leptons) > 20]) == 1"
[training]
steps = 100
)toml");
  }

  void add(const std::string& name, const std::array<double, 4>& p) {
    const std::array parts{"_pt", "_eta", "_phi", "_mass"};
    for (std::size_t i = 0; i < 4; ++i) all.columns[name + parts.at(i)].values.push_back(p.at(i));
  }
  void end_list(const std::string& name) {
    Column& list = all.columns[name];
    if (!list.is_list()) list.offsets = {0};
    list.offsets.push_back(list.values.size());
  }
  /// The identifier, and the columns whose names hold `part`.
  void write(const std::string& file, const Batch& batch, const std::string& part) const {
    ColumnSchema schema{{"event", Storage::int64}};
    for (const auto& [name, values] : batch.columns) {
      if (values.is_list() && name.find(part) != std::string::npos) {
        schema.push_back({name, Storage::float64, true});
      }
    }
    write_events(file, schema, batch);
  }

  Batch all{.events = events};
};

TEST_F(Ntuple, TheCardBuildsEventsAndIdentifiersPassThroughExactly) {
  const auto training = succeed("train card.toml --data ntuple.root -o model");
  EXPECT_THAT(training.err, HasSubstr("1800   90.0%  selection.hard"));
  for (const std::string output : {"out.h5", "out.root", "out.parquet", "out.csv"}) {
    succeed("unfold model ntuple.root -n 1 -o " + output);
    EXPECT_EQ(column(output, "event").integers, all.columns["event"].integers) << output;
    EXPECT_EQ(column(output, "flags").values[9], 2);
  }
  const auto sample = column("out.h5", "l").values;
  EXPECT_NEAR(std::hypot(sample[1], sample[2]) / all.columns["GenPart_pt"].values[1], 1, 0.1);
}

TEST_F(Ntuple, TruthFromAnotherFileIsJoinedOnTheIdentifier) {
  succeed("train card.toml --data ntuple.root -o together");
  succeed("unfold together ntuple.root -n 1 -o together.h5");

  std::vector<std::size_t> rows(events);
  std::iota(rows.begin(), rows.end(), 0);
  Random(1).shuffle(rows);
  write("truth.parquet", all.take(rows), "GenPart");
  write("reco.h5", all, "on_");
  const std::string train =
      "train card.toml --data reco.h5 --truth truth.parquet --set data.join=event -o joined";
  succeed(train);
  succeed("unfold joined reco.h5 -n 1 -o joined.h5");
  EXPECT_THAT(
      column("joined.h5", "l").values,
      testing::Pointwise(testing::NanSensitiveDoubleEq(), column("together.h5", "l").values));
  expect_refused("report joined reco.h5 -o r.html", "--truth");

  rows.resize(1000);
  write("truth.parquet", all.take(rows), "GenPart");
  EXPECT_THAT(succeed(train).err, HasSubstr("has a truth event"));
  rows[1] = rows[0];
  write("truth.parquet", all.take(rows), "GenPart");
  expect_refused(train, "two truth events have event = ");
}

TEST_F(Ntuple, AFilterHidesNoNaN) {
  // The soft fake, which the selection's filter would pass over.
  all.columns["Electron_eta"].values[0] = NAN;
  write("ntuple.root", all, "");
  const std::string jets =
      " --set 'reco.extra=Electron[abs(Electron_eta) < 9]' --set selection.hard=1 --set "
      "reco.seen=Muon[0]";
  EXPECT_THAT(succeed("train card.toml --data ntuple.root -o model" + jets).err,
              HasSubstr("behind reco.extra"));
  succeed("unfold model ntuple.root -o out.h5");
  EXPECT_EQ(column("out.h5", "flags").values[0], 1);
}

TEST_F(Ntuple, MixedUnitsAndBadKeptColumnsAreRefusedBeforeTraining) {
  for (const char* name : {"GenPart_pt", "Electron_pt", "Muon_pt"}) {
    for (double& pt : all.columns[name].values) pt *= 1000;
  }
  write("mev.root", all, "");
  expect_refused("train card.toml --data ntuple.root mev.root -o model",
                 "in 'mev.root', as if one were in MeV");
  expect_refused("train card.toml --data mev.root -o model", "looks like MeV");
  expect_refused("train card.toml --data ntuple.root -o model --set data.keep=evnt",
                 "did you mean 'event'?");
  expect_refused(
      "train card.toml --data ntuple.root -o model --set 'data.weight=exp(50 * GenPart_eta[1])'",
      "training needs at least 10");
}

TEST_F(Program, AFloatOnItsBoundIsInside) {
  Batch batch{.events = 3000};
  Random random(1);
  for (std::size_t e = 0; e < batch.events; ++e) {
    batch.columns["f"].values.push_back(std::min(0.125 * random.uniform(), 0.1));
    batch.columns["c"].values.push_back(random.normal());
  }
  write_events("events.h5", {{"f", Storage::float32}, {"c"}}, batch);
  write_file(folder / "card.toml",
             "truth.f = { from = \"f\", range = [0, 0.1] }\nreco.c = \"c\"\n");
  succeed("train card.toml --data events.h5 -o model --set training.steps=20");
  succeed("unfold model events.h5 -n 1 -o out.h5");
  EXPECT_NEAR(std::ranges::count(column("out.h5", "f").values, 0.1F), 600, 100);
}

TEST_F(Ntuple, InspectCountsAndSums) {
  const auto json = parse_json(succeed("inspect ntuple.root --json --column "
                                       "'Electron_pt[Electron_pt < 10]' --column 'count(Muon)'")
                                   .out);
  EXPECT_EQ(json["events"], events);
  EXPECT_EQ(json["columns"]["Electron_pt[Electron_pt < 10]"]["count"], events);
  EXPECT_EQ(json["columns"]["Electron_pt[Electron_pt < 10]"]["sum"], 5 * events);
  EXPECT_EQ(json["columns"]["count(Muon)"]["sum"], 800);
  EXPECT_THAT(succeed("inspect ntuple.root").out,
              HasSubstr("Muon: ptetaphim(Muon_pt, Muon_eta, Muon_phi, Muon_mass)"));
  expect_refused("inspect ntuple.root --column Muon_ptt", "did you mean 'Muon_pt'?");
}

TEST_F(Ntuple, AModelShowsACardThatTrainsItAgain) {
  succeed("train card.toml --data ntuple.root -o model");
  write_file(folder / "card.toml", succeed("inspect model").out);
  succeed("train card.toml -o again");
  EXPECT_EQ(bytes("again"), bytes("model"));
}

TEST_F(Ntuple, ConvertKeepsEveryValue) {
  succeed("convert ntuple.root -o a.parquet");
  succeed("convert a.parquet -o b.h5");
  for (const auto& [name, expected] : all.columns) {
    const auto got = column("b.h5", name);
    EXPECT_EQ(got.offsets, expected.offsets) << name;
    EXPECT_TRUE(name == "event" ? got.integers == expected.integers : got.values == expected.values)
        << name;
  }
  succeed(
      "convert b.h5 b.h5 -o c.csv --column id=event --column 'muons=count(Muon)' --column "
      "'count(Muon)==1'");
  EXPECT_THAT(bytes("c.csv"), HasSubstr(formatted("\n{},1,1\n", first_id + 1)));
  EXPECT_EQ(column("c.csv", "muons").values.size(), 2 * events);
  expect_refused("convert b.h5 -o b.h5", "would replace the input");
}

TEST_F(Program, EveryCommandNamesTheOneThatAModelIsFor) {
  const std::string models = UNSMEAR_SOURCE "/tests/models/";
  const auto tagger = models + "tag_1.safetensors", flow = models + "unfold_1.safetensors";
  const auto rest = " " + example("data/zw_demo_test.h5") + " -o out.h5";
  for (const std::string command : {"unfold ", "fold ", "measure "}) {
    expect_refused(command + tagger + rest, "was trained for `unsmear tag`; this command needs");
  }
  expect_refused("generate " + tagger + " -n 1 -o out.h5", "for `unsmear tag`; this command needs");
  expect_refused("tag " + flow + rest, "was trained for `unsmear unfold`; this command needs");
  expect_refused("report " + flow + " " + tagger + rest, "cannot be compared");
  expect_refused("report " + tagger + rest + " --fold", "--fold has no effect");
  expect_refused("report " + flow + rest + " --plugin a.so", "--plugin has no effect");
  expect_refused("scan " + example("zw.toml") + " -o out.html", "needs a card with task = \"tag\"");
}

TEST_F(Program, AFileCountsOnce) {
  const auto events = example("data/zw_demo_test.h5");
  std::filesystem::create_symlink(events, folder / "link.h5");
  expect_refused(
      "train " + example("zw.toml") + " --data link.h5 '" + example("data/zw_*.h5") + "' -o model",
      "are the same events");
}

TEST_F(Program, InspectShowsWhereAnOutputCameFrom) {
  succeed("generate " UNSMEAR_SOURCE
          "/tests/models/generate_1.safetensors -n 3 --seed 7 -o out.root");
  EXPECT_THAT(succeed("inspect out.root").out, HasSubstr("\n  seed: 7\n"));
}

TEST_F(Program, InitDraftsACardThatTrains) {
  const auto draft = succeed("init " + example("data/zw_demo_test.h5")).out;
  EXPECT_THAT(draft, HasSubstr(R"(measures = ["parton_0","parton_1","parton_2","parton_3"])"));
  EXPECT_THAT(draft, HasSubstr("\nR91 = [\"parton_0\",\"parton_1\"]"));
  write_file(folder / "card.toml", draft);
  EXPECT_THAT(succeed("train card.toml -o model --set training.steps=20").err,
              HasSubstr("10 coordinates"));
  EXPECT_THAT(succeed("inspect model").out, testing::Not(HasSubstr("mass(R91)")));
  EXPECT_EQ(shell(R"(sed -i -E 's/^# (m_R91|central|hard) =/\1 =/' card.toml)").status, 0);
  EXPECT_THAT(succeed("train card.toml -o model --set training.steps=1").err,
              HasSubstr("selection.central"));
  EXPECT_THAT(succeed("inspect model").out, HasSubstr("mass(R91)"));
}

TEST_F(Program, ASpreadsheetsCsvGivesTheCleanFilesModel) {
  std::string clean = "x_true,x\n", saved = "\xEF\xBB\xBFRun 7;\r\n\r\n X_True ; X\r\n";
  Random random(1);
  for (int e = 0; e < 300; ++e) {
    auto row = formatted("{:.4f};{:.4f}", random.normal(), random.normal());
    std::ranges::replace(row, '.', ',');
    saved += row + "\r\n";
    std::ranges::replace(row, ',', '.');
    std::ranges::replace(row, ';', ',');
    clean += row + "\n";
  }
  write_file(folder / "events.csv", clean);
  write_file(folder / "card.toml", succeed("init events.csv").out);
  for (const auto& [name, text] : {std::pair{"clean", clean}, {"saved", saved}}) {
    write_file(folder / "events.csv", text);
    succeed("train card.toml -o model --set training.steps=20");
    succeed(formatted("unfold model events.csv -n 1 -o {}.h5", name));
  }
  EXPECT_EQ(column("saved.h5", "X_True").values, column("clean.h5", "x_true").values);
}

}  // namespace
}  // namespace unsmear::test
