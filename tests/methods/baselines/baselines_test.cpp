#include "unsmear/baselines/baselines.hpp"

#include <numeric>

#include "support/jacobian.hpp"

#include "support/scratch.hpp"
#include "support/toy_process.hpp"

namespace unsmear::test {
namespace {

using testing::DoubleNear;
using testing::Pointwise;

/// The toy's events with two named jets.
class Cartesian : public testing::Test {
 protected:
  Cartesian() {
    card.network.coordinates = CoordinateKind::cartesian;
    card.method_tables = R"({"mmd": {"masses": ["W", "Z"]}})";
    card.reco[2] = {"j1", "detector[2]", {"q1"}};
    card.reco.push_back({"j2", "detector[3]", {"q2"}});
    const auto toy = toy_zw(500, 1);
    sample.truth.schema = toy.truth.schema;
    for (const auto& object : card.reco)
      sample.reco.schema.add(object.name, Slot::Kind::particle, 1);
    for (std::size_t e = 0; e < toy.size(); ++e) sample.add(toy.truth[e], toy.reco[e], 1);
  }

  Analysis card = toy_zw_card();
  Dataset sample;
  Point zeros = Point(16);
};

// Π d³p / 2E δ²(Σ pT) is the volume of all components but the last particle's px and py.
TEST_F(Cartesian, CoordinatesInvertAndHaveTheRightJacobian) {
  for (const auto kind : {WhiteningKind::zca, WhiteningKind::pca, WhiteningKind::none}) {
    card.network.whitening = kind;
    const auto c = fit_any_coordinates(card, sample);
    ASSERT_EQ(c.targets.size(), 10);
    std::array<float, 10> point{};
    const double log_det =
        c.encode(sample.truth[0], sample.reco[0], zeros.data(), nullptr, point.data());
    const auto decoded = [&](const Point& at) {
      Point row(16);
      EXPECT_TRUE(c.decode(std::vector<float>(at.begin(), at.end()).data(), sample.reco[0],
                           zeros.data(), row.data()));
      return row;
    };
    const Point at(point.begin(), point.end());
    EXPECT_THAT(decoded(at),
                Pointwise(DoubleNear(1e-3), Point(sample.truth[0], sample.truth[0] + 16)));
    double log_volume = numerical_log_det(
        [&](const Point& own) {
          const auto p = decoded(own);
          return Point{p[1], p[2], p[3], p[5], p[6], p[7], p[9], p[10], p[11], p[15]};
        },
        at, 1e-3);
    for (std::size_t i = 0; i < 4; ++i) log_volume -= std::log(2 * sample.truth[0][4 * i]);
    EXPECT_NEAR(log_det, -log_volume, 2e-3);
  }
}

TEST_F(Cartesian, TheMassMapGivesBackEachParticle) {
  const auto c = fit_any_coordinates(card, sample);
  const auto map = truth_masses(card, c);
  EXPECT_EQ(map.sums, (std::vector<float>{0, 0, 1, 1, 1, 1, 0, 0}));
  auto point = c.cartesian_points({sample.truth[3], 16});
  point.push_back(1);
  for (std::size_t row = 0; row < 16; ++row) {
    const auto p = FourVector::load(sample.truth[3] + row / 4 * 4);
    const std::array expected{p.px, p.py, p.pz, std::log(p.mass() + mass_offset)};
    EXPECT_NEAR(std::inner_product(point.begin(), point.end(), &map.particles[11 * row], 0.0),
                expected.at(row % 4), 1e-3);
  }
}

TEST_F(Cartesian, AStoredInnFoldsWhatItUnfolds) {
  card.network.method = NetworkMethod::inn;
  card.network.split = Split::all_in_one;
  card.network.whitening = WhiteningKind::none;
  const FoldingSet folding(card, sample);
  ASSERT_EQ(folding.coordinates.targets.size(), 14);  // The jets' masses vary.
  const auto c = fit_any_coordinates(card, sample);
  // With no rotation and all parameters 0, each side's first ten coordinates are the other's.
  const auto layout = lay_out_flow(
      {.blocks = 2, .hidden = Indices{4}, .conditioning = Indices{}, .split = Split::all_in_one},
      15, 1);
  const Inn inn{Flow(layout, std::vector<float>(layout.parameters())),
                Direction::to_data,
                folding.coordinates,
                {},
                RecoProfile(folding.coordinates.conditions.size())};
  const auto model = Model::parse(
      Model(ModelParts{{card}, c, inn, {}, RecoProfile(c.conditions.size())}).serialise());
  EXPECT_THROW(std::ignore = model.log_density_rows({sample.truth[0], 16}, {sample.reco[0], 16}),
               InputError);

  Point truth(16), reco(16);
  std::uint8_t flags = 0;
  model.sample_rows({sample.reco[0], 16}, {}, truth, {&flags, 1});
  model.folding().sample_rows(truth, {}, reco, {&flags, 1});
  EXPECT_EQ(flags & flag::unusable, 0);
  // The leptons, which no sorting can exchange.
  EXPECT_THAT(std::span(reco).first(8), Pointwise(DoubleNear(1e-2), std::span(sample.reco[0], 8)));
}

}  // namespace
}  // namespace unsmear::test
