// Small models of each format version, which every later release must open. They are never made
// anew.

#include <cmath>

#include "program.hpp"

namespace unsmear::test {
namespace {

using testing::DoubleNear;
using testing::Pointwise;

std::string stored(const std::string& name) { return UNSMEAR_SOURCE "/tests/models/" + name; }

class Version1 : public Program {
 protected:
  /// Those of the first sample of an event.
  void expect_energies(const std::string& command, const char* name, std::array<double, 4> energies,
                       std::size_t event = 0) const {
    succeed(command + " -n 1 -o out.h5");
    const auto samples = column("out.h5", name);
    const auto values = samples.event(event);
    EXPECT_THAT((std::array{values[0], values[4], values[8], values[12]}),
                Pointwise(DoubleNear(0.02), energies))
        << command;
  }

  const std::string zw = " " + example("data/zw_demo_test.h5");
};

TEST_F(Version1, UnfoldingsGiveTheirSamples) {
  const auto bayesian = "unfold " + stored("unfold_1.safetensors") + zw;
  expect_energies(bayesian, "parton", {67.249, 29.453, 229.554, 24.423});
  expect_energies(bayesian + " --network 3", "parton", {66.527, 29.507, 229.580, 23.396});
  // This model deals the jets and has a set encoder, and the event has a jet to spare.
  expect_energies("unfold " + stored("jets_1.safetensors") + " " + stored("jets_events.h5"),
                  "parton", {64.379, 65.928, 106.000, 456.974}, 1);
}

TEST_F(Version1, AFoldAndAGeneratorGiveTheirSamples) {
  expect_energies("fold " + stored("fold_1.safetensors") + zw, "detector",
                  {59.078, 30.038, 164.406, 44.129});
  expect_energies("generate " + stored("generate_1.safetensors"), "parton",
                  {70.735, 33.345, 58.701, 129.327});
}

TEST_F(Version1, TheBaselinesGiveTheirSamples) {
  expect_energies("unfold " + stored("inn_1.safetensors") + zw, "parton",
                  {285.273, 151.012, 53.463, 94.313});
  expect_energies("fold " + stored("inn_1.safetensors") + zw, "detector",
                  {110.731, 109.646, 94.439, 213.058});
  expect_energies("generate " + stored("vae_1.safetensors"), "parton",
                  {75.334, 30.475, 62.014, 30.989});
  expect_energies("unfold " + stored("gan_1.safetensors") + zw, "parton",
                  {19.849, 6.699, 28.527, 12.133});
}

TEST_F(Version1, AMeasurementGivesItsLikelihoods) {
  succeed("measure " + stored("measure_1.safetensors") + " " + stored("thj_events.h5") +
          " -o out.h5 --set fit.most_points=256 --set fit.precision=0.1 --set fit.luminosity=1");
  const auto curves = column("out.h5", "log_likelihood");
  EXPECT_THAT((std::array{curves.event(0)[90], curves.event(1)[90], curves.event(2)[90]}),
              Pointwise(DoubleNear(0.05), std::array{-70.977, -66.166, -60.179}));
}

// The corrections take one number for each variable that their release had, and no more.
TEST_F(Version1, CorrectionsStillWeighTheUnfoldedEvents) {
  // The example's file says that it lacks the events that failed, and this copy does not.
  Batch events{.events = 5000};
  for (const char* name : {"parton", "detector"})
    events.columns[name] = column(example("data/zw_demo_test.h5"), name);
  write_events("zw.h5",
               {{.name = "parton", .shape = {4, 4}}, {.name = "detector", .shape = {4, 4}}},
               events);
  write_file(folder / "xsec.toml",
             formatted(R"toml(analysis = "{0}"
set = ["selection.hard=pt(l1) > 30", "training.steps=200"]
corrections = "{1}"
luminosity.inverse_pb = 1
simulation.files = ["zw.h5"]
data.files = ["zw.h5"]
observables.pT_Z = {{ from = "pt(Z)", bins = [0, 60, 300] }}
uncertainties = {{ replicas = 2, trainings = 0, priors = 0 }}
checks = {{ closure_replicas = 0, stress = false, pseudo_experiments = 0, omnifold_iterations = 0 }}
)toml",
                       example("zw.toml"), stored("corrections_1.safetensors")));
  succeed("xsec xsec.toml -o out --threads 1");
  EXPECT_EQ(bytes("out/corrections.safetensors"), bytes(stored("corrections_1.safetensors")));
  // At the cut about half of the events are missed, and well above it none.
  const auto weights = column("out/events.h5", "weight").values,
             partons = column("out/events.h5", "parton").values;
  std::array<double, 2> sums{}, counts{};
  for (std::size_t i = 0; i < weights.size(); ++i) {
    const double pt = std::hypot(partons[16 * i + 1], partons[16 * i + 2]);
    if (pt > 32 && pt < 60) continue;
    sums[pt > 32 ? 1 : 0] += weights[i];
    counts[pt > 32 ? 1 : 0] += 0.1;
  }
  EXPECT_GT(sums[0] / counts[0], 1.3 * sums[1] / counts[1]);
}

using Version2 = Version1;

// Both models have a sentinel, which the first event holds. The unfolding has a threshold too, and
// sees the lepton's flavour.
TEST_F(Version2, AnUnfoldingAndATaggerGiveTheirResults) {
  const auto first_two = [&](const char* name) {
    const auto values = column("out.h5", name).values;
    return std::array{values[0], values[1]};
  };
  succeed("unfold " + stored("unfold_2.safetensors") + zw + " -n 1 -o out.h5");
  EXPECT_THAT(first_two("x"), Pointwise(DoubleNear(0.02), std::array{36.381, 67.507}));
  EXPECT_THAT(first_two("parton"), Pointwise(DoubleNear(0.02), std::array{63.326, 31.602}));
  succeed("tag " + stored("tag_2.safetensors") + zw + " -o out.h5");
  EXPECT_THAT(first_two("score"), Pointwise(DoubleNear(1e-4), std::array{0.18976, 0.98012}));
}

}  // namespace
}  // namespace unsmear::test
