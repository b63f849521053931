#include "unsmear/xsec/variables.hpp"

#include <gmock/gmock.h>

#include "support/toy_process.hpp"

namespace unsmear {
namespace {

/// Returns the cosine of the angle between a and b in the rest frame of p, from invariants alone.
double cosine_in(const FourVector& p, const FourVector& a, const FourVector& b) {
  const auto dot = [](const FourVector& x, const FourVector& y) {
    return x.e * y.e - x.momentum().dot(y.momentum());
  };
  const auto across = [&](const FourVector& x, const FourVector& y) {
    return dot(x, p) * dot(y, p) / p.mass2() - dot(x, y);
  };
  return across(a, b) / std::sqrt(across(a, a) * across(b, b));
}

TEST(Variables, EndInTheAnglesOfTheDecays) {
  const auto card = test::toy_zw_card();
  const auto events = test::toy_zw(500, 1);
  const Variables variables(card, Coordinates::fit(card, events));
  std::vector<std::string> names;
  for (const auto& own : std::span(variables.all()).subspan(variables.first_angle()))
    names.push_back(own.name);
  ASSERT_THAT(names,
              testing::ElementsAre("the spin angle of lm and q1", "the helicity angle of lm in Z",
                                   "the helicity angle of q1 in W", "abs(delta_phi(lm, lp))",
                                   testing::_, testing::_, testing::_));

  const auto table = variables.of_truth(events.truth.values).table;
  for (std::size_t e = 0; e < events.size(); ++e) {
    const auto particle = [&](std::size_t i) {
      return events.truth.schema.slots()[i].particle(events.truth[e]);
    };
    const auto z = particle(0) + particle(1), w = particle(2) + particle(3);
    EXPECT_NEAR(table[variables.first_angle() + 1][e], cosine_in(z, particle(0), w), 1e-6);
    EXPECT_NEAR(table[variables.first_angle() + 2][e], cosine_in(w, particle(2), z), 1e-6);
    // Along the two bosons' common axis, the spin angle is the product of the helicity angles.
    const double a = table[variables.first_angle() + 1][e],
                 b = table[variables.first_angle() + 2][e];
    EXPECT_LE(std::abs(table[variables.first_angle()][e] + a * b),
              std::sqrt((1 - a * a) * (1 - b * b)) + 1e-6);
  }
}

TEST(Variables, LeaveOutWhatOnlyTheReportChecks) {
  const auto card = test::toy_zw_card();
  auto events = test::toy_zw(500, 1);
  // With the Z of another event, the total pT is free.
  const auto others = test::toy_zw(500, 2);
  for (std::size_t e = 0; e < events.size(); ++e) {
    std::copy_n(others.truth[e], 8, events.truth[e]);
    std::copy_n(others.reco[e], 8, events.reco[e]);
  }
  const Variables variables(card, Coordinates::fit(card, events));
  EXPECT_EQ(variables.all()[variables.first_angle() - 1].name, "mass(Z + W)");
}

}  // namespace
}  // namespace unsmear
