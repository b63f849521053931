#include <cmath>

#include "cli/program.hpp"
#include "unsmear/base/four_vector.hpp"
#include "unsmear/base/json.hpp"
#include "unsmear/base/random.hpp"

namespace unsmear::test {
namespace {

using testing::HasSubstr;
using testing::Not;

/// A standard normal x is seen as y = x + noise of width 1/2, so its posterior has the mean 0.8 y
/// and the variance 0.2.
class Gaussian : public Program {
 protected:
  Gaussian() {
    write_file(folder / "card.toml",
               "[truth]\nx = \"x\"\n[reco]\ny = { from = \"y\", measures = \"x\" }\n[slices]\nhigh "
               "= \"y > 0\"\n");
    write("train.h5", events(6000, 1));
    write("test.root", events(2000, 2));
  }

  static Batch events(std::size_t count, std::uint64_t seed, double shift = 0) {
    Batch batch{.events = count};
    Random random(seed);
    for (std::size_t e = 0; e < count; ++e) {
      const double x = shift + random.normal();
      batch.columns["x"].values.push_back(x);
      batch.columns["y"].values.push_back(x + random.normal() / 2);
      batch.columns["w"].values.push_back(std::exp(x / 2));
      // exp(−x² / 2) × (1 − 2 × share) is the unweighted distribution again.
      batch.columns["sign"].values.push_back(x > 0 ? (random.uniform() < 0.25 ? -2 : 2) : 1);
    }
    return batch;
  }
  void write(const std::string& name, const Batch& batch) const {
    ColumnSchema schema;
    for (const auto& [key, values] : batch.columns) schema.push_back({key});
    write_events(name, schema, batch);
  }
  void train_briefly(const std::string& more = "") const {
    succeed("train card.toml --data train.h5 -o model --set training.steps=30 " + more);
  }

