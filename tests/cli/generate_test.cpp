#include <cmath>
#include <numbers>

#include "program.hpp"
#include "unsmear/base/four_vector.hpp"
#include "unsmear/base/json.hpp"
#include "unsmear/base/random.hpp"

namespace unsmear::test {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

/// A quark whose jet has a 20% resolution in pT. The file holds only jets above 25 GeV and within
/// |η| < 2, and the card cuts on their azimuth.
class Jets : public Program {
 protected:
  Jets() {
    write_file(folder / "card.toml", R"toml(
task = "fold"
truth.quark = "quark[0]"
reco.jet = { from = "jet[0]", measures = "quark" }
selection.sector = "abs(phi(jet)) < pi - 1"
)toml");
    write("train.h5", 10000, 1);
    write("test.h5", 4000, 2);
  }

  void write(const std::string& name, std::size_t events, std::uint64_t seed) const {
    Random random(seed);
    std::vector<double> quarks, jets;
    while (quarks.size() < 4 * events) {
      const double pt = 40 * std::exp(0.5 * random.normal()), eta = 1.2 * random.normal(),
                   phi = 6.283 * random.uniform();
      const double measured = pt * std::exp(0.2 * random.normal()),
                   seen = eta + 0.1 * random.normal();
      const auto q = FourVector::from_pt_eta_phi_m(pt, eta, phi, 0);
      const auto j = FourVector::from_pt_eta_phi_m(measured, seen, phi + 0.1 * random.normal(), 0);
      if (j.pt() < 25 || std::abs(j.eta()) > 2) continue;
      quarks.insert(quarks.end(), {q.e, q.px, q.py, q.pz});
      jets.insert(jets.end(), {j.e, j.px, j.py, j.pz});
    }
    write_events(
        name, {{.name = "quark", .shape = {1, 4}}, {.name = "jet", .shape = {1, 4}}},
        {events, {{"quark", Column::lists(quarks, 1, 4)}, {"jet", Column::lists(jets, 1, 4)}}});
  }
};

TEST_F(Jets, FoldHasTheResolutionAndRespectsEveryCut) {
  succeed("train card.toml --data train.h5 -o model");
  succeed("convert test.h5 --column quark -o truth.h5");
  succeed("fold model truth.h5 -n 5 -o out.h5");
  const auto quarks = column("truth.h5", "quark").values, jets = column("out.h5", "jet").values;
  ASSERT_EQ(jets.size(), 5 * quarks.size());
  double squares = 0, count = 0;
  for (std::size_t i = 0; i < jets.size() / 4; ++i) {
    const auto quark = FourVector::load(&quarks[4 * (i / 5)]), jet = FourVector::load(&jets[4 * i]);
    if (!jet.is_finite()) continue;  // A quark deep in the excluded sector may have no jet.
    ASSERT_TRUE(jet.pt() >= 25 && std::abs(jet.eta()) <= 2 &&
                std::abs(jet.phi()) < std::numbers::pi - 1);
    if (quark.pt() < 50 || std::abs(quark.phi()) > 2) continue;
    squares += std::pow(std::log(jet.pt() / quark.pt()), 2);
    ++count;
  }
  EXPECT_GT(count, 3000);
  EXPECT_NEAR(std::sqrt(squares / count), 0.2, 0.015);
  EXPECT_THAT(succeed("report model test.h5 -n 10 -o report.html").out, StartsWith("Passed"));
  expect_refused("unfold model test.h5 -o other.h5", "trained for `unsmear fold`");

  // Its card trains it again, limits and all.
  write_file(folder / "again.toml", succeed("inspect model").out);
  EXPECT_THAT(bytes("again.toml"), HasSubstr("pt_min = 25.0"));
  succeed("train again.toml -o again --set training.steps=1");
  expect_refused("train card.toml --data train.h5 -o other --set reco.jet=jet",
                 "reco.jet is a list");
}

class Normals : public Program {
 protected:
  /// Two numbers: x is normal, and y normal about x with the width 1/2.
  void write(const std::string& name, std::size_t events, std::uint64_t seed,
             double shift = 0) const {
    Random random(seed);
    Batch batch{.events = events};
    for (std::size_t e = 0; e < events; ++e) {
      const double x = random.normal() + (e % 2 == 0 ? shift : 0);
      batch.columns["x"].values.push_back(x);
      batch.columns["y"].values.push_back(x + random.normal() / 2);
    }
    write_events(name, {{"x"}, {"y"}}, batch);
  }
};

TEST_F(Normals, GenerateHasTheDensityAndItsReportSeesALostMode) {
  write_file(folder / "card.toml", "task = 'generate'\ntruth = { x = 'x', y = 'y' }\n");
  write("train.h5", 10000, 1);
  succeed("train card.toml --data train.h5 -o model");
  succeed("generate model -n 40000 -o out.h5");
  const auto x = column("out.h5", "x").values, y = column("out.h5", "y").values,
             log_density = column("out.h5", "log_density").values;
  ASSERT_EQ(x.size(), 40000);
  double variance = 0, distance = 0;
  for (std::size_t e = 0; e < x.size(); ++e) {
    const double residual = y[e] - x[e];
    variance += residual * residual / 40000;
    distance += std::abs(log_density[e] + x[e] * x[e] / 2 + 2 * residual * residual +
                         std::log(std::numbers::pi)) /
                40000;
  }
  EXPECT_NEAR(variance, 0.25, 0.015);
  EXPECT_LT(distance, 0.1);
  succeed("generate model -n 100 -o few.csv --threads 1");
  EXPECT_EQ(column("few.csv", "y").values[99], y[99]);

  write("test.h5", 2000, 2);
  EXPECT_THAT(succeed("report model test.h5 -n 10 -o report.html --json report.json").out,
              StartsWith("Passed"));
  EXPECT_NEAR(parse_json(bytes("report.json"))["neighbours"]["copies"]["value"], 0.01, 0.01);
  write("two_modes.h5", 2000, 3, 10);
  succeed("report model two_modes.h5 -n 10 -o report.html");
  EXPECT_THAT(bytes("report.html"), HasSubstr("that is mode collapse"));
  expect_refused("train card.toml --data train.h5 -o other --set reco.z=x", "no [reco]");
}

}  // namespace
}  // namespace unsmear::test
