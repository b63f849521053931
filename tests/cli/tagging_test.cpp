#include <algorithm>
#include <cmath>

#include "program.hpp"
#include "unsmear/base/json.hpp"
#include "unsmear/base/random.hpp"

namespace unsmear::test {
namespace {

using testing::HasSubstr;

/// Signal peaks in a flat mass, and is higher in x, which also rises with the mass.
class TaggedJets : public Program {
 protected:
  TaggedJets() {
    write("train.h5", 9000, 1, 0.4);
    write("test.h5", 9000, 2, 0.4);
    write_file(folder / "card.toml", succeed("init train.h5").out);
  }

  void write(const std::string& name, std::size_t count, std::uint64_t seed, double signal) const {
    Random random(seed);
    Batch events{count};
    for (std::size_t i = 0; i < count; ++i) {
      const double label = random.uniform() < signal ? 1 : 0;
      const double mass = label > 0 ? 90 + 10 * random.normal() : 50 + 100 * random.uniform();
      events.columns["label"].values.push_back(label);
      events.columns["mass"].values.push_back(mass);
      events.columns["x"].values.push_back(random.normal() + label + mass / 50);
      events.columns["weight"].values.push_back(i % 2 == 0 ? 1 : 2);
    }
    write_events(name, {{"label"}, {"mass"}, {"x"}, {"weight"}}, events);
  }

  [[nodiscard]] Json json(const std::string& name) const { return parse_json(bytes(name)); }
};

TEST_F(TaggedJets, TheDraftCardTrainsATaggerWhoseReportAndCutAgree) {
  succeed("train card.toml -o flat.safetensors");
  succeed("train card.toml -o '<u>.safetensors' --set tagger.method=plain");
  const auto verdicts =
      succeed("report flat.safetensors '<u>.safetensors' test.h5 -o r.html --json r.json").out;
  EXPECT_THAT(verdicts, HasSubstr("flat: Passed"));
  EXPECT_THAT(verdicts, HasSubstr("<u>: Failed"));
  EXPECT_THAT(bytes("r.html"), testing::Not(HasSubstr("<u>")));

  succeed("tag flat.safetensors test.h5 --working-point 70 -o out.h5");
  const auto labels = column("test.h5", "label").values, passes = column("out.h5", "passes").values,
             weights = column("out.h5", "weight").values;
  std::array<double, 2> kept{}, all{};
  for (std::size_t i = 0; i < labels.size(); ++i) {
    kept.at(labels[i] > 0 ? 1 : 0) += weights[i] * passes[i];
    all.at(labels[i] > 0 ? 1 : 0) += weights[i];
  }
  const Json point = json("r.json")["taggers"][0]["working_points"]["70"];
  EXPECT_NEAR(point["signal_efficiency"]["value"].get<double>(), kept[1] / all[1], 1e-12);
  EXPECT_NEAR(point["background_efficiency"]["value"].get<double>(), kept[0] / all[0], 1e-12);
  EXPECT_NEAR(kept[1] / all[1], 0.7, 0.04);
  EXPECT_NEAR(kept[0] / all[0], 0.317, 0.04);  // Φ(Φ⁻¹(0.7) − 1)

  write_file(folder / "data.csv", "mass,x\n90,3\n90,nan\n90000,3\n");
  EXPECT_THAT(succeed("tag flat.safetensors data.csv -o data.h5").err, HasSubstr("reco.mass"));
  EXPECT_THAT(column("data.h5", "flags").values, testing::ElementsAre(0, 1, 4));
}

TEST_F(TaggedJets, SignalAndBackgroundMayComeInSeparateFiles) {
  write("signal.h5", 2000, 3, 1);
  write("qcd.h5", 2000, 4, 0);
  expect_refused("train card.toml --data signal.h5 -o m", "needs both classes");
  expect_refused("train card.toml --set 'truth.label=2 * label' -o m", "1 for signal");
  write_file(folder / "apart.toml", R"(task = "tag"
data.files = "signal.h5"
background.files = "qcd.h5"
reco = { mass = "mass", x = "x" }
tagger = { protect = "mass", method = "plain" }
)");
  expect_refused("train apart.toml -o qcd.h5", "qcd.h5");
  succeed("train apart.toml -o m");
  expect_refused("report m test.h5 -o r.html", "nothing tells signal from background");
  expect_refused("report m test.h5 -o r.html --set truth.label=label --set background.weight=2",
                 "applies only to background.files");
  expect_refused("tag m test.h5 -o s.h5 --set tagger.efficiency=0.3", "has no effect");
  succeed("report m test.h5 --set truth.label=label -o r.html --json r.json");
  EXPECT_GT(json("r.json")["taggers"][0]["auc"]["value"].get<double>(), 0.85);
}

TEST_F(TaggedJets, AScanInShardsIsTheWholeScan) {
  const std::string scan = "scan card.toml --points 2 --set training.steps=20 --threads 1 ";
  const auto table = succeed(scan + "-o whole.html --json whole.json --models all").out;
  succeed(scan + "--shard 0/2 -o 0.shard");
  succeed(scan + "--shard 1/2 -o 1.shard");
  EXPECT_EQ(succeed("merge 0.shard 1.shard -o merged.html --json merged.json").out, table);
  EXPECT_EQ(json("merged.json")["taggers"], json("whole.json")["taggers"]);
  EXPECT_EQ(json("whole.json")["taggers"].size(), 4 + 4 * 2);
  EXPECT_THAT(succeed("inspect all/disco_150.safetensors").out, HasSubstr("lambda: 150"));
}

}  // namespace
}  // namespace unsmear::test