  /// The mean and the variance of x − 0.8 y, over the samples for which it is within `reach`.
  [[nodiscard]] std::pair<double, double> residual(double reach = INFINITY) const {
    succeed("unfold model test.root -n 10 -o out.h5");
    auto values = column("out.h5", "x").values;
    const auto y = column("test.root", "y").values;
    for (std::size_t i = 0; i < values.size(); ++i) values[i] -= 0.8 * y[i / 10];
    EXPECT_LT(std::erase_if(values, [&](double value) { return std::abs(value) > reach; }), 100);
    double mean = 0, square = 0;
    for (const double value : values) {
      mean += value / static_cast<double>(values.size());
      square += value * value / static_cast<double>(values.size());
    }
    return {mean, square - mean * mean};
  }
};

TEST_F(Gaussian, DefaultsFindThePosteriorAndTheReportPassesIt) {
  EXPECT_EQ(succeed("train card.toml --data train.h5 -o model --quiet").err, "");
  const auto [mean, variance] = residual();
  EXPECT_NEAR(mean, 0, 0.025);
  EXPECT_NEAR(variance, 0.2, 0.02);

  const auto report = succeed(
      "report model test.root -o r.html --json r.json --pdf plots -q --set 'slices.<script>=y<1'");
  EXPECT_EQ(report.err, "");
  EXPECT_EQ(parse_json(bytes("r.json"))["verdict"]["passed"], true) << report.out;
  EXPECT_THAT(bytes("r.html"), Not(HasSubstr("<script")));
  EXPECT_FALSE(std::filesystem::is_empty(folder / "plots"));
  EXPECT_THAT(succeed("report model train.h5 -o r.html --events 300").err,
              HasSubstr("trained on these very events"));
}

TEST_F(Gaussian, ATailWithLittleWeightIsLearnedWithTheWeightedPrior) {
  // The weight exp(−6x) moves the posterior's mean by −6 × 0.1², and the response bends at x = 2,
  // beyond which lie a third of the events and 10⁻⁵ of the weight.
  const auto spectrum = [](std::size_t count, std::uint64_t seed) {
    Batch batch{.events = count};
    Random random(seed);
    for (std::size_t e = 0; e < count; ++e) {
      const double x = 3 * random.uniform(), seen = x + 0.1 * random.normal();
      batch.columns["x"].values.push_back(x);
      batch.columns["y"].values.push_back(seen > 2 ? 2 + (seen - 2) / 2 : seen);
      batch.columns["w"].values.push_back(std::exp(-6 * x));
    }
    return batch;
  };
  write("train.h5", spectrum(12000, 1));
  write("test.root", spectrum(2000, 2));
  succeed("train card.toml --data train.h5 -o model --set data.weight=w --threads 1");
  succeed("unfold model test.root -n 1 -o out.h5");
  const auto x = column("out.h5", "x").values, y = column("test.root", "y").values;
  double offset = 0, count = 0;
  for (std::size_t e = 0; e < y.size(); ++e) {
    if (y[e] < 2.1 || y[e] > 2.4) continue;
    offset += x[e] - (2 * y[e] - 2);
    ++count;
  }
  EXPECT_NEAR(offset / count, -0.06, 0.02);
}

TEST_F(Gaussian, UnfoldWarnsOfAnotherCorrelation) {
  const auto with_z = [&](const char* name, std::uint64_t seed, double rho) {
    auto batch = events(6000, seed);
    Random random(100 + seed);
    for (const double y : batch.columns["y"].values) {
      batch.columns["z"].values.push_back(rho * y +
                                          std::sqrt(1.25 * (1 - rho * rho)) * random.normal());
    }
    write(name, batch);
  };
  with_z("train.h5", 1, 0.5);
  with_z("same.h5", 2, 0.5);
  with_z("other.h5", 3, 0.3);
  train_briefly("--set reco.z=z");
  EXPECT_THAT(succeed("unfold model same.h5 -n 1 -o out.h5").err, Not(HasSubstr("differ")));
  EXPECT_THAT(succeed("unfold model other.h5 -n 1 -o out.h5").err,
              HasSubstr("the correlation of y and z"));
}

TEST_F(Gaussian, TheReportOfABayesianModelHasBandsOfTheRightSize) {
  const auto histograms = [&] {
    succeed("report model test.root -o r.html --json r.json -q --threads 1");
    return parse_json(bytes("r.json"))["regions"][0]["observables"][0]["histograms"];
  };
  train_briefly();
  EXPECT_TRUE(histograms()["training_band"].is_null());

  // A smooth fit does better than counting the training events of each bin, but not by far. One
  // training's band is uncertain by 40%.
  constexpr int trainings = 6;
  double ratio = 0;
  for (int seed = 1; seed <= trainings; ++seed) {
    succeed(
        "train card.toml --data train.h5 -o model --set network.bayesian=true --threads 1 --seed " +
        std::to_string(seed));
    const auto bayesian = histograms();
    const auto band = bayesian["training_band"].get<std::vector<double>>();
    const auto contents = bayesian["unfolded"]["contents"].get<std::vector<double>>();
    ASSERT_EQ(band.size(), contents.size());
    for (std::size_t i = 0; i < band.size(); ++i) {
      ratio += band[i] / std::sqrt(contents[i] * 2000 / 5400) /
               static_cast<double>(trainings * band.size());
    }
  }
  EXPECT_GT(ratio, 0.2);
  EXPECT_LT(ratio, 1);
}

TEST_F(Gaussian, SampledNetworksMoveTheSamplesALittle) {
  train_briefly();
  expect_refused("unfold model test.root -o out.h5 --network 1", "network.bayesian");

  succeed("train card.toml --data train.h5 -o model --set network.bayesian=true --threads 1");
  const auto samples = [&](const std::string& option) {
    succeed("unfold model test.root -n 1 -o out.h5 " + option);
    return column("out.h5", "x").values;
  };
  const auto mean = samples(""), first = samples("--network 0");
  EXPECT_EQ(samples("--network 0"), first);
  EXPECT_NE(samples("--network 1"), first);
  double distance = 0;
  for (std::size_t i = 0; i < mean.size(); ++i) distance += std::abs(first[i] - mean[i]) / 2000;
  EXPECT_GT(distance, 0.002);
  EXPECT_LT(distance, 0.1);
}

TEST_F(Gaussian, CubicSplinesFindThePosterior) {
  succeed(
      "train card.toml --data train.h5 -o model --set network.spline=cubic --set "
      "network.coupling=spline --threads 1");
  // A spline is the identity beyond its bound, so alone it leaves a few samples as far out as the
  // prior's tails. That is the same for both kinds, and so is left out from 4σ on.
  const auto [mean, variance] = residual(1.8);
  EXPECT_NEAR(mean, 0, 0.025);
  EXPECT_NEAR(variance, 0.2, 0.02);
}

TEST_F(Gaussian, WeightsCountInTrainingAndReachTheOutput) {
  // The weight exp(x / 2) moves the prior by 1/2, and so the posterior by 0.1.
  succeed("train card.toml --data train.h5 -o model --set data.weight=w");
  EXPECT_NEAR(residual().first, 0.1, 0.03);
  EXPECT_EQ(column("out.h5", "weight").event(7)[9], column("test.root", "w").values[7]);

  write("data.h5", {.events = 1, .columns = {{"y", {{0.3}}}}});
  EXPECT_THAT(succeed("unfold model data.h5 -o out.h5").err, HasSubstr("count equally"));
  expect_refused("unfold model data.h5 -o out.h5 --set data.weight=v", "'v'");
}

TEST_F(Gaussian, NegativeWeightsGiveTheNetDensity) {
  write("train.h5", events(20000, 1));
  EXPECT_THAT(succeed("train card.toml --data train.h5 -o model --set data.weight=sign --set "
                      "training.steps=300")
                  .err,
              HasSubstr("negative weights"));
  EXPECT_NEAR(residual().first, 0, 0.03);
}

TEST_F(Gaussian, SamplesDependOnTheSeedAlone) {
  train_briefly("--threads 2");
  const auto first_model = bytes("model");
  train_briefly("--threads 2");
  EXPECT_EQ(bytes("model"), first_model);

  succeed("unfold model test.root -n 3 -o one.h5 --threads 1");
  succeed("unfold model test.root -n 3 -o three.root --threads 3");
  succeed("unfold model test.root -n 3 -o other.h5 --seed 2");
  EXPECT_EQ(column("one.h5", "x").values, column("three.root", "x").values);
  EXPECT_NE(column("one.h5", "x").values, column("other.h5", "x").values);
}

TEST_F(Gaussian, BadEventsAreFlaggedAndKeepTheirRows) {
  auto batch = events(3000, 3);
  batch.columns["y"].values[1] = NAN;
  batch.columns["x"].values[2] = INFINITY;
  write("train.h5", batch);
  const auto training = succeed(
      "train card.toml --data train.h5 -o model --set training.steps=30 --set 'selection.low=y > "
      "-2'");
  EXPECT_THAT(training.err, HasSubstr("2 of 3000 events hold NaN or infinite values"));
  EXPECT_THAT(training.err, HasSubstr("selection.low"));

  write("data.h5", {.events = 4, .columns = {{"y", {{0.5, NAN, 40, -3}}}}});
  EXPECT_THAT(succeed("unfold model data.h5 -n 1 -o out.h5").err,
              HasSubstr("1 of 2 events lie far outside"));
  EXPECT_THAT(column("out.h5", "flags").values, testing::ElementsAre(0, 1, 4, 2));
  EXPECT_THAT(column("out.h5", "x").values,
              testing::ElementsAre(Not(testing::IsNan()), testing::IsNan(), Not(testing::IsNan()),
                                   testing::IsNan()));
}

TEST_F(Gaussian, WarnsOfThePriorOnlyForOtherData) {
  train_briefly();
  write("shifted.h5", events(2000, 4, 0.4));
  EXPECT_THAT(succeed("unfold model shifted.h5 -o out.h5 -q").err,
              HasSubstr("leans on the simulation's prior"));
  EXPECT_EQ(succeed("unfold model test.root -o out.h5 -q").err, "");
}

TEST_F(Gaussian, BadInputGetsOneMessage) {
  train_briefly();
  write_file(folder / "short", bytes("model").substr(0, bytes("model").size() / 2));
  expect_refused("", "no command");
  expect_refused("unflod", "did you mean 'unfold'?");
  expect_refused("train card.toml -o m", "--data");
  expect_refused("train card.toml --data none.h5 -o m", "none.h5");
  expect_refused("train card.toml --data test.root:Nope -o m", "Nope");
  expect_refused("train card.toml --data train.h5 -o m --set truth.x=xx", "did you mean 'x'?");
  expect_refused("train card.toml --data train.h5 -o m --set 'selection.none=y > 99'",
                 "the selection is empty");
  expect_refused("train card.toml --data train.h5 -o m --set 'slices.truth=x > 0'", "slices.truth");
  expect_refused("train card.toml --data train.h5 -o m --device cuda:99", "is absent");
  expect_refused("train card.toml --data train.h5 -o ./train.h5", "would replace the input");
  expect_refused("train card.toml --data train.h5 -o card.toml", "would replace the input");
  expect_refused("unfold short test.root -o out.h5", "truncated");
  expect_refused("unfold model test.root -o test.root", "would replace the input");
  expect_refused("unfold model test.root -o no/out.h5", "folder does not exist");
  expect_refused("unfold model test.root -n 0 -o out.h5", "--samples");
  expect_refused("report model test.root -o r.html --json r.html", "two outputs");
}

TEST_F(Gaussian, AnInterruptedTrainingResumesToTheSameModel) {
  const std::string train =
      "unsmear train card.toml --data train.h5 --set training.steps=1500 --set training.patience=0 "
      "-o ";
  ASSERT_EQ(shell(train + "whole").status, 0);
  // Waits for the message that comes just before the first step.
  const std::string stop =
      " 2>log & until grep -qs weights log; do sleep 0.02; done; rm log; kill -TERM $!; wait $!";
  EXPECT_EQ(shell(train + "model" + stop).status, 1);
  const auto checkpoint = bytes("model.checkpoint");
  EXPECT_EQ(shell(train + "model --seed 6" + stop).status, 1);
  EXPECT_EQ(bytes("model.checkpoint"), checkpoint);
  EXPECT_TRUE(std::filesystem::exists(folder / "model.checkpoint.2"));
  EXPECT_FALSE(std::filesystem::exists(folder / "model"));
  EXPECT_EQ(shell(train + "model --resume --seed 5").status, 2);
  EXPECT_THAT(shell(train + "model --resume").err, HasSubstr("resuming"));
  EXPECT_EQ(bytes("model"), bytes("whole"));
  EXPECT_FALSE(std::filesystem::exists(folder / "model.checkpoint"));
  EXPECT_FALSE(std::filesystem::exists(folder / "model.checkpoint.2"));
}

TEST_F(Gaussian, AFullDiskOrAKillLeavesTheEarlierFile) {
  train_briefly();
  write_file(folder / "out.h5", "earlier");
  const auto files = folder.files();
  EXPECT_EQ(shell("ulimit -f 100; unsmear unfold model test.root -n 100 -o out.h5").status, 1);
  for (const char* signal : {"TERM", "KILL"}) {
    std::ignore =
        shell(formatted("big() {{ test -n \"$(find . -name '.unsmear*' -size +1000k)\"; }}\n"
                        "unsmear unfold model test.root -n 100000 -o out.h5 & until big; do "
                        "sleep 0.02; done; kill -{} $!; wait $!\n"
                        "for i in $(seq 200); do big || break; sleep 0.05; done",
                        signal));
  }
  EXPECT_EQ(bytes("out.h5"), "earlier");
  EXPECT_TRUE(std::filesystem::remove(folder / "out.h5.checkpoint"));
  EXPECT_TRUE(std::filesystem::remove(folder / "out.h5.checkpoint.2"));
  EXPECT_EQ(folder.files(), files);
}

class Zw : public Program {
 protected:
  const std::string test_file = example("data/zw_demo_test.h5");

