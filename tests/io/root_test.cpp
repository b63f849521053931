#include <Math/Vector4D.h>
#include <TClonesArray.h>
#include <TFile.h>
#include <TLorentzVector.h>
#include <TParameter.h>
#include <TTree.h>

#include <ROOT/RNTupleModel.hxx>
#include <ROOT/RNTupleWriter.hxx>
#include <ROOT/TIOFeatures.hxx>
#include <utility>

#include "io/helpers.hpp"

namespace unsmear::test {
namespace {

/// Writes one tree, whose branches and entries `fill` makes.
std::string write_tree(const std::string& path, const std::function<void(TTree&)>& fill) {
  TFile file(path.c_str(), "RECREATE");
  auto* tree = new TTree("events", "");
  fill(*tree);
  file.Write();
  return path;
}

void fill_counting(TTree& tree, int entries) {
  int x = 0;
  tree.Branch("x", &x);
  for (; x < entries; ++x) tree.Fill();
}

TEST(Tree, ReadsNumbersArraysAndVectorsAcrossBaskets) {
  const Scratch scratch;
  Values expected;
  Offsets offsets{0};
  const auto path = write_tree(scratch / "a.root", [&](TTree& tree) {
    ULong64_t id = 0;
    int n = 0;
    std::array<float, 3> pt{};
    std::array<short, 6> grid{1, 2, 3, 4, 5, -6};
    std::vector<float> list;
    std::vector<bool> flags{true, false, true};
    tree.Branch("id", &id);
    tree.Branch("n", &n);
    tree.Branch("pt", pt.data(), "pt[n]/F", 200);
    tree.Branch("grid", grid.data(), "grid[2][3]/S");
    tree.Branch("list", &list, 300);
    tree.Branch("flags", &flags);
    for (int i = 0; i < 301; ++i) {
      id = ~0ULL - i;
      n = i % 4;
      for (int j = 0; j < n; ++j) pt[j] = static_cast<float>(i + 0.25 * j);
      list.assign(pt.begin(), pt.begin() + n);
      expected.insert(expected.end(), list.begin(), list.end());
      offsets.push_back(expected.size());
      tree.Fill();
    }
  });
  const auto reader = open(path);
  EXPECT_EQ(reader->events(), 301);
  EXPECT_EQ(reader->column("id").storage, Storage::uint64);
  EXPECT_EQ(reader->column("grid").shape, (Offsets{2, 3}));
  auto batch = read_all(*reader, {"id", "pt", "list", "grid", "flags"}, 7);
  for (const auto* name : {"pt", "list"}) {
    EXPECT_EQ(batch.columns[name].values, expected);
    EXPECT_EQ(batch.columns[name].offsets, offsets);
  }
  EXPECT_EQ(static_cast<std::uint64_t>(batch.columns["id"].integers[300]), ~0ULL - 300);
  EXPECT_EQ(batch.columns["grid"].width, 3);
  EXPECT_EQ(batch.columns["grid"].event(300)[5], -6);
  EXPECT_EQ(batch.take(Offsets{300}).columns["flags"].values, (Values{1, 0, 1}));
}

TEST(Tree, ReadsListsWhoseOffsetsFollowFromACounter) {
  const Scratch scratch;
  Values expected, doubled;
  Offsets offsets{0};
  const auto path = write_tree(scratch / "a.root", [&](TTree& tree) {
    ROOT::TIOFeatures features;
    features.Set(ROOT::Experimental::EIOFeatures::kGenerateOffsetMap);
    tree.SetIOFeatures(features);
    int n = 0;
    std::array<double, 4> x{};
    std::array<double, 8> pairs{};
    std::vector<double> list;
    std::vector<ROOT::Math::XYZTVector> jets;
    tree.Branch("n", &n, 150);
    tree.Branch("x", x.data(), "x[n]/D", 300);
    tree.Branch("pairs", pairs.data(), "pairs[n][2]/D", 700);
    tree.Branch("coarse", x.data(), "coarse[n]/d", 300);
    tree.Branch("list", &list, 300);
    tree.Branch("jets", &jets, 400, 99);
    for (int i = 0; i < 200; ++i) {
      n = i * i % 7 % 5;
      jets.clear();
      for (std::size_t j = 0; std::cmp_less(j, n); ++j) {
        x[j] = pairs[2 * j] = pairs[2 * j + 1] = i + 0.25 * static_cast<double>(j);
        jets.emplace_back(x[j], 0, 0, 1000);
        doubled.insert(doubled.end(), 2, x[j]);
      }
      list.assign(x.begin(), x.begin() + n);
      expected.insert(expected.end(), list.begin(), list.end());
      offsets.push_back(expected.size());
      tree.Fill();
    }
    tree.ResetBranchAddresses();
  });
  const Names lists{"x", "pairs", "list", "jets.fCoordinates.fX"};
  auto batch = read_all(*open(path), {"n", lists[0], lists[1], lists[2], lists[3]}, 7);
  for (const auto& name : lists) {
    EXPECT_EQ(batch.columns[name].offsets, offsets) << name;
    EXPECT_EQ(batch.columns[name].values, name == "pairs" ? doubled : expected) << name;
  }
  for (int i = 0; i < 200; ++i) EXPECT_EQ(batch.columns["n"].integers[i], i * i % 7 % 5);
  EXPECT_THAT(reading(path, {"coarse"}), refuses("truncated floats"));
}

TEST(Tree, ReadsLeafListsAndTruncatedFloatsAndNamesWhatItSkips) {
  const Scratch scratch;
  const auto path = write_tree(scratch / "a.root", [](TTree& tree) {
    struct {
      double x = 1.5;
      int n = -7;
    } pair;
    std::array<double, 2> coarse{2.5, 3.5};
    std::string label = "mu";
    std::vector<std::string> labels{"e"};
    tree.Branch("pair", &pair, "x/D:n/I");
    tree.Branch("coarse", coarse.data(), "coarse[2]/d");
    tree.Branch("label", label.data(), "label/C");
    tree.Branch("labels", &labels);
    tree.Fill();
  });
  EXPECT_EQ(read_column(path, "pair.x").values, Values{1.5});
  EXPECT_EQ(read_column(path, "pair/n").integers, Integers{-7});
  EXPECT_EQ(read_column(path, "coarse").values, (Values{2.5, 3.5}));
  EXPECT_THAT(reading(path, {"label"}), refuses("it holds text"));
  EXPECT_THAT(reading(path, {"labels"}), refuses("it holds text"));
  EXPECT_THAT(reading(path, {"corse"}), refuses("did you mean 'coarse'?"));
}

TEST(Tree, ReadsNoBranchOfAnotherLength) {
  const Scratch scratch;
  const auto with_late_branch = [&](int entries) {
    return write_tree(scratch / "a.root", [&](TTree& tree) {
      fill_counting(tree, entries);
      int late = 0;
      tree.Branch("late", &late)->Fill();
    });
  };
  const auto path = with_late_branch(2);
  EXPECT_EQ(read_column(path, "x").values, (Values{0, 1}));
  EXPECT_THAT(reading(path, {"late"}), refuses("1 entries, but its tree has 2"));
  EXPECT_THAT(reading(with_late_branch(0), {}), refuses("1 entries, but its tree has 0"));
}

TEST(Tree, ReadsFourVectorsSplitOrNot) {
  const Scratch scratch;
  const ROOT::Math::PtEtaPhiMVector muon(30, -1.25, 2, 5);
  const Values components{muon.E(), muon.Px(), muon.Py(), muon.Pz()};
  for (const int split : {0, 99}) {
    const auto path = write_tree(scratch / "a.root", [&](TTree& tree) {
      auto polar = muon;
      TLorentzVector old(muon.Px(), muon.Py(), muon.Pz(), muon.E());
      std::vector<ROOT::Math::XYZTVector> list;
      TClonesArray clones("TLorentzVector");
      tree.Branch("polar", &polar, 32000, split);
      tree.Branch("dotted.", &polar, 32000, split);
      tree.Branch("old", &old, 32000, split);
      tree.Branch("list", &list, 32000, split);
      tree.Branch("clones", &clones, 32000, 0);
      tree.Fill();
      list = {{1, 0, 0, 1}, ROOT::Math::XYZTVector(muon)};
      new (clones[0]) TLorentzVector(1, 0, 0, 1);
      new (clones[1]) TLorentzVector(old);
      tree.Fill();
      tree.ResetBranchAddresses();
    });
    for (const std::string name : {"polar", "dotted", "old", "list", "clones"}) {
      SCOPED_TRACE(name + std::to_string(split));
      EXPECT_TRUE(open(path)->column(name).four_vectors);
      const auto column = read_column(path, name);
      EXPECT_EQ(column.offsets,
                (name == "list" || name == "clones" ? Offsets{0, 0, 2} : Offsets{}));
      ASSERT_EQ(column.values.size(), 8);
      for (int i = 0; i < 4; ++i) EXPECT_NEAR(column.values[4 + i], components[i], 1e-9);
    }
    EXPECT_EQ(read_column(path, "list.fCoordinates.fX").values, (Values{1, muon.Px()}));
    EXPECT_EQ(read_column(path, "polar.fCoordinates.fM").values, (Values{5, 5}));
  }
  EXPECT_EQ(read_column(scratch / "a.root", "polar/fCoordinates/fCoordinates.fPt").values[0], 30);
}

TEST(Tree, TellsANegativeMassFromPadding) {
  const Scratch scratch;
  const auto path = write_tree(scratch / "a.root", [](TTree& tree) {
    ROOT::Math::PtEtaPhiMVector muon(5, 0, 0, -3);
    tree.Branch("muon", &muon);
    tree.Fill();
    muon.SetCoordinates(-999, -999, -999, -999);
    tree.Fill();
    tree.ResetBranchAddresses();
  });
  EXPECT_EQ(read_column(path, "muon").values, (Values{4, 5, 0, 0, 0, 0, 0, 0}));
}

TEST(Tree, KeepsApartSplitCollectionsOfOneName) {
  const Scratch scratch;
  const auto path = write_tree(scratch / "a.root", [](TTree& tree) {
    TClonesArray first("TParameter<double>");
    TClonesArray second("TParameter<double>");
    tree.Branch("Jet", &first);
    tree.Branch("Jet", &second);
    new (first[0]) TParameter<double>("", 1);
    new (first[1]) TParameter<double>("", 2);
    new (second[0]) TParameter<double>("", 3);
    tree.Fill();
    tree.ResetBranchAddresses();
  });
  EXPECT_EQ(read_column(path, "Jet.fVal").values, (Values{1, 2}));
  EXPECT_EQ(read_column(path, "Jet_2.fVal").values, Values{3});
}

TEST(RootFile, FindsTreesInFoldersAndCycles) {
  const Scratch scratch;
  const auto path = scratch / "a.root";
  {
    TFile file(path.c_str(), "RECREATE");
    for (const int entries : {2, 3}) {
      TTree tree("top", "");
      fill_counting(tree, entries);
      tree.Write();
    }
    file.mkdir("folder")->cd();
    TTree tree("inner", "");
    fill_counting(tree, 4);
    tree.AutoSave();
  }
  EXPECT_EQ(trees_of(path), (Names{"top", "folder/inner"}));
  EXPECT_EQ(open(path + ":top")->events(), 3);
  EXPECT_EQ(open(path + ":top;1")->events(), 2);
  // This tree's only basket is still inside it.
  EXPECT_EQ(read_column(path + ":folder/inner", "x").values, (Values{0, 1, 2, 3}));
  EXPECT_THAT(reading(path, {}), refuses("top, folder/inner"));
  EXPECT_THAT(reading(path + ":tpo", {}), refuses("did you mean 'top'?"));
  EXPECT_THAT(reading(path + ":top;7", {}), refuses("no cycle"));
}

TEST(RootFile, RefusesDamageWithoutPrinting) {
  const Scratch scratch;
  auto bytes =
      load(write_tree(scratch / "a.root", [](TTree& tree) { fill_counting(tree, 50000); }));
  const ExpectSilence silence;
  for (const auto size : {std::size_t{40}, bytes.size() / 2, bytes.size() - 10}) {
    EXPECT_THAT(reading(save(scratch / "b.root", bytes.substr(0, size)), {"x"}),
                refuses("truncated"));
  }
  bytes.replace(2000, 50, 50, 'x');
  EXPECT_THAT(reading(save(scratch / "b.root", bytes), {"x"}), refuses("corrupt"));
}

TEST(RNTuple, ReadsNumbersListsAndArraysAcrossClusters) {
  const Scratch scratch;
  const auto path = scratch / "a.root";
  {
    auto model = ROOT::RNTupleModel::Create();
    const auto id = model->MakeField<std::int64_t>("id");
    const auto pairs = model->MakeField<std::vector<std::array<float, 2>>>("pairs");
    model->MakeField<std::string>("label");
    const auto writer = ROOT::RNTupleWriter::Recreate(std::move(model), "events", path);
    for (int i = 0; i < 5; ++i) {
      *id = (1LL << 60) + i;
      pairs->assign(i % 3, {static_cast<float>(i), 0.5});
      writer->Fill();
      if (i == 2) writer->CommitCluster();
    }
  }
  EXPECT_EQ(open(path)->events(), 5);
  EXPECT_EQ(read_column(path, "id").integers[4], (1LL << 60) + 4);
  const auto pairs = read_column(path, "pairs");
  EXPECT_EQ(pairs.offsets, (Offsets{0, 0, 1, 3, 3, 4}));
  EXPECT_EQ(pairs.values, (Values{1, 0.5, 2, 0.5, 2, 0.5, 4, 0.5}));
  EXPECT_THAT(reading(path, {"label"}), refuses("it holds text"));
}

TEST(RNTuple, ReadsOptionalNumbersAsNulls) {
  const Scratch scratch;
  const auto path = scratch / "a.root";
  {
    auto model = ROOT::RNTupleModel::Create();
    const auto id = model->MakeField<std::optional<std::int64_t>>("id");
    const auto gaps = model->MakeField<std::vector<std::optional<float>>>("gaps");
    const auto list = model->MakeField<std::optional<std::vector<int>>>("list");
    const auto pair = model->MakeField<std::optional<std::array<double, 2>>>("pair");
    const auto writer = ROOT::RNTupleWriter::Recreate(std::move(model), "events", path);
    for (int i = 0; i < 4; ++i) {
      const bool has = i % 3 != 0;
      *id = has ? std::optional((1LL << 60) + i) : std::nullopt;
      *gaps = {std::nullopt, i};
      gaps->resize(i % 3);
      *list = has ? std::optional(std::vector(i, i)) : std::nullopt;
      *pair = has ? std::optional(std::array{1.0 * i, 0.5}) : std::nullopt;
      writer->Fill();
      if (i == 2) writer->CommitCluster();
    }
  }
  const auto null = testing::IsNan();
  using testing::ElementsAre;
  const auto reader = open(path);
  EXPECT_EQ(reader->column("id"), (ColumnInfo{"id", Storage::nullable_int64}));
  EXPECT_EQ(reader->column("list"), (ColumnInfo{"list", Storage::int32, true}));
  auto batch = read_all(*reader, {"id", "gaps", "list", "pair"});
  EXPECT_THAT(batch.columns["id"].values, ElementsAre(null, 0x1p60, 0x1p60, null));
  EXPECT_EQ(batch.columns["id"].integers[2], (1LL << 60) + 2);
  EXPECT_THAT(batch.columns["gaps"].values, ElementsAre(null, null, 2));
  EXPECT_EQ(batch.columns["gaps"].offsets, (Offsets{0, 0, 1, 3, 3}));
  EXPECT_EQ(batch.columns["list"].integers, (Integers{1, 2, 2}));
  EXPECT_EQ(batch.columns["list"].offsets, (Offsets{0, 0, 1, 3, 3}));
  EXPECT_THAT(batch.columns["pair"].values, ElementsAre(null, null, 1, 0.5, 2, 0.5, null, null));

  const auto odd = scratch / "$HOME#1?.root";
  std::filesystem::rename(path, odd);
  EXPECT_EQ(read_column(odd + ":events", "list").integers, (Integers{1, 2, 2}));
}

TEST(RootFile, RefusesASampleWhoseOnlyTreesDifferInName) {
  const Scratch scratch;
  const auto reco = write_tree(scratch / "a.root", [](TTree& tree) { fill_counting(tree, 2); });
  const auto truth = write_tree(scratch / "b.root", [](TTree& tree) {
    tree.SetName("truth");
    fill_counting(tree, 3);
  });
  EXPECT_THAT(reading(scratch / "*.root", {"x"}),
              refuses("b.root': its only tree is 'truth', but that of '" + reco + "' is 'events'"));
  EXPECT_EQ(open_events(Names{reco + ":events", truth + ":truth"})->events(), 5);

  // A job that has selected nothing may leave a tree without branches, or no tree.
  write_tree(truth, [](TTree&) {});
  TFile((scratch / "0.root").c_str(), "RECREATE").Close();
  for (const auto* source : {"*.root", "*.root:events"}) {
    EXPECT_EQ(read_column(scratch / source, "x").values, (Values{0, 1}));
  }
  EXPECT_THAT(reading(scratch / "0.root", {"x"}), refuses("holds no tree"));
}

}  // namespace
}  // namespace unsmear::test
