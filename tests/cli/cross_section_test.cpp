#include <cmath>
#include <numeric>

#include "cli/program.hpp"
#include "unsmear/base/json.hpp"
#include "unsmear/base/random.hpp"

namespace unsmear::test {
namespace {

using testing::HasSubstr;
using testing::Not;

/// A normal x of unit width is seen as y = x + noise in four events of five. `z` is only noise.
class Smeared : public Program {
 protected:
  Smeared() {
    write_file(folder / "card.toml", R"([truth]
x = "x"
[reco]
y = { from = "y", measures = "x" }
z = "z"
[selection]
seen = "seen"
[training]
steps = 150
)");
    write_file(folder / "xsec.toml", R"(analysis = "card.toml"
[luminosity]
inverse_pb = 100
[simulation]
files = ["simulation.h5"]
[data]
files = ["data.h5"]
[observables]
x = { from = "x", bins = [-2, 0, 1, 2.5] }
[uncertainties]
replicas = 12
trainings = 0
priors = 0
[checks]
closure_replicas = 0
pseudo_experiments = 0
omnifold_iterations = 0
[output]
title = "<script>: no"
)");
    write("simulation.h5", events(10'000, 1, 0));
    write("data.h5", events(5000, 2, 0.5));
  }

  static Batch events(std::size_t count, std::uint64_t seed, double mean, double z_mean = 0) {
    Batch batch{.events = count};
    Random random(seed);
    for (std::size_t e = 0; e < count; ++e) {
      const double x = mean + random.normal();
      batch.columns["event"].values.push_back(static_cast<double>(e));
      batch.columns["x"].values.push_back(x);
      batch.columns["y"].values.push_back(x + random.normal());
      batch.columns["z"].values.push_back(z_mean + random.normal());
      batch.columns["seen"].values.push_back(random.uniform() < 0.8 ? 1 : 0);
    }
    return batch;
  }

  static Batch seen_ones(const Batch& all) {
    std::vector<std::size_t> rows;
    for (std::size_t e = all.events; e-- > 0;) {
      if (all.columns.at("seen").values[e] > 0) rows.push_back(e);
    }
    return all.take(rows);
  }

  void write(const std::string& name, const Batch& batch,
             std::map<std::string, std::string> provenance = {}) const {
    OutputLayout layout{.provenance = std::move(provenance)};
    for (const auto& entry : batch.columns) layout.per_event.push_back({entry.first});
    const auto writer = create_writer(folder / name, layout);
    writer->write(batch, {});
    writer->finish();
  }

  [[nodiscard]] double unfolded_mean(const std::string& model) const {
    succeed("unfold " + model + " data.h5 -n 4 -o out.h5 --threads 1");
    auto x = column("out.h5", "x").values;
    std::erase_if(x, [](double value) { return std::isnan(value); });
    return std::reduce(x.begin(), x.end()) / static_cast<double>(x.size());
  }

  [[nodiscard]] Json result(const std::string& name) const {
    return parse_json(bytes(name + "/result.json"));
  }
};

TEST_F(Smeared, AnEnsembleUnfoldsWholeOrFlowByFlowAndIsNotRefitted) {
  succeed("train card.toml --data simulation.h5 -o model --threads 1 --set network.ensemble=2");
  const double first = unfolded_mean("model --network 0"),
               second = unfolded_mean("model --network 1");
  EXPECT_NE(first, second);
  EXPECT_NEAR(unfolded_mean("model"), (first + second) / 2, 0.02);
  expect_refused("unfold model data.h5 --network 2 -o none.h5", "networks 0 to 1");
  expect_refused("adapt model data.h5 --simulation simulation.h5 -o none", "network.ensemble");
}

TEST_F(Smeared, AdaptRemovesThePriorLeavesAgreementAloneAndFlagsTheDetector) {
  // After the card's 150 steps, the mean scatters by 0.035 between seeds and processors.
  succeed("train card.toml --data simulation.h5 -o model --threads 1 --set training.steps=400");
  const std::string rest = " --simulation simulation.h5 --threads 1 -o ";
  EXPECT_NEAR(unfolded_mean("model"), 0.25, 0.05);
  EXPECT_THAT(succeed("adapt model data.h5" + rest + "adapted").out, HasSubstr("Passed all"));
  EXPECT_NEAR(unfolded_mean("adapted"), 0.5, 0.07);
  EXPECT_THAT(bytes("adapted.html"), HasSubstr("the slope in x"));

  write("alike.root", events(5000, 3, 0));
  EXPECT_THAT(succeed("adapt model alike.root" + rest + "same").out, HasSubstr("left as it is"));
  EXPECT_EQ(bytes("same"), bytes("model"));
  // A whole table of cuts applies to both samples, as a single cut does.
  const std::string cuts = R"( --set 'selection={seen="seen", high="y > -1"}')";
  succeed("adapt model alike.root --iterations 0" + cuts + rest + "cut");
  EXPECT_THAT(succeed("inspect cut").out, HasSubstr("y > -1"));
  // The adapted model has another prior than the simulation, and must go back to that.
  succeed("adapt adapted alike.root" + rest + "back");
  EXPECT_NEAR(unfolded_mean("back"), 0.25, 0.06);

  write("wrong.h5", events(5000, 4, 0, 0.3));
  EXPECT_THAT(succeed("adapt model wrong.h5 --iterations 0" + rest + "other").err,
              HasSubstr("reco mismatch, z"));
  expect_refused("adapt model data.h5" + rest + "model", "model");
}

TEST_F(Smeared, AdaptLearnsATruthWithTwoPeaks) {
  const auto sharper = [](std::size_t count, std::uint64_t seed, bool has_two_peaks) {
    auto batch = events(count, seed, 0);
    auto &x = batch.columns["x"].values, &y = batch.columns["y"].values;
    for (std::size_t e = 0; e < count; ++e) {
      const double noise = (y[e] - x[e]) / 2;
      if (has_two_peaks) x[e] = x[e] / 2 + (e % 2 == 0 ? 1 : -1);
      y[e] = x[e] + noise;
    }
    return batch;
  };
  write("simulation.h5", sharper(25'000, 5, false));
  write("data.h5", sharper(25'000, 6, true));
  succeed("train card.toml --data simulation.h5 -o model --threads 1");
  succeed("adapt model data.h5 --simulation simulation.h5 --threads 1 -o adapted --json a.json");
  const auto json = parse_json(bytes("a.json"));
  EXPECT_TRUE(json["verdict"]["passed"]) << json["verdict"]["summary"];
  const auto& x = json["observables"][0];
  const auto valley = [&](const char* distribution) {
    double share = 0;
    for (std::size_t i = 0; i + 1 < x["edges"].size(); ++i) {
      if (x["edges"][i] > -0.35 && x["edges"][i + 1] < 0.35)
        share += x[distribution]["shares"][i].get<double>();
    }
    return share;
  };
  EXPECT_LT(valley("after"), 0.6 * valley("before"));
  EXPECT_NEAR(valley("closure") / valley("reweighted"), 1, 0.1);
}

TEST_F(Smeared, XsecWritesOneResultInEveryFormAndShardsGiveTheSame) {
  const std::string command = "xsec xsec.toml --set systematics.id.up.simulation.scale_factor=1.1 ";
  succeed(command + "-o whole/ --threads 2");
  const auto json = result("whole");
  const double fiducial = json["fiducial"]["value"];
  EXPECT_NEAR(fiducial, 50, 3 * std::sqrt(json["covariance"]["data"][0][0].get<double>()));
  EXPECT_NEAR(json["variants"]["id"][0][0].get<double>(), fiducial / 1.1, 0.05);

  const auto weights = column("whole/events.h5", "weight").values,
             x = column("whole/events.h5", "x").values;
  const auto replicas = column("whole/events.h5", "weight_data_replicas").values;
  ASSERT_EQ(replicas.size(), 12 * weights.size());
  double bin = 0, replica = 0;
  for (std::size_t i = 0; i < weights.size(); ++i) {
    bin += x[i] >= 1 && x[i] < 2.5 ? weights[i] / 1.5 : 0;
    replica += replicas[12 * i + 7];
  }
  EXPECT_NEAR(bin, json["observables"][0]["values"][2].get<double>(), 1e-4);
  EXPECT_NEAR(replica, json["variants"]["data"][7][0].get<double>(), 1e-4);
  EXPECT_THAT(bytes("whole/report.html"), Not(HasSubstr("<script")));
  EXPECT_THAT(bytes("whole/hepdata/submission.yaml"), HasSubstr("comment: \"<script>: no."));
  EXPECT_THAT(bytes("whole/hepdata/table_2.yaml"),
              HasSubstr(formatted("{:.9e}", json["observables"][0]["values"][2].get<double>())));
  EXPECT_TRUE(bytes("whole/histograms.root").starts_with("root"));

  succeed(command + "--shard 0/2 -o 0.shard --threads 1");
  succeed(command + "--shard 1/2 -o 1.shard --threads 1");
  succeed("merge 0.shard 1.shard -o merged");
  EXPECT_EQ(result("merged"), json);
  EXPECT_EQ(column("merged/events.h5", "weight_data_replicas").values, replicas);

  EXPECT_THAT(
      succeed("report whole/model.safetensors simulation.h5 --events 200 -n 2 -o r.html").err,
      HasSubstr("trained on these very events"));
  // Saved networks give the same values, and a second result leaves nothing of the first.
  succeed(
      "xsec xsec.toml -o merged --threads 1 --set analysis=whole/model.safetensors --set "
      "corrections=whole/corrections.safetensors --set output.events=none");
  EXPECT_EQ(result("merged")["values"], json["values"]);
  EXPECT_FALSE(std::filesystem::exists(folder / "merged/events.h5"));

  write_file(folder / "merged/events.h5", "the user's own");
  expect_refused("merge 0.shard 1.shard -o merged", "events.h5' is not from an earlier xsec");
}

TEST_F(Smeared, AnXsecThatIsStoppedInItsTrainingResumesToTheSameResult) {
  const std::string command =
      "unsmear xsec xsec.toml --threads 1 --set output.events=none --set "
      R"('set=["training.steps=1000", "training.patience=0"]' -o )";
  ASSERT_EQ(shell(command + "whole").status, 0);
  // Waits for the message that comes just before the first step.
  EXPECT_EQ(shell(command + "out 2>log & until grep -qs weights log; do sleep 0.02; done; " +
                  "kill -TERM $!; wait $!")
                .status,
            1);
  const auto resumed = shell(command + "out --resume");
  EXPECT_THAT(resumed.err, HasSubstr("resuming from 'out.training.checkpoint'"));
  EXPECT_THAT(resumed.err, Not(HasSubstr("anew")));
  EXPECT_EQ(result("out"), result("whole"));
  EXPECT_EQ(bytes("out/model.safetensors"), bytes("whole/model.safetensors"));
  EXPECT_FALSE(std::filesystem::exists(folder / "out.training.checkpoint"));
}

TEST_F(Smeared, XsecTakesVariedFilesStressTestsIdsAndTheSimulationsFlags) {
  // In the varied simulation a quarter more of the events fail, which only their flags tell.
  auto varied = events(10'000, 1, 0);
  for (std::size_t e = 0; e < varied.events; ++e)
    varied.columns["flags"].values.push_back(e % 4 == 0 ? 2 : 0);
  write("varied.h5", varied,
        {{"cross_section_pb", "20"},
         {"cross_section_error_pb", "0.1"},
         {"selected_cross_section_pb", "1"},
         {"sum_of_weights", "10000"},
         {"flags", "2: unselected"}});
  succeed(
      "xsec xsec.toml -o out --threads 1 --set systematics.loss.up.simulation.files=varied.h5 "
      "--set simulation.id=event --set data.id=event --set 'stress.wave=1 + 0.2 * sin(x)'");
  const auto json = result("out");
  EXPECT_NEAR(
      json["variants"]["loss"][0][0].get<double>() / json["fiducial"]["value"].get<double>(),
      4.0 / 3, 0.02);
  EXPECT_THAT(bytes("out/report.html"), HasSubstr("wave"));
}

TEST_F(Smeared, FailedEventsAreUnselectedAlsoWhereTheParametersVary) {
  auto simulated = events(1000, 1, 0);
  for (std::size_t e = 0; e < simulated.events; ++e) {
    simulated.columns["seen"].values[e] = 1;
    simulated.columns["flags"].values.push_back(e % 4 == 0 ? 2 : 0);
  }
  // Such a file states no selected cross section.
  write("varied.h5", simulated,
        {{"unsmear_version", "0.1.0"}, {"cross_section_pb", "20"}, {"flags", "2: unselected"}});
  EXPECT_THAT(succeed("train card.toml --data varied.h5 -o model --set training.steps=1").err,
              HasSubstr("training on 750 events"));
  succeed("convert varied.h5 -o varied.root");
  succeed("convert varied.root varied.h5 -o both.parquet");
  EXPECT_THAT(succeed("train card.toml --data both.parquet -o model --set training.steps=1").err,
              HasSubstr("training on 1500 events"));
}

TEST_F(Program, XsecRefusesASampleInAnotherUnit) {
  succeed("convert " + example("data/zw_demo_test.h5") +
          " --column parton --column detector -o gev.h5");
  Batch mev{5000, {{"detector", column("gev.h5", "detector")}}};
  for (double& value : mev.columns.at("detector").values) value *= 1000;
  write_events("mev.h5", {{.name = "detector", .shape = {4, 4}}}, mev);
  write_file(folder / "xsec.toml", formatted(R"toml(analysis = "{}"
luminosity.inverse_pb = 100
simulation.files = ["gev.h5"]
data.files = ["gev.h5"]
backgrounds.other = {{ files = ["mev.h5"], events = 100 }}
observables.m = {{ from = "mass(W)", bins = [70, 80, 90] }}
)toml",
                                             example("zw.toml")));
  expect_refused("xsec xsec.toml -o out", R"(give them set = ["data.unit=MeV"])");
}

TEST_F(Smeared, XsecFindsMissesInAnotherFileAndCrossSectionsInTheProvenance) {
  write("reco.h5", seen_ones(events(10'000, 1, 0)));
  const std::map<std::string, std::string> record{{"cross_section_pb", "20"},
                                                  {"cross_section_error_pb", "0.1"},
                                                  {"selected_cross_section_pb", "1"},
                                                  {"sum_of_weights", "4000"}};
  const auto background = seen_ones(events(500, 5, 0.5));
  std::string command =
      "xsec xsec.toml -o out --threads 1 --set simulation.files=reco.h5 --set "
      "simulation.truth_files=simulation.h5 --set 'set=data.join=[\"event\"]'";
  for (const std::string format : {"h5", "root", "parquet"}) {
    write("background." + format, background, record);
    command += formatted(" --set backgrounds.{0}.files=background.{0}", format);
  }
  succeed(command);
  const auto json = result("out");
  const double subtracted = 3 * 0.5 * static_cast<double>(background.events);
  EXPECT_NEAR(json["events"]["background"].get<double>(), subtracted, 1e-6);
  EXPECT_NEAR(json["events"]["efficiency"].get<double>(), 0.8, 0.015);
  EXPECT_NEAR(json["fiducial"]["value"].get<double>(), 50 - subtracted / 80, 1.2);

  expect_refused("xsec xsec.toml -o no --set simulation.files=reco.h5",
                 "the efficiency needs them");
  expect_refused("xsec xsec.toml -o no --set backgrounds.b.files=reco.h5",
                 "give cross_section_pb or events");
  expect_refused("xsec xsec.toml -o no --set simulation.id=seen", "have only 1 ids");
  expect_refused("xsec xsec.toml -o no --set 'simulation.weight=log(x)'", "the weight of row");
  expect_refused("xsec xsec.toml -o no --set systematics.a.up.simulaton.reweight=2",
                 "did you mean 'simulation'");
  expect_refused("xsec xsec.toml -o no --set systematics.a.up.simulation.files=reco.h5",
                 "the efficiency needs them");
  expect_refused(
      "xsec xsec.toml -o no --set backgrounds.b.files=reco.h5 --set backgrounds.b.events=9 --set "
      "systematics.a.up.b.files=data.h5",
      "state its events too");
  write_file(folder / "model.safetensors", "the user's own");
  // A fault elsewhere in the card is not laid at a pattern's door.
  expect_refused(
      "xsec xsec.toml -o no --set 'systematics.a.up.simulation.reweight=w_{*}' --set "
      "output.events=x",
      "xsec.toml: output.events");
  expect_refused("xsec xsec.toml -o .", "not from an earlier xsec");
  expect_refused("xsec card.toml -o no", "the card of a training");
  expect_refused("xsec xsec.toml -o data.h5", "is a file");
  succeed("convert data.h5 --column z --column seen -o lacking.h5");
  expect_refused("xsec xsec.toml -o no --set data.files=lacking.h5", "data: reco.y: ");
}

}  // namespace
}  // namespace unsmear::test
