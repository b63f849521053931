#include "unsmear/mapping/coordinates.hpp"

#include "support/jacobian.hpp"
#include "support/scratch.hpp"
#include "support/toy_process.hpp"
#include "unsmear/base/normal.hpp"
#include "unsmear/mapping/phase_space.hpp"

namespace unsmear::test {
namespace {

struct Case {
  std::string name;
  std::function<void(Analysis&)> change;
  std::vector<std::string> placing;  ///< The steps after the masses.
};

void unpair(Analysis& card) {
  for (auto& object : card.reco) object.measures.clear();
}

const std::vector<Case> cases{
    {"AsWritten", [](Analysis&) {}, {"particle", "closing", "recoil", "decay"}},
    {"NothingMeasured", unpair, {"system", "decay", "recoil", "decay"}},
    {"OneLeptonMeasured",
     [](Analysis& card) { card.reco[1].measures.clear(); },
     {"system", "decay", "recoil", "decay"}},
    {"NoResonances",
     [](Analysis& card) {
       card.resonances.clear();
       card.reco[2].measures = {"q1", "q2"};
     },
     {"particle", "particle", "particle", "recoil"}},
    {"OneMother",
     [](Analysis& card) { card.resonances.push_back({"X", {"Z", "W"}}); },
     {"recoil", "decay", "decay", "decay"}},
    {"ThreeBodies",
     [](Analysis& card) {
       unpair(card);
       card.resonances = {{"X", {"lp", "q1", "q2"}}};
       card.reco[0].measures = {"lm"};
     },
     {"particle", "recoil", "decay", "decay"}},
};

class AnyProcess : public testing::TestWithParam<Case> {
 protected:
  AnyProcess() { GetParam().change(card); }
  [[nodiscard]] Point truth(std::size_t e) const { return {sample.truth[e], sample.truth[e] + 16}; }

