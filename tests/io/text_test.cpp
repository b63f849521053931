#include <zlib.h>

#include <cmath>

#include "io/helpers.hpp"
#include "unsmear/base/text.hpp"

namespace unsmear::test {
namespace {

std::string replaced(std::string text, const std::string& old, const std::string& with) {
  return text.replace(text.rfind(old), old.size(), with);
}

std::string gzip(const std::string& path, const std::string& text) {
  auto* file = gzopen(path.c_str(), "wb");
  gzputs(file, text.c_str());
  gzclose(file);
  return path;
}

TEST(Csv, ReadsTablesAsPeopleSaveThem) {
  const Scratch scratch;
  for (const auto* text : {
           "id,pt\n1,1.5\n2,-20.25\n",
           "\xEF\xBB\xBFid;pt\r\n1;1,5\r\n2;-20,25\r\n",
           "id\tpt\r1\t+1.5\r2\t-2.025E+01",
           "Dimuons, run 7, selected\n\n ID , Pt \n1, 1.5\n  \n,\n\n2, -20.25\n\n",
           "Dimuons;;\nYear;2011;\nid;pt;type\n1;1,5;GG\n2;-20,25;\"G;T\"\n",
           "id,pt\n1,\"1,5\"\n2,\"\u221220,25\"\n",
           ",id,pt,\n0,1,1.5,\n1,2,-20.25,\n",
           "# pt,id\n1.5,1\n-20.25,2\n",
           "id,pt\n# a note\n1,1.5\n# 7,\"8\n2,-20.25\n",
           "id,pt\n1,0.15D+01\n2,-2025.d-2\n",
           "id pt\n1 1.5\n2 -20.25",
           "  id       pt  \r\n   1      1.5  \r\n\r\n   2 \t -20.25\r\n",
           "# Run 7 of 2011\n#id pt\n1 1,5\n#\n# \n# the \"end\n2 -20,25\n",
           "Dimuons of run 7 in 2011\nid \"the type\" pt\n1 \"G  G\" 1.5\n2 GT -20.25\n",
       }) {
    SCOPED_TRACE(text);
    const auto reader = open(save(scratch / "a.csv", text));
    EXPECT_EQ(reader->events(), 2);
    auto batch = read_all(*reader, {"id", " PT"});
    EXPECT_EQ(batch.columns["id"].integers, (Integers{1, 2}));
    EXPECT_EQ(batch.columns[" PT"].values, (Values{1.5, -20.25}));
  }
}

TEST(Csv, TakesTypesFromTheWholeFile) {
  const Scratch scratch;
  std::string text = "id,weight,gap\r\n";
  for (int i = 0; i < 30000; ++i) text += "18446744073709551615,1,7\r\n";
  const auto reader = open(gzip(scratch / "a.csv.gz", text + "1,0.5,NA\r\n"));
  EXPECT_EQ(reader->column("id").storage, Storage::uint64);
  EXPECT_EQ(reader->column("weight").storage, Storage::float64);
  auto batch = read_all(*reader, {"id", "weight", "gap"}, 7000);
  ASSERT_EQ(batch.events, 30001);
  EXPECT_EQ(batch.columns["id"].integers[29999], -1);
  EXPECT_EQ(batch.columns["weight"].values.back(), 0.5);
  EXPECT_TRUE(std::isnan(batch.columns["gap"].values.back()));
  EXPECT_THAT(reading(save(scratch / "a.csv", text + "\r\n1,2\r\n"), {}),
              refuses("line 30003 has 2"));
}

TEST(Csv, ReadsAlignedColumnsAcrossBlocks) {
  const Scratch scratch;
  std::string text = "         id        half\n";
  Values halves;
  for (int i = 0; i < 20000; ++i) {
    text += formatted("{:11} {:11.1f}  \n", i, halves.emplace_back(0.5 * i));
  }
  const auto reader = open(save(scratch / "a.dat", text));
  EXPECT_EQ(read_all(*reader, {"half"}, 7000).columns["half"].values, halves);
}

TEST(Csv, RefusesWhatItWouldHaveToGuess) {
  const Scratch scratch;
  for (const auto& [text, cause] : std::initializer_list<std::pair<const char*, const char*>>{
           {"id,pt\n1,2,3\n", "line 2 has 3 cells"},
           {"# id pt\n1 2\n# id pt\n3 4\n# pt id\n6 5\n", "'# pt id' is a second header"},
           {"id pt\n1 2\n3\n", "line 3 has 1 cells"},
           {"e pt\nGeV MeV\n3 4\n", "row of units"},
           {"1 2\nid pt\n3 4\n", "line 1 above it holds values"},
           {"id,pt\n1,\n2,NA\n", "no values"},
           {"id,pt\n1,2\n \n2,abc\n", "'abc' in line 4"},
           {"id;pt\n1;1.234\n", "decimals or thousands"},
           {"eta,pt\n0.5,\"1,234\"\n", "decimals or thousands"},
           {"id;pt\n1;1,5\n2;2.5\n", "use one decimal mark"},
           {"id;pt\n1;1.234,5\n", "'1.234,5' in line 2"},
           {"pt,id,pt\n1,2,3\n", "twice"},
           {"1,2\n3,4\n", "no row of column names"},
           {"1,2\nid,pt\n3,4\n", "line 1 above it holds values"},
           {"e,pt\nGeV,MeV\n3,4\n", "row of units"},
           {"id,pt\n1,2\nTotal,2\n", "line 3 is a summary"},
           {"pt,note\n1,\"open\n2,x\n3,y\n", "quote in line 2"},
       }) {
    EXPECT_THAT(reading(save(scratch / "a.csv", text), {"pt"}), refuses(cause)) << text;
  }
}

const std::string lhe = R"(<?xml version="1.0"?>
<LesHouchesEvents version="3.0">
<header><initrwgt></initrwgt>
<initrwgt>
<weight id="listed"> a variation </weight>
</initrwgt>
</header>
<init>
2212 2212 7000 7000 0 0 1 1 -4 1
1.5 0.1 1 1
</init>
<event>
2 1 +2.5 91 0.007 0.1
23 2 0 0 0 0 3 4 0 91 90 0 9
11 1 1 1 0 0 3 4 12 13 0 0 9
<rwgt><wgt id='up'> 3 </wgt><wgt id="down">2</wgt></rwgt>
<weights>7</weights>
</event>
<event npLO="1">
1 1 -1.5 91 0.007 0.1
22 1 0 0 0 0 6 8 0 10 0 0 9
#comment
<rwgt><wgt id="down">-1</wgt><wgt id='up'>-2</wgt></rwgt>
<weights>8</weights>
</event>
</LesHouchesEvents>
Text after the end.
)";

TEST(Lhe, ReadsParticlesAndNamedWeights) {
  const Scratch scratch;
  const auto reader = open(gzip(scratch / "events", lhe));
  EXPECT_EQ(reader->unit(), Unit::gev);
  auto batch = read_all(
      *reader, {"weight", "weight[up]", "weight[listed]", "id", "mother1_id", "pt", "particles"});
  EXPECT_EQ(batch.columns["weight"].values, (Values{2.5, -1.5}));
  EXPECT_EQ(batch.columns["weight[up]"].values, (Values{3, -2}));
  EXPECT_EQ(batch.columns["weight[listed]"].values, (Values{7, 8}));
  EXPECT_EQ(batch.columns["id"].integers, (Integers{23, 11, 22}));
  EXPECT_EQ(batch.columns["mother1_id"].integers, (Integers{0, 23, 0}));
  EXPECT_EQ(batch.columns["pt"].values, (Values{5, 5, 10}));
  EXPECT_EQ(batch.columns["particles"].offsets, (Offsets{0, 2, 3}));
  EXPECT_EQ(batch.columns["particles"].values, (Values{91, 3, 4, 0, 13, 3, 4, 12, 10, 6, 8, 0}));
}

TEST(Lhe, ReadsFortransNumbers) {
  const Scratch scratch;
  auto text = replaced(lhe, "7000 7000", "0.7D+04 0.7D+04");
  text = replaced(text, "+2.5 91 0.007", "0.25D+01 91 NaN");
  text = replaced(text, "6 8 0 10", "0.6d1-0.8E+01 0.1-101 10");
  text = replaced(text, "> 3 <", "> 0.12345-100 <");
  text = replaced(text, "<weights>8", "<weights>-0.5+101");
  auto batch = read_all(*open(save(scratch / "a.lhe", text)),
                        {"weight", "weight[up]", "weight[listed]", "particles"});
  EXPECT_EQ(batch.columns["weight"].values, (Values{2.5, -1.5}));
  EXPECT_EQ(batch.columns["weight[up]"].values, (Values{0.12345e-100, -2}));
  EXPECT_EQ(batch.columns["weight[listed]"].values, (Values{7, -0.5e101}));
  EXPECT_THAT(batch.columns["particles"].event(1), testing::ElementsAre(10, 6, -8, 0.1e-101));
}

TEST(Lhe, NeedsOnlyTheWeightsInUseToBeNumbers) {
  const Scratch scratch;
  const auto path =
      save(scratch / "a.lhe", replaced(replaced(lhe, "> 3 <", "> NaN <"), ">-1<", ">*******<"));
  EXPECT_EQ(read_column(path, "weight").values, (Values{2.5, -1.5}));
  EXPECT_THAT(read_column(path, "weight[up]").values, testing::ElementsAre(testing::IsNan(), -2));
  EXPECT_THAT(reading(path, {"weight[down]"}), refuses("has no value in event 2: it is '****"));
}

TEST(Lhe, RefusesDamage) {
  const Scratch scratch;
  const ExpectSilence silence;
  const auto refused = [&](const std::string& text, const std::string& cause) {
    EXPECT_THAT(reading(save(scratch / "a.lhe", text), {"weight[up]"}), refuses(cause));
  };
  refused(lhe.substr(0, lhe.find("<event np")), "truncated");
  refused(lhe.substr(0, lhe.find("#comment")), "truncated");
  refused(load(gzip(scratch / "a.gz", lhe)).substr(0, 200), "truncated");
  refused(replaced(lhe, "<wgt id='up'>-2</wgt>", ""), "event 2 has no 'weight[up]'");
  refused(replaced(lhe, ">-2<", "><"), "has no value");
  refused(replaced(lhe, "6 8 0 10", "6 x 0 10"), "event at line 19");
  refused(replaced(lhe, "2 1 +2.5", "1 1 +2.5"), "more particles");
  refused(replaced(lhe, "2 1 +2.5", "2000000000 1 +2.5"), "malformed");
  refused(replaced(lhe, "</init>", "<eventfiles><eventfile name='b.lhe'/></eventfiles></init>"),
          "other files");
}

const std::string hepmc3 = R"(HepMC::Version 3.02.05
HepMC::Asciiv3-START_EVENT_LISTING
W nominal\|muR = 2
E 7 1 3
U MEV MM
W 1.5 2.5
P 1 0 23 0 0 0 10 10 4
P 2 1 13 3 4 0 5 0 1
P 3 1 -13 -3 -4 0 5 0 1
E 8 1 2
U MEV MM
W -1 -2
P 1 0 25 6 8 0 10 0 4
V -1 0 [1] @ 0 0 0 0
P 2 -1 22 6 8 0 10 0 1
HepMC::Asciiv3-END_EVENT_LISTING
)";

