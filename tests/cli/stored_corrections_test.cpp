// A stored file of corrections, which every later release must open. It is never made anew.
// tests/python/test_stored_models.py has the models.

#include <cmath>

#include "program.hpp"

namespace unsmear::test {
namespace {

std::string stored(const std::string& name) { return UNSMEAR_SOURCE "/tests/models/" + name; }

using Version1 = Program;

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

}  // namespace
}  // namespace unsmear::test
