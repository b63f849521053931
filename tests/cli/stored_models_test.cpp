// Small models of each format version, which every later release must open. They are never made
// anew.

#include "program.hpp"

namespace unsmear::test {
namespace {

using testing::DoubleNear;
using testing::Pointwise;

std::string stored(const std::string& name) { return UNSMEAR_SOURCE "/tests/models/" + name; }

TEST_F(Program, AnUnfoldingOfVersion1GivesItsSamples) {
  succeed("unfold " + stored("unfold_1.safetensors") + " " + example("data/zw_demo_test.h5") +
          " -n 1 -o out.h5");
  const auto partons = column("out.h5", "parton").values;
  EXPECT_THAT((std::array{partons[0], partons[4], partons[8], partons[12]}),
              Pointwise(DoubleNear(0.01), std::array{67.2486, 29.4530, 229.5538, 24.4233}));
}

TEST_F(Program, TheBaselinesOfVersion1GiveTheirSamples) {
  const auto expect_energies = [&](const std::string& command, const char* name,
                                   std::array<double, 4> energies) {
    succeed(command + " -n 1 -o out.h5");
    const auto values = column("out.h5", name).values;
    EXPECT_THAT((std::array{values[0], values[4], values[8], values[12]}),
                Pointwise(DoubleNear(0.02), energies))
        << command;
  };
  const auto events = " " + example("data/zw_demo_test.h5");
  expect_energies("unfold " + stored("inn_1.safetensors") + events, "parton",
                  {285.273, 151.012, 53.463, 94.313});
  expect_energies("fold " + stored("inn_1.safetensors") + events, "detector",
                  {110.731, 109.646, 94.439, 213.058});
  expect_energies("generate " + stored("vae_1.safetensors"), "parton",
                  {75.334, 30.475, 62.014, 30.989});
  expect_energies("unfold " + stored("gan_1.safetensors") + events, "parton",
                  {19.849, 6.699, 28.527, 12.133});
}

TEST_F(Program, AMeasurementOfVersion1GivesItsLikelihoods) {
  succeed("measure " + stored("measure_1.safetensors") + " " + stored("thj_events.h5") +
          " -o out.h5 --set fit.most_points=256 --set fit.precision=0.1 --set fit.luminosity=1");
  const auto curves = column("out.h5", "log_likelihood");
  EXPECT_THAT((std::array{curves.event(0)[90], curves.event(1)[90], curves.event(2)[90]}),
              Pointwise(DoubleNear(0.05), std::array{-70.977, -66.166, -60.179}));
}

}  // namespace
}  // namespace unsmear::test
