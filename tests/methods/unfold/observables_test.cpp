#include "unsmear/unfold/observables.hpp"

#include <gmock/gmock.h>

#include "support/toy_process.hpp"

namespace unsmear::test {
namespace {

/// Returns the names of the basic observables beyond the spectra.
std::vector<std::string> beyond_spectra(const Analysis& card, const Dataset& events) {
  const auto coordinates = Coordinates::fit(card, events);
  const Observables spectra(card, coordinates, Observables::Basic::spectra), all(card, coordinates);
  std::vector<std::string> names;
  for (const auto& own : std::span(all.blank()).subspan(spectra.blank().size()))
    names.push_back(own.name);
  return names;
}

TEST(BasicObservables, HaveEachHelicityAngleAndAnyTotalPtThatIsFree) {
  auto events = toy_zw(500, 1);
  EXPECT_THAT(beyond_spectra(toy_zw_card(), events),
              testing::ElementsAre("cos θ(lm in Z)", "cos θ(q1 in W)"));

  // Each Z goes with the W of another event.
  const auto others = toy_zw(500, 2);
  for (std::size_t e = 0; e < events.size(); ++e) {
    std::copy_n(others.truth[e], 8, events.truth[e]);
    std::copy_n(others.reco[e], 8, events.reco[e]);
  }
  EXPECT_THAT(beyond_spectra(toy_zw_card(), events),
              testing::ElementsAre("pt(Z + W)", "cos θ(lm in Z)", "cos θ(q1 in W)"));
}

TEST(BasicObservables, TheHelicityAngleIsThatToTheMotherInTheRestFrame) {
  const auto card = toy_zw_card();
  const auto events = toy_zw(500, 1);
  const auto coordinates = Coordinates::fit(card, events);
  const Observables observables(card, coordinates);
  auto values = observables.blank();
  observables.append(events.truth.values, events.reco.values, events.truth.values, values);
  const auto& cosines = std::ranges::find(values, "cos θ(lm in Z)", &ObservableValues::name)->truth;
  for (std::size_t e = 0; e < 10; ++e) {
    const auto lepton = FourVector::load(events.truth[e]), z = sum_at({0, 4}, events.truth[e]);
    const auto a = lepton.seen_from(z).momentum().unit(),
               b = sum_at({8, 12}, events.truth[e]).seen_from(z).momentum().unit();
    EXPECT_NEAR(cosines[e], a.dot(b), 1e-9);
  }
}

}  // namespace
}  // namespace unsmear::test