  Analysis card = toy_zw_card();
  Dataset sample = toy_zw(400, 1);
};

TEST_P(AnyProcess, HasOneCoordinateForEachDegreeOfFreedom) {
  const PhaseSpaceMapping mapping = derive_phase_space(card, sample);
  EXPECT_EQ(mapping.axes().size(), 10);
  std::vector<std::string> placing;
  for (const auto& step : mapping.steps) {
    const std::string type = std::visit([](const auto& map) { return map.type; }, step);
    if (type != "mass" && type != "fixed_mass") placing.push_back(type);
  }
  EXPECT_EQ(placing, GetParam().placing);
  EXPECT_EQ(mapping.sorted, (std::vector<Indices>{{2, 3}}));
}

TEST_P(AnyProcess, DecodingInvertsEncoding) {
  const auto c = Coordinates::fit(card, sample);
  for (std::size_t e = 0; e < 100; ++e) {
    Point origins(10), back(16);
    std::array<float, 10> point{};
    c.origins(sample.reco[e], origins.data());
    c.encode(c.mapping.labellings(truth(e), sample.reco[e])[0].data(), sample.reco[e],
             origins.data(), nullptr, point.data());
    ASSERT_TRUE(c.decode(point.data(), sample.reco[e], origins.data(), back.data()));
    EXPECT_THAT(back, testing::Pointwise(testing::DoubleNear(2e-3), truth(e)));
  }
}

// Π d³p / 2E δ²(Σ pT) is the volume of all components but the last particle's px and py.
TEST_P(AnyProcess, VolumeMatchesANumericalJacobian) {
  const PhaseSpaceMapping mapping = derive_phase_space(card, sample);
  for (std::size_t e = 0; e < 30; ++e) {
    Point coordinates(10);
    const double log_volume = mapping.encode(sample.truth[e], sample.reco[e], coordinates.data());
    double expected = numerical_log_det(
        [&](const Point& at) {
          Point p(16);
          EXPECT_TRUE(mapping.decode(at.data(), sample.reco[e], p.data()));
          return Point{p[1], p[2], p[3], p[5], p[6], p[7], p[9], p[10], p[11], p[15]};
        },
        coordinates, 1e-6);
    for (std::size_t i = 0; i < 4; ++i) expected -= std::log(2 * sample.truth[e][4 * i]);
    EXPECT_NEAR(log_volume, expected, 1e-4);
  }
}

TEST_P(AnyProcess, AnyPointIsAPhysicalEventOrIsRefused) {
  card.truth[0].pt_min = 20;
  const auto c = Coordinates::fit(card, sample);
  Random random(2);
  int accepted = 0;
  for (std::size_t e = 0; e < 300; ++e) {
    Point origins(10), row(16);
    std::array<float, 10> point{};
    for (float& z : point) z = static_cast<float>(1.5 * random.normal());
    c.origins(sample.reco[e], origins.data());
    if (!c.decode(point.data(), sample.reco[e], origins.data(), row.data())) continue;
    ++accepted;
    const auto total = sum_at({0, 4, 8, 12}, row.data());
    EXPECT_LT(total.pt(), 1e-9 * total.e);
    EXPECT_NEAR(sum_at({8}, row.data()).mass2(), 0.33 * 0.33, 1e-4 + 1e-12 * total.e * total.e);
    EXPECT_GE(sum_at({8}, row.data()).pt(), sum_at({12}, row.data()).pt());
    EXPECT_GE(sum_at({0}, row.data()).pt(), 20);
  }
  EXPECT_GT(accepted, 100);
}

INSTANTIATE_TEST_SUITE_P(PhaseSpaceMapping, AnyProcess, testing::ValuesIn(cases),
                         [](const auto& info) { return info.param.name; });

TEST(PhaseSpaceMapping, RefusesFarMoreEnergyThanAnyTrainingEventHad) {
  const auto sample = toy_zw(400, 1);
  const PhaseSpaceMapping mapping = derive_phase_space(toy_zw_card(), sample);
  std::vector<double> coordinates(10), row(16);
  mapping.encode(sample.truth[0], sample.reco[0], coordinates.data());
  EXPECT_TRUE(mapping.decode(coordinates.data(), sample.reco[0], row.data()));
  coordinates[7] = 8;  // The W's rapidity.
  EXPECT_FALSE(mapping.decode(coordinates.data(), sample.reco[0], row.data()));
}

TEST(PhaseSpaceMapping, KeepsWhatTheSampleDoesNotFix) {
  // The reco level as the truth: its pT is not conserved and its jets' masses vary.
  auto sample = toy_zw(400, 1);
  for (std::size_t e = 0; e < sample.size(); ++e) {
    std::copy_n(sample.reco[e], 16, &sample.truth.values[16 * e]);
  }
  const PhaseSpaceMapping mapping = derive_phase_space(toy_zw_card(), sample);
  ASSERT_EQ(mapping.axes().size(), 14);

  Point coordinates(14);
  const double log_volume = mapping.encode(sample.truth[0], sample.reco[0], coordinates.data());
  // A particle of varying mass has the volume dm² d³p / 2E = d⁴p.
  const double expected = numerical_log_det(
      [&](const Point& at) {
        Point p(16);
        mapping.decode(at.data(), sample.reco[0], p.data());
        p.erase(p.begin() + 4);
        p.erase(p.begin());
        return p;
      },
      coordinates, 1e-6);
  EXPECT_NEAR(log_volume, expected - std::log(4 * sample.truth[0][0] * sample.truth[0][4]), 1e-4);
}

TEST(PhaseSpaceMapping, RemovesTheMassOfANarrowResonanceAndOfMixedFlavours) {
  auto sample = toy_zw(1000, 1);
  Random random(3);
  for (std::size_t e = 0; e < sample.size(); ++e) {
    const auto w = FourVector::on_shell(sum_at({8, 12}, sample.truth[e]).momentum(), 80);
    const auto [a, b] = toy_decay(w, e % 4 == 0 ? 1.5 : 0.33, e % 4 == 0 ? 0.5 : 0.33, random);
    a.store(&sample.truth.values[16 * e + 8]);
    b.store(&sample.truth.values[16 * e + 12]);
  }
  for (double& value : sample.truth.values) value = static_cast<float>(value);
  const PhaseSpaceMapping mapping = derive_phase_space(toy_zw_card(), sample);
  EXPECT_EQ(mapping.axes().size(), 9);
  EXPECT_TRUE(mapping.sorted.empty());
}

TEST(PhaseSpaceMapping, KeepsLightMassesThatVary) {
  // A boosted visible tau, and a pair that is a J/ψ or a ψ(2S).
  auto sample = toy_zw(1000, 1);
  Random random(3);
  for (std::size_t e = 0; e < sample.size(); ++e) {
    const auto psi = FourVector::from_pt_eta_phi_m(10 + 10 * random.uniform(), random.normal(),
                                                   random.normal(), e % 3 == 0 ? 3.686 : 3.097);
    const auto [a, b] = toy_decay(psi, 0.106, 0.106, random);
    a.store(&sample.truth.values[16 * e]);
    b.store(&sample.truth.values[16 * e + 4]);
    FourVector::from_pt_eta_phi_m(100 + 200 * random.uniform(), random.normal(), 1,
                                  0.14 + 1.4 * random.uniform())
        .store(&sample.truth.values[16 * e + 8]);
  }
  Indices free;
  for (const auto& step : derive_phase_space(toy_zw_card(), sample).all<maps::Mass>()) {
    free.push_back(step.node);
  }
  EXPECT_EQ(free, (Indices{2, 4, 5}));
}

TEST(Coordinates, AMeasuredCountStaysWhole) {
  Dataset sample;
  sample.truth.schema.add("n", Slot::Kind::number, 1);
  sample.reco.schema.add("seen", Slot::Kind::number, 1);
  Random random(1);
  for (int e = 0; e < 2000; ++e) {
    const auto n = static_cast<double>(random.below(20));
    sample.add(&n, std::array{n + 0.3 * random.normal()}.data(), 1);
  }
  const auto c =
      Coordinates::fit({.truth = {{"n", "n"}}, .reco = {{"seen", "seen", {"n"}}}}, sample);
  double origin = 0, n = 0;
  c.origins(sample.reco[0], &origin);
  ASSERT_TRUE(c.decode(std::array{0.37F}.data(), sample.reco[0], &origin, &n));
  EXPECT_EQ(n, std::round(n));
}

TEST(Coordinates, ConditionsDoNotDependOnTheFilesPrecision) {
  const auto sample = toy_zw(2000, 1);
  const auto c = Coordinates::fit(toy_zw_card(), sample);
  std::vector<float> exact(c.conditions.size()), rounded = exact;
  for (std::size_t e = 0; e < sample.size(); ++e) {
    const std::vector<float> narrow(sample.reco[e], sample.reco[e] + 17);
    c.condition(sample.reco[e], exact.data());
    c.condition(Point(narrow.begin(), narrow.end()).data(), rounded.data());
    for (std::size_t i = 0; i < exact.size(); ++i) {
      if (c.conditions[i].feature.name != "mass(l1)") continue;
      ASSERT_EQ(rounded[i], exact[i]);
    }
  }
}

TEST(Coordinates, FlagEventsByWhatIsWrongWithThem) {
  const auto sample = toy_zw(2000, 1);
  const auto c = Coordinates::fit(toy_zw_card(), sample);
  std::vector<float> conditions(c.conditions.size());
  const auto flags = [&](const std::function<void(Point&)>& change) {
    Point row(sample.reco[0], sample.reco[0] + 17);
    change(row);
    return c.condition(row.data(), conditions.data());
  };
  EXPECT_EQ(flags([](Point&) {}), 0);
  EXPECT_EQ(flags([](Point& row) { row[9] = NAN; }), flag::invalid);
  EXPECT_EQ(flags([](Point& row) { row[0] = INFINITY; }), flag::invalid);
  EXPECT_EQ(flags([](Point& row) { std::fill_n(row.begin(), 4, 0); }), flag::unselected);
  EXPECT_EQ(flags([](Point& row) { row[16] = 3; }), flag::outside);
  EXPECT_EQ(flags([](Point& row) { std::for_each_n(row.begin(), 4, [](double& v) { v *= 50; }); }),
            flag::outside);
  // Two identical leptons have a pair mass of nearly 0.
  EXPECT_EQ(flags([](Point& row) { std::copy_n(row.begin(), 4, row.begin() + 4); }), flag::outside);
  EXPECT_TRUE(std::ranges::all_of(conditions, [](float value) { return std::isfinite(value); }));
}

QuantileMap fit_map(const Point& values, Point weights = {}) {
  weights.resize(values.size(), 1);
  return QuantileMap::fit(values, weights, QuantileMap::PointMasses::spread);
}

TEST(QuantileMap, MakesAWeightedSampleNormalAndInverts) {
  // Uniform values with the weight exp(−x) stand for an exponential distribution.
  Random random(1);
  Point values(50000), weights;
  for (double& value : values) weights.push_back(std::exp(-(value = 12 * random.uniform())));
  const auto map = fit_map(values, weights);
  ASSERT_TRUE(map.is_well_formed());
  for (const double x : {0.1, 0.7, 2.0, 5.0}) {
    EXPECT_NEAR(map.to_normal(x), normal_quantile(1 - std::exp(-x)), 0.05);
  }
  for (const double z : {-7.0, -2.0, 0.1, 3.0, 7.0}) {
    double log_det = 0;
    EXPECT_NEAR(map.to_normal(map.from_normal(z), 0.5, &log_det), z, 1e-7);
    EXPECT_NEAR(log_det, -std::log((map.from_normal(z + 1e-5) - map.from_normal(z - 1e-5)) / 2e-5),
                1e-4);
  }
}

TEST(QuantileMap, GivesPointMassesBackExactly) {
  Random random(1);
  Point zero_inflated(20000), counts(20000);
  for (double& value : zero_inflated) value = random.uniform() < 0.3 ? 0 : random.normal();
  for (double& value : counts) value = std::floor(-std::log(random.uniform()));
  const auto first = fit_map(zero_inflated), second = fit_map(counts),
             constant = fit_map(Point(200, 2.5));
  double zeros = 0;
  for (int i = 0; i < 10000; ++i) {
    const double z = random.normal();
    zeros += first.from_normal(z) == 0 ? 1e-4 : 0;
    ASSERT_EQ(second.from_normal(2 * z), std::round(second.from_normal(2 * z)));
    ASSERT_EQ(constant.from_normal(2 * z), 2.5);
    ASSERT_EQ(first.from_normal(first.to_normal(0, random.uniform())), 0);
  }
  EXPECT_NEAR(zeros, 0.3, 0.02);
}

}  // namespace
}  // namespace unsmear::test
