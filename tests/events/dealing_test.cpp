#include "unsmear/events/dealing.hpp"

#include <set>

#include "support/scratch.hpp"
#include "support/toy_radiation.hpp"
#include "unsmear/events/coordinates.hpp"
#include "unsmear/events/deals.hpp"

namespace unsmear::test {
namespace {

TEST(Deals, AreCountedByBinomials) {
  const auto count = [](const std::vector<Taker>& takers, std::size_t lost) {
    const auto all = list_deals(takers, lost, 1000);
    EXPECT_EQ(std::set(all.begin(), all.end()).size(), all.size());
    return all.size();
  };
  EXPECT_EQ(count({{0, 5, 0}, {0, 5, 1}}, 0), 5 * 4);
  EXPECT_EQ(count({{0, 5, 0}, {0, 5, 0}}, 0), 10);
  EXPECT_EQ(count({{0, 5, 0}, {0, 5, 0}}, 2), 10 + 5 + 1);
  EXPECT_EQ(count({{0, 5, 0}, {0, 5, 1}, {0, 5, 0}, {7, 9, 2}}, 0), 10 * 3 * 2);
  EXPECT_EQ(count({{0, 1, 0}, {0, 1, 0}}, 0), 0);
  EXPECT_EQ(list_deals(std::vector<Taker>{{0, 5, 0}}, 0, 3).size(), 3);
}

TEST(Side, KeepsTheHardestMembersInTheirOrder) {
  Side side;
  side.add("jets", Slot::Kind::collection, 2);
  const auto kept = [&](const std::vector<double>& pts) {
    std::vector<double> values, row(side.width());
    for (const double pt : pts) values.insert(values.end(), {100, pt, 0, 0});
    Side::put(side.slots()[0], values, row.data());
    return row;
  };
  EXPECT_EQ(kept({10, 30, 20, 50, 5}), (std::vector<double>{100, 30, 0, 0, 100, 50, 0, 0, 5}));
  EXPECT_EQ(side.flags(kept({10, 30, NAN, 50}).data()), flag::invalid);
}

class Radiation : public testing::Test {
 protected:
  PairedSample sample = toy_radiation(1000, 1);
  Coordinates c = Coordinates::fit(toy_zw_card(), sample);
};

TEST_F(Radiation, IsFoundInTheEventsAlone) {
  const auto closes_a_mass = [](const Coordinates& own) {
    return std::ranges::count(own.chart.steps, ChartStep::Kind::closing, &ChartStep::kind) > 0;
  };
  EXPECT_EQ(c.dealing.roles.size(), 2);
  EXPECT_NEAR(c.dealing.roles[1].mother_mass, 80, 0.5);
  EXPECT_FALSE(c.dealing.anchors.empty());
  EXPECT_FALSE(closes_a_mass(c));

  const auto plain = Coordinates::fit(toy_zw_card(), toy_zw(1000, 1));
  EXPECT_FALSE(plain.dealing.is_active());
  EXPECT_TRUE(closes_a_mass(plain));
}

TEST_F(Radiation, MatchingFindsTheQuarksJets) {
  const auto views = c.dealing.views(sample);
  const Slot &dealt = views.reco_side.slot("jets"), &others = views.reco_side.slot("other jets");
  int right = 0;
  for (std::size_t e = 0; e < views.events(); ++e) {
    const auto radiated = [&](const Slot& slot) {
      std::size_t count = 0;
      for (std::size_t i = 0; i < slot.size; ++i) {
        count += FourVector::load(views.reco(e) + slot.offset + 4 * i).mass() > radiated_mass - 1;
      }
      return count;
    };
    ASSERT_EQ(dealt.members(views.reco(e)) + others.members(views.reco(e)), sample.reco(e)[24]);
    right += radiated(dealt) == 0 && radiated(others) == others.members(views.reco(e));
  }
  EXPECT_GT(right, 930);
}

TEST_F(Radiation, AGuessBalancesTheEventAndGivesTheMothersMass) {
  int checked = 0;
  for (std::size_t e = 0; e < 50; ++e) {
    const DealtEvent event(c.dealing, c.reco, sample.reco(e));
    const auto jets = static_cast<std::size_t>(sample.reco(e)[24]);
    ASSERT_EQ(event.deals(), jets * (jets - 1) / 2 + 2 * jets + 1);
    for (std::size_t deal = 0; deal < event.deals(); ++deal) {
      std::vector<double> view;
      event.append_view(deal, view);
      ASSERT_EQ(view.size(), c.view_side().width());
      if (view[16] != 1) continue;
      FourVector total;
      for (const int offset : {0, 4, 8, 12, 17, 21, 25, 29})
        total += FourVector::load(&view[offset]);
      EXPECT_NEAR(total.pt(), 0, 1e-8);
      const auto seen = FourVector::load(&view[8]), guess = FourVector::load(&view[12]);
      const double gap = std::abs(seen.eta() - guess.eta());
      if (gap < 0.21 || gap > 3.9) continue;
      EXPECT_NEAR((FourVector::on_shell(seen.momentum(), 0) + guess).mass(),
                  c.dealing.roles[0].mother_mass, 1e-6);
      ++checked;
    }
  }
  EXPECT_GT(checked, 50);
}

TEST_F(Radiation, AnEventWithTooFewMembersStillHasADeal) {
  std::vector row(sample.reco(0), sample.reco(0) + 25);
  std::fill(row.begin() + 8, row.end(), 0);
  c.dealing.most_lost = 0;
  EXPECT_EQ(DealtEvent(c.dealing, c.reco, row.data()).deals(), 1);
}

TEST_F(Radiation, RefusesChoicesThatTheEventsDoNotAllow) {
  auto card = toy_zw_card();
  card.collections.encoding = MemberEncoding::set;
  EXPECT_THAT([&] { Coordinates::fit(card, toy_zw(100, 1)); }, refuses("no collection with"));
  card.collections.order = MemberOrder::classifier;
  card.reco[2].measures.clear();
  EXPECT_THAT([&] { Coordinates::fit(card, sample); }, refuses("measures anything"));
}

}  // namespace
}  // namespace unsmear::test
