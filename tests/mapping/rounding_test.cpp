#include "support/rounded.hpp"
#include "support/scratch.hpp"
#include "support/toy_process.hpp"
#include "unsmear/mapping/coordinates.hpp"
#include "unsmear/mapping/phase_space.hpp"

namespace unsmear::test {
namespace {

Indices step_kinds_of(const PhaseSpaceMapping& mapping) {
  Indices kinds;
  kinds.reserve(mapping.steps.size());
  for (const auto& step : mapping.steps) kinds.push_back(step.index());
  return kinds;
}

class RoundedFile : public testing::TestWithParam<Storage> {
 protected:
  Dataset exact = toy_zw(2000, 5);
};

TEST_P(RoundedFile, GivesTheExactFilesConstraints) {
  const auto clean = derive_phase_space(toy_zw_card(), exact);
  const auto c = Coordinates::fit(toy_zw_card(), GetParam().stored(exact));
  ASSERT_EQ(step_kinds_of(c.mapping), step_kinds_of(clean));
  EXPECT_EQ(c.mapping.sorted, clean.sorted);
  for (std::size_t i = 0; i < 4; ++i)
    EXPECT_NEAR(c.mapping.typical_mass(i), clean.typical_mass(i), 0.34);
  for (const auto& target : c.targets)
    EXPECT_TRUE(target.residual || !target.map.has_point_masses());
}

TEST_P(RoundedFile, InventsNoConstraint) {
  // A kick of 2 GeV to the Z, and a quark whose mass varies as a jet's does.
  Random random(1);
  for (std::size_t e = 0; e < exact.size(); ++e) {
    double* row = &exact.truth.values[16 * e];
    const ThreeVector kick{2 * random.normal(), 2 * random.normal(), 0};
    FourVector::on_shell(FourVector::load(row).momentum() + kick, 0.106).store(row);
    FourVector::on_shell(FourVector::load(row + 12).momentum(), 8 * random.uniform())
        .store(row + 12);
  }
  EXPECT_EQ(derive_phase_space(toy_zw_card(), GetParam().stored(exact)).axes().size(), 13);
}

TEST_P(RoundedFile, HasNoLeptonsThatAModelOfExactEventsFlags) {
  const auto c = Coordinates::fit(toy_zw_card(), exact);
  const auto rounded = GetParam().stored(exact);
  std::vector<float> conditions(c.conditions.size());
  int flagged = 0;
  for (std::size_t e = 0; e < exact.size(); ++e) {
    std::copy_n(rounded.reco[e], 8, &exact.reco.values[17 * e]);
    flagged += c.condition(exact.reco[e], conditions.data()) != 0 ? 1 : 0;
  }
  EXPECT_LE(flagged, 10);
}

INSTANTIATE_TEST_SUITE_P(Rounding, RoundedFile, testing::ValuesIn(rounding_storages()),
                         [](const auto& info) { return info.param.name; });

TEST(Rounding, HidesALeptonsFlavourButDoesNotChangeIt) {
  auto sample = toy_zw(2000, 5);
  for (std::size_t e = 0; e < sample.size(); e += 2) {
    double* electron = &sample.reco.values[17 * e];
    FourVector::on_shell(FourVector::load(electron).momentum(), 0.000511).store(electron);
  }
  const auto c = Coordinates::fit(toy_zw_card(), sample);
  const auto named = [&](const char* name) {
    return std::ranges::find(c.conditions, name, [](const auto& own) { return own.feature.name; });
  };
  EXPECT_EQ(named("mass(l2)"), c.conditions.end()) << "It is always a muon.";
  ASSERT_NE(named("mass(l1)"), c.conditions.end());
  const auto rounded = Storage{"", Storage::Numbers::epxpypz, to_decimals(2)}.stored(sample);
  int told = 0;
  for (std::size_t e = 0; e < sample.size(); ++e) {
    const auto& flavour = named("mass(l1)")->feature;
    if (sample.reco[e][0] < 100) {
      EXPECT_EQ(flavour.value(sample.reco[e]), e % 2 == 0 ? -1 : 1);
    }
    told += flavour.value(rounded.reco[e]) != 0 ? 1 : 0;
  }
  EXPECT_LT(told, 40);
}

/// The first quark takes each of these masses in turn. A fold must see its class, and take only a
/// class that it was not trained on to be outside its range.
void expect_mass_classes(const std::vector<double>& masses, const std::vector<int>& classes,
                         bool is_rounded) {
  auto zw = toy_zw(2000, 5);
  for (std::size_t e = 0; e < zw.size(); ++e) {
    double* quark = &zw.truth.values[16 * e + 8];
    FourVector::on_shell(FourVector::load(quark).momentum(), masses[e % masses.size()])
        .store(quark);
  }
  Analysis card = toy_zw_card();
  card.resonances.clear();
  card.reco = card.truth;
  const Dataset exact{zw.truth, zw.truth, zw.weights};
  const Storage rounding{"", Storage::Numbers::epxpypz, to_decimals(2)};
  auto c = Coordinates::fit(card, is_rounded ? rounding.stored(exact) : exact);
  auto& conditions = c.conditions;
  std::erase_if(conditions,
                [](const auto& own) { return own.feature.kind != Feature::Kind::mass_class; });
  ASSERT_EQ(conditions.size(), 1) << "The other three particles have one flavour; " << masses[1]
                                  << ' ' << is_rounded;
  EXPECT_EQ(conditions[0].feature.name, "mass(q1)");
  float seen = 0;
  for (std::size_t e = 0; e < exact.size(); ++e) {
    ASSERT_EQ(c.condition(exact.reco[e], &seen), 0) << masses[e % masses.size()];
    ASSERT_EQ(seen, classes[e % classes.size()]);
  }
  double* quark = &zw.truth.values[8];
  FourVector::on_shell(FourVector::load(quark).momentum(), 4.8).store(quark);
  EXPECT_EQ(c.condition(zw.truth[0], &seen), classes.back() == 4 ? 0 : flag::outside);
}

TEST(Rounding, AFoldIsGivenEachParticlesFlavour) {
  expect_mass_classes({0.33, 1.5, 4.8}, {0, 3, 4}, false);
  expect_mass_classes({0.33, 1.5, 4.8}, {0, 3, 4}, true);
  expect_mass_classes({0.33, 4.8}, {0, 4}, true);
  expect_mass_classes({0.1396, 0.4937, 0.9383}, {0, 1, 2}, false);
}

TEST(Rounding, NoKindOfConditionFlagsItsOwnTrainingEvents) {
  // The leptons have two flavours, and the second jet has the masses of quarks.
  auto sample = toy_zw(2000, 5);
  for (std::size_t e = 0; e < sample.size(); ++e) {
    for (const auto& [offset, mass] :
         {std::pair{0, e % 2 == 0 ? 0.000511 : 0.10566}, {12, std::array{0.33, 1.5, 4.8}[e % 3]}}) {
      double* particle = &sample.reco.values[17 * e + offset];
      FourVector::on_shell(FourVector::load(particle).momentum(), mass).store(particle);
    }
  }
  for (const auto& c :
       {Coordinates::fit(toy_zw_card(), sample), Coordinates::cartesian(toy_zw_card(), sample)}) {
    std::vector<float> conditions(c.conditions.size());
    for (std::size_t e = 0; e < sample.size(); ++e) {
      ASSERT_EQ(c.condition(sample.reco[e], conditions.data()), 0) << e;
    }
  }
}

TEST(Rounding, AFoldIsNotGivenATotalPtOfZero) {
  const auto zw = toy_zw(2000, 5);
  const Dataset sample{zw.truth, zw.truth, zw.weights};
  Analysis card = toy_zw_card();
  card.resonances.clear();
  card.reco = card.truth;
  for (auto& object : card.reco) object.measures = {object.name};
  const auto c = Coordinates::fit(card, sample);
  std::vector<std::string> names;
  names.reserve(c.conditions.size());
  for (const auto& condition : c.conditions) names.push_back(condition.feature.name);
  EXPECT_THAT(names, testing::Contains("mass(lm + lp + q1 + q2)"));
  EXPECT_THAT(names,
              testing::Not(testing::Contains(testing::AnyOf(
                  "pt(lm + lp + q1 + q2)", "delta_phi(lm + lp + q1 + q2, lm)", "mass(q1)"))));
}

}  // namespace
}  // namespace unsmear::test
