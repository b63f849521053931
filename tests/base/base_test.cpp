#include <vector>

#include "support/scratch.hpp"
#include "unsmear/base/input_file.hpp"
#include "unsmear/base/normal.hpp"
#include "unsmear/base/output_file.hpp"
#include "unsmear/base/quantile.hpp"
#include "unsmear/base/random.hpp"
#include "unsmear/base/text.hpp"

namespace unsmear::test {
namespace {

TEST(Normal, QuantileInvertsTheDistribution) {
  EXPECT_NEAR(normal_quantile(0.975), 1.959963984540054, 1e-12);
  for (const double z : {-8.0, -3.0, -0.2, 0.0, 1.0, 4.0}) {
    EXPECT_NEAR(normal_quantile(normal_cdf(z)), z, 1e-9);
  }
}

TEST(Quantile, InterpolatesAsNumpysNormalUnbiased) {
  const std::vector sorted{1.0, 2.0, 4.0, 8.0};
  EXPECT_EQ(interpolated_quantile(sorted, 0.5), 3);
  EXPECT_EQ(interpolated_quantile(sorted, 0.75), 6.25);
  EXPECT_EQ(interpolated_quantile(sorted, 0), 1);
  EXPECT_EQ(interpolated_quantile(sorted, 1), 8);
  EXPECT_EQ(interpolated_quantile(std::span(sorted).first(3), 0.5), 2);
}

TEST(Random, NeighbouringKeysGiveIndependentNormals) {
  constexpr int n = 100000;
  double mean = 0, square = 0, neighbour = 0, mirrored = 0;
  for (int i = 0; i < n; ++i) {
    const double z = Random(1).keyed(i).keyed(0).normal();
    mean += z / n;
    square += z * z / n;
    neighbour += z * Random(1).keyed(i + 1).keyed(0).normal() / n;
    mirrored += z * Random(1).keyed(0).keyed(i).normal() / n;
  }
  EXPECT_NEAR(mean, 0, 0.015);
  EXPECT_NEAR(square, 1, 0.02);
  EXPECT_NEAR(neighbour, 0, 0.015);
  EXPECT_NEAR(mirrored, 0, 0.015);
}

TEST(Suggest, NamesTheNearestOrListsAll) {
  const std::vector<std::string> known{"truth", "reco", "resonances"};
  EXPECT_EQ(suggest("turth", known), "did you mean 'truth'?");
  EXPECT_EQ(suggest("RECO", known), "did you mean 'reco'?");
  EXPECT_EQ(suggest("zzz", known), "choose from truth, reco, resonances");
}

TEST(OutputFile, KeepsTheEarlierFileUntilTheCommit) {
  const Scratch folder;
  write_file(folder / "a", "old");
  {
    const OutputFile abandoned(folder / "a");
    abandoned.write("new");
  }
  EXPECT_EQ(read_file(folder / "a", "file", 9), "old");
  EXPECT_EQ(folder.files(), 1);
  write_file(folder / "a", "new");
  EXPECT_EQ(read_file(folder / "a", "file", 9), "new");
}

TEST(OutputFile, RefusesAnInputUnderAnotherName) {
  const Scratch folder;
  write_file(folder / "in", "events");
  std::filesystem::create_symlink(folder / "in", folder / "link");
  const std::vector<std::filesystem::path> inputs{folder / "in"};
  EXPECT_THAT([&] { refuse_to_replace(folder / "link", inputs); }, refuses("would replace"));
  EXPECT_THAT([&] { write_file(folder / "no/out", ""); }, refuses("folder does not exist"));
  EXPECT_THAT([&] { write_file(folder.path(), ""); }, refuses("is a folder"));
}

}  // namespace
}  // namespace unsmear::test