  [[nodiscard]] bool passes(const std::string& settings) const {
    succeed("train " + example("zw.toml") + " -o model " + settings);
    succeed("report model " + test_file + " -n 20 -o r.html --json r.json");
    return parse_json(bytes("r.json"))["verdict"]["passed"];
  }
};

TEST_F(Zw, TenStepsFailTheReport) { EXPECT_FALSE(passes("--set training.steps=10")); }

TEST_F(Zw, TheDemoPassesTheReport) { EXPECT_TRUE(passes("")); }

TEST_F(Zw, AJaggedTreeInMeVGivesTheSameSamples) {
  succeed("train " + example("zw.toml") + " -o model --set training.steps=100");
  const auto detector = column(test_file, "detector");
  Batch tree{.events = 200};
  for (std::size_t item = 0; item < 4 * tree.events; ++item) {
    const auto p = FourVector::load(&detector.values[4 * item]);
    const std::string prefix = item % 4 < 2 ? "Lepton_" : "Jet_";
    for (const auto& [name, value] :
         {std::pair{"pt", 1000 * p.pt()}, {"eta", p.eta()}, {"phi", p.phi()}, {"e", 1000 * p.e}}) {
      tree.columns[prefix + name].values.push_back(value);
    }
  }
  ColumnSchema schema;
  for (auto& [name, values] : tree.columns) {
    values = Column::lists(values.values, 2);
    schema.push_back({name, Storage::float64, true});
  }
  write_events("tree.root", schema, tree);

  const std::string from_tree =
      "unfold model tree.root -n 2 -o mev.h5 --set reco.l1=Lepton[0] --set reco.l2=Lepton[1] --set "
      "reco.jets=Jet";
  expect_refused(from_tree, "--set data.unit=MeV");
  succeed(from_tree + " --set data.unit=MeV");
  succeed("unfold model " + test_file + " -n 2 -o gev.h5");
  const auto mev = column("mev.h5", "parton").values, gev = column("gev.h5", "parton").values;
  ASSERT_EQ(mev.size(), 200 * 2 * 16);
  for (std::size_t i = 0; i < mev.size(); ++i) ASSERT_NEAR(mev[i] / 1000, gev[i], 0.02);
}

}  // namespace
}  // namespace unsmear::test
