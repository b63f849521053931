#include <set>

#include "support/scratch.hpp"
#include "support/toy_chains.hpp"
#include "unsmear/base/log_terms.hpp"
#include "unsmear/reconstruction/recoil_integral.hpp"

namespace unsmear::test {
namespace {

using Balance = DecayChains::Balance;
using Radiation = ToyDecays::Radiation;
using Names = std::set<std::string>;
using testing::UnorderedElementsAre;

std::vector<Names> exchanges_of(const ToyDecays& toy) {
  const ToyChains own(toy);
  std::vector<Names> all;
  for (const auto& exchange : own.chains.exchanges) {
    auto& names = all.emplace_back();
    for (const auto member : exchange.members) names.insert(own.chains.nodes[member].name);
  }
  return all;
}

bool is_needed(const Analysis& card, const Dataset& events) {
  return needs_reconstruction(card, Coordinates::fit(card, events), events);
}

TEST(DecayChains, ExchangeWhatNoDetectorTellsApart) {
  EXPECT_THAT(exchanges_of(toy_tops(2)), testing::IsEmpty());
  EXPECT_THAT(exchanges_of(toy_tops(1)), UnorderedElementsAre(Names{"f3", "f4"}));
  EXPECT_THAT(exchanges_of(toy_tops(0)),
              UnorderedElementsAre(Names{"t", "tbar"}, Names{"f1", "f2"}, Names{"f3", "f4"}));
  EXPECT_THAT(exchanges_of(toy_cascade()),
              UnorderedElementsAre(Names{"q1", "q2"}, Names{"b1", "b2"}));
}

TEST(DecayChains, FindWhetherATruthWithoutPtRecoils) {
  for (const int leptons : {0, 1}) {
    EXPECT_EQ(ToyChains(toy_tops(leptons)).chains.balance, Balance::none);
    EXPECT_EQ(ToyChains(toy_tops(leptons, Radiation::without_kick)).chains.balance, Balance::exact);
    EXPECT_EQ(ToyChains(toy_tops(leptons, Radiation::after_truth)).chains.balance,
              Balance::recoiled);
  }
}

TEST(DecayChains, TellLeptonsFromJetsAndNarrowMassesFromBroadOnes) {
  auto toy = toy_tops(1);
  auto card = toy.card();
  card.resonances.push_back({"pair", {"t", "tbar"}});
  const auto events = toy.events(400, 1);
  const auto chains = derive_decay_chains(card, Coordinates::fit(card, events), events);
  Names sharp, constraining;
  for (const auto& node : chains.nodes) {
    if (node.is_leaf() && node.is_sharp) sharp.insert(node.name);
    if (node.constrains) constraining.insert(node.name);
  }
  EXPECT_EQ(sharp, Names{"f1"});
  EXPECT_EQ(constraining, (Names{"Wp", "Wm", "t", "tbar"}));
}

TEST(DecayChains, AreNeededWhereAPlainFlowWouldNotDo) {
  EXPECT_FALSE(is_needed(toy_zw_card(), toy_zw(400, 1)));
  // Two b quarks may have their two jets in either order.
  auto toy = toy_tops(2, Radiation::without_kick);
  toy.max_radiated = 0;
  auto card = toy.card();
  EXPECT_TRUE(is_needed(card, toy.events(400, 1)));
  card.collections.order = ObjectOrder::given;
  EXPECT_FALSE(is_needed(card, toy.events(400, 1)));

  card = toy_zw_card();
  card.collections.order = ObjectOrder::classifier;
  EXPECT_TRUE(is_needed(card, toy_zw(400, 1)));
  card.reco[2].measures.clear();
  EXPECT_THAT([&] { is_needed(card, toy_zw(400, 1)); }, refuses("measures anything"));
}

TEST(DecayChains, RefuseMoreRolesThanTheLimit) {
  ToyDecays toy{.max_jets = 16};
  for (std::size_t i = 0; i <= DecayChains::max_roles; ++i) {
    toy.particles.emplace_back("q" + std::to_string(i), ToyDecays::Seen::light_jet);
    toy.roots.push_back(toy.particles.back().first);
  }
  EXPECT_THAT([&] { ToyChains(toy, 100); }, refuses("at most 12 can be assigned"));
}

TEST(Matching, GivesEveryLabellingOfAnEventOneCanonicalForm) {
  const ToyChains toy(toy_tth(), 200);
  const auto& chains = toy.chains;
  Random random(2);
  std::size_t lost = 0, merged = 0;
  for (std::size_t e = 0; e < toy.events.size(); ++e) {
    const auto reco = toy.reco(e);
    auto event = MatchedEvent::of(chains, toy.events.truth[e]), shuffled = event;
    for (const auto& [members, is_sorted] : chains.exchanges) {
      if (random.uniform() < 0.5) shuffled.exchange(chains, members[0], members[1]);
    }
    event.match(chains, reco);
    shuffled.match(chains, reco);
    EXPECT_EQ(event.objects, shuffled.objects);
    EXPECT_EQ(event.p, shuffled.p);
    EXPECT_TRUE(shuffled.match(chains, reco));

    for (const auto role : chains.roles) {
      double least = matching_cone;
      std::size_t nearest = no_object;
      for (std::size_t j = 0; j < reco.all.size(); ++j) {
        if (const double own = delta_r(reco.all[j].p, event.p[role]); own < least) {
          least = own;
          nearest = j;
        }
      }
      EXPECT_EQ(event.objects[role], nearest);
      EXPECT_GE(nearest, first_canonical_object(chains, event.objects, role));
      lost += nearest == no_object ? 1 : 0;
      merged += nearest != no_object && takers_of(chains, event.objects, nearest) > 1 ? 1 : 0;
    }
  }
  EXPECT_GT(std::min(lost, merged), 20);
}

TEST(Matching, TheTrueLabelsRestoreTheEvent) {
  const ToyChains toy(toy_tth(), 50);
  for (std::size_t e = 0; e < toy.events.size(); ++e) {
    auto event = match_truth(toy.chains, toy.reco(e), toy.events.truth[e]).event;
    for (const auto choice : label_choices(toy.chains))
      take_label(toy.chains, choice, true_label(toy.chains, event, choice), event);
    for (std::size_t i = 0; i < toy.chains.offsets.size(); ++i)
      EXPECT_EQ(event.p[i], FourVector::load(toy.events.truth[e] + 4 * i));
  }
}

TEST(Recoil, IsUndoneByItsNumbersAndFoundFromTheJets) {
  const ToyChains toy(toy_tops(1, Radiation::after_truth));
  const auto& chains = toy.chains;
  const Recoil recoil{{0.3, -0.2, 0.5, 0.1, -0.25, 0.05}};
  std::size_t found = 0;
  for (std::size_t e = 0; e < 100; ++e) {
    const auto truth = MatchedEvent::of(chains, toy.events.truth[e]);
    auto moved = truth;
    const auto numbers = recoil.apply(chains, moved);
    const auto total = moved.p[toy.node("t")] + moved.p[toy.node("tbar")];
    EXPECT_NEAR(total.px / total.mass(), 0.3, 1e-9);
    EXPECT_NEAR(total.rapidity(), 0.5, 1e-9);
    undo_recoil(chains, numbers.data(), moved);
    for (const auto leaf : chains.leaves)
      EXPECT_LT((moved.p[leaf] - truth.p[leaf]).momentum().norm(), 1e-6);

    const auto reco = toy.reco(e);
    const auto matched = match_truth(chains, reco, toy.events.truth[e]).event;
    found += delta_r(matched.p[toy.node("f1")], reco.all[0].p) < 0.03 ? 1 : 0;
  }
  EXPECT_GT(found, 90);
}

// The function is two normal distributions with the widths of the fit, one of which lies many
// widths away from its minimum.
TEST(Recoil, AnIntegralFindsAPeakThatTheFitLacks) {
  const ToyChains toy(toy_tops(1, Radiation::after_truth));
  double mean = 0;
  for (std::size_t e = 0; e < 10; ++e) {
    const auto reco = toy.reco(e);
    const RecoilFit fit(toy.chains, reco, MatchedEvent::of(toy.chains, toy.events.truth[e]));
    const auto other =
        fit.walk(fit.evaluate(fit.best()), [](std::size_t i, double centre, double width) {
          return centre + (i == 5 ? 6 * width : 0);
        });
    const std::array peaks{fit.evaluate(fit.best()), fit.evaluate(other)};
    const auto integrand = [&](std::span<const Recoil> recoils) {
      std::vector<double> logs;
      for (const auto& recoil : recoils) {
        std::array<double, 2> terms{};
        for (std::size_t p = 0; p < 2; ++p) {
          const auto& factor = peaks.at(p).factor;
          for (std::size_t i = 0; i < Recoil::size; ++i) {
            double pull = 0;
            for (std::size_t k = i; k < Recoil::size; ++k)
              pull += factor.at(k).at(i) * (recoil.values.at(k) - peaks.at(p).recoil.values.at(k));
            terms.at(p) +=
                std::log(factor.at(i).at(i) / std::sqrt(2 * std::numbers::pi)) - pull * pull / 2;
          }
        }
        logs.push_back(log_sum(terms) - 2 * std::log(fit.mass()));
      }
      return logs;
    };
    mean += std::exp(log_recoil_integral(fit, integrand, Random(e))) / 10;
  }
  EXPECT_NEAR(mean, 2, 0.3);
}

}  // namespace
}  // namespace unsmear::test
