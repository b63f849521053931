// Posteriors from unclean files, with default settings. x is normal and y = x + 0.5 e, so that the
// posterior has the mean 0.8 y and the standard deviation √0.2.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "program.hpp"
#include "unsmear/base/random.hpp"

namespace unsmear::test {
namespace {

using testing::HasSubstr;

class UncleanData : public Program {
 protected:
  /// `change` gets each row's number, and may alter x and y. Returns what `train` says.
  template <class Change>
  std::string train_on_pairs(int rows, const Change& change, int copies = 1) {
    std::string table = "x,y\n";
    for (int row = 0; row < rows; ++row) {
      double x = Random(1).keyed(row / copies).normal();
      double y = x + 0.5 * Random(2).keyed(row).normal();
      change(row, x, y);
      table += formatted("{:e},{:e}\n", x, y);
    }
    write_file(folder / "train.csv", table);
    write_file(folder / "card.toml",
               "[truth]\nx = \"x\"\n[reco]\ny = { from = \"y\", measures = \"x\" }\n");
    return succeed("train card.toml --data train.csv -o model.safetensors --threads 1").err;
  }

  /// The samples for one event.
  std::vector<double> posterior(double y) {
    write_file(folder / "data.csv", formatted("y\n{:e}\n", y));
    succeed("unfold model.safetensors data.csv -n 4000 -o out.h5");
    return column("out.h5", "x").values;
  }

  void expect_posterior(double y, double mean, double width) {
    const auto x = posterior(y);
    const double found = std::reduce(x.begin(), x.end()) / 4000;
    const double square = std::inner_product(x.begin(), x.end(), x.begin(), 0.0) / 4000;
    EXPECT_NEAR(found, mean, 0.3 * width) << y;
    EXPECT_NEAR(std::sqrt(square - found * found), width, 0.15 * width) << y;
  }
};

TEST_F(UncleanData, ASentinelAndCorruptValuesLeaveThePosteriorRight) {
  const auto said = train_on_pairs(8000, [](int row, double& x, double& y) {
    if (row % 4 == 0) y = -999;
    if (row == 17) x = -999;
    if (row == 18) x = 1e30;
  });
  EXPECT_THAT(said, testing::AllOf(HasSubstr("y = -999"), HasSubstr("set aside 2 events"),
                                   HasSubstr("truth.x")));
  expect_posterior(-2.2, -1.76, std::sqrt(0.2));
  expect_posterior(-999, 0, 1);
  EXPECT_EQ(column("out.h5", "flags").values[0], 0);
}

TEST_F(UncleanData, ACommonPlaceholderInTheTruthIsNamed) {
  const auto said = train_on_pairs(2000, [](int row, double& x, double&) {
    if (row % 50 == 0) x = -999;
  });
  EXPECT_THAT(said, HasSubstr("samples will take them too: x = -999"));
}

TEST_F(UncleanData, RepeatedTruthsGiveAContinuousPosterior) {
  EXPECT_THAT(train_on_pairs(
                  8000, [](int, double&, double&) {}, 20),
              HasSubstr("repeat 400 different truth events"));
  expect_posterior(0.5, 0.4, std::sqrt(0.2));
  auto x = posterior(0.5);
  std::ranges::sort(x);
  EXPECT_LT(std::ranges::unique(x).size(), 40);
}

TEST_F(UncleanData, ANumberKeepsItsSignEvenFarOutside) {
  const auto said = train_on_pairs(4000, [](int, double& x, double& y) {
    y += std::abs(x) - x;
    x = std::abs(x);
  });
  EXPECT_THAT(said, HasSubstr("x >= "));
  for (const double y : {-0.5, -30.0}) {
    EXPECT_THAT(posterior(y), testing::Each(testing::Ge(0)));
    EXPECT_EQ(column("out.h5", "flags").values[0], y < -1 ? 4 : 0);
  }
}

}  // namespace
}  // namespace unsmear::test
