// Every plan must be a chart of the whole phase space: invertible, and with the volume that it
// states.

#include <gmock/gmock.h>

#include <set>

#include "support/jacobian.hpp"
#include "support/toy_chains.hpp"

namespace unsmear::test {
namespace {

using Radiation = ToyDecays::Radiation;

struct Case {
  std::string name;
  ToyDecays toy;
  std::set<std::string> steps;  ///< Kinds of steps that must come up.
};

class EveryPlan : public testing::TestWithParam<Case> {};

TEST_P(EveryPlan, RebuildsItsEventWithTheVolumeOfItsJacobian) {
  const ToyChains toy(GetParam().toy);
  const auto& chains = toy.chains;
  const BuildPlans plans(chains);
  const bool is_balanced = chains.balance == DecayChains::Balance::exact;
  std::set<std::string> kinds;
  constexpr std::size_t events = 40;
  for (std::size_t e = 0; e < events; ++e) {
    const auto reco = toy.reco(e);
    const auto truth = match_truth(chains, reco, toy.events.truth[e]).event;
    const auto& plan = plans.of(truth.objects);
    const PartialEvent start(chains, reco, truth.objects, nullptr);
    auto source = event_to_encode(chains, truth, nullptr, start);
    const auto size_of = [&](const BuildStep& step) {
      return step.kind == BuildStep::no_kind ? 0 : plans.kinds()[step.kind].axes.size();
    };
    Point coordinates;
    double log_volume = 0;
    for (const auto& step : plan) {
      coordinates.resize(coordinates.size() + size_of(step));
      log_volume +=
          encode_step(step, source, coordinates.data() + coordinates.size() - size_of(step));
      if (size_of(step) > 0) kinds.insert(plans.kinds()[step.kind].name);
    }

    const auto momenta = [&](const Point& at) {
      PartialEvent partial = start;
      const double* next = at.data();
      for (const auto& step : plan)
        partial.advance(step, std::exchange(next, next + size_of(step)));
      Point all;
      for (const auto& p : std::span(partial.event.p).first(chains.offsets.size()))
        all.insert(all.end(), {p.pz, p.px, p.py});
      // δ²(Σ pT) takes away the last particle's dpx dpy.
      all.resize(all.size() - (is_balanced ? 2 : 0));
      return all;
    };
    const Point back = momenta(coordinates);
    ASSERT_EQ(back.size(), coordinates.size());
    double expected = numerical_log_det(momenta, coordinates, 1e-7);
    for (std::size_t i = 0; i < chains.offsets.size(); ++i) {
      EXPECT_NEAR(back[3 * i], truth.p[i].pz, 1e-4);
      expected -= std::log(2 * truth.p[i].e);
    }
    EXPECT_NEAR(log_volume, expected, 1e-3) << e;
  }
  EXPECT_THAT(kinds, testing::IsSupersetOf(GetParam().steps));
}

INSTANTIATE_TEST_SUITE_P(
    Toys, EveryPlan,
    testing::Values(
        Case{"OneLepton", toy_tops(1), {"ring, invisible", "ring, lost", "closing, lost"}},
        Case{"TwoLeptons", toy_tops(2), {"ring, invisible", "closing, invisible"}},
        Case{"EightPartons", toy_tth(), {"magnitude in jets then solved then solved"}},
        Case{"Cascade", toy_cascade(), {"ring in jets"}},
        Case{"FatJet", toy_three_bodies(), {"decay of A in fat", "mass of b + c"}},
        Case{"Balanced", toy_tops(1, Radiation::without_kick), {"recoil of tbar"}},
        Case{"BalancedFatJet", toy_three_bodies(Radiation::without_kick), {"recoil of A in fat"}}),
    [](const auto& info) { return info.param.name; });

}  // namespace
}  // namespace unsmear::test