const std::string hepmc2 = R"(
HepMC::Version 2.06.09
HepMC::IO_GenEvent-START_EVENT_LISTING
E 7 0 91 0.1 0.007 1 0 1 1 0 0 2 1.5 2.5
N 2 "nominal" "muR = 2"
U MEV MM
V -1 0 0 0 0 0 1 2 0
P 1 23 0 0 0 10 10 4 0 0 -1 0
P 2 13 3 4 0 5 0 1 0 0 0 0
P 3 -13 -3 -4 0 5 0 1 0 0 0 0
E 8 0 91 0.1 0.007 1 0 1 1 0 0 2 -1 -2
N 2 "nominal" "muR = 2"
U MEV MM
V -1 0 0 0 0 0 1 1 0
P 1 25 6 8 0 10 0 4 0 0 -1 0
P 2 22 6 8 0 10 0 1 0 0 0 0
HepMC::IO_GenEvent-END_EVENT_LISTING
)";

TEST(Hepmc, ReadsBothVersionsAlike) {
  const Scratch scratch;
  for (const auto& text : {hepmc2, hepmc3}) {
    const auto reader = open(gzip(scratch / "a.gz", text));
    EXPECT_EQ(reader->unit(), Unit::mev);
    auto batch =
        read_all(*reader, {"event", "weight", "weight[muR = 2]", "status", "mother1_id", "px"});
    EXPECT_EQ(batch.columns["event"].integers, (Integers{7, 8}));
    EXPECT_EQ(batch.columns["weight"].values, (Values{1.5, -1}));
    EXPECT_EQ(batch.columns["weight[muR = 2]"].values, (Values{2.5, -2}));
    EXPECT_EQ(batch.columns["status"].integers, (Integers{4, 1, 1, 4, 1}));
    EXPECT_EQ(batch.columns["mother1_id"].integers, (Integers{0, 23, 23, 0, 25}));
    EXPECT_EQ(batch.columns["px"].values, (Values{0, 3, -3, 6, 6}));
  }
}

/// One event of either version, with these weights.
std::string hepmc_with(int version, const Names& names, const std::string& weights) {
  if (version == 3) {
    return "HepMC::Asciiv3-START_EVENT_LISTING\nW " + join(names, "\\|") + "\nE 1 0 1\nW " +
           weights + "\nP 1 0 22 0.3D+02 0.1-101 0 30 0 1\nHepMC::Asciiv3-END_EVENT_LISTING\n";
  }
  return formatted(
      "HepMC::IO_GenEvent-START_EVENT_LISTING\nE 1 0 0 0 0 0 0 1 0 0 0 {0} {1}\nN {0} \"{2}\"\n"
      "V -1 0 0 0 0 0 1 1 0\nP 1 22 0.3D+02 0.1-101 0 30 0 4 0 0 -1 0\nP 2 22 0 0 1 1 0 1 0 0 0 0\n"
      "HepMC::IO_GenEvent-END_EVENT_LISTING\n",
      names.size(), weights, join(names, "\" \""));
}

TEST(Hepmc, FindsTheNominalWeightByItsName) {
  const Scratch scratch;
  for (const int version : {2, 3}) {
    const auto file = [&](const Names& names, const std::string& weights = "1 2 3") {
      return save(scratch / "a.hepmc", hepmc_with(version, names, weights));
    };
    for (const auto& [names, nominal] : std::vector<std::pair<Names, double>>{
             {{"MEWeight", "MUR2", "Weight"}, 3},
             {{"MUR2", "default", "NTrials"}, 2},
             {{"MUR2", "NOMINAL", "NTrials"}, 2},
             {{"MUR2", "MUF2", "0"}, 3},
             {{"Weight", "", "MUR2"}, 2},
             {{"Weight", "0", "1"}, 1},
             {{"Weight", "MUR2", "default"}, 1},
             {{"Default", "nominal", "MUR2"}, 1},
             {{"MUR1", "MUR2", "MUF2"}, 1},
         }) {
      EXPECT_EQ(read_column(file(names), "weight").values, Values{nominal}) << join(names);
    }
    const Names twice{"MUR2", "Default", "Weight"};
    EXPECT_EQ(read_column(file(twice, "1 2 2"), "weight").values, Values{2});
    EXPECT_THAT(reading(file(twice), {"weight"}), refuses("weight[Default] and weight[Weight]"));
    EXPECT_EQ(read_column(file(twice), "weight[Weight]").values, Values{3});
    EXPECT_THAT(reading(file({"0", "MUR2", "Weight"}), {"weight"}), refuses("weight[0] and"));

    const auto path = file({"MUR2", "Weight", "MUF2"}, "nan 0.15D+03 0.1-101");
    EXPECT_EQ(read_column(path, "weight").values, Values{150});
    EXPECT_EQ(read_column(path, "weight[MUF2]").values, Values{0.1e-101});
    EXPECT_EQ(read_column(path, "px").values.at(0), 30);
    EXPECT_EQ(read_column(path, "py").values.at(0), 0.1e-101);
  }
}

TEST(Hepmc, RefusesDamage) {
  const Scratch scratch;
  const ExpectSilence silence;
  for (const auto& text : {hepmc2, hepmc3}) {
    const auto refused = [&](const std::string& damaged, const std::string& cause) {
      EXPECT_THAT(reading(save(scratch / "a.hepmc", damaged), {"px"}), refuses(cause));
    };
    refused(text.substr(0, text.find("E 8")), "truncated");
    refused(replaced(text, "-3 -4", "-3 x4"), "truncated or corrupt: 'P 3");
    refused(text.substr(0, text.find("P 3")) + text.substr(text.find("E 8")), "event at line 4");
    refused(replaced(text, "MEV", "GEV"), "unit changes");
  }
  const auto orphans = replaced(replaced(hepmc2, "0 1 1 0\nP 1 25", "0 0 2 0\nP 1 25"),
                                "4 0 0 -1 0\n", "1 0 0 0 0\n");
  EXPECT_THAT(reading(save(scratch / "a.hepmc", orphans), {"px"}), refuses("no particle enters"));
}

}  // namespace
}  // namespace unsmear::test
