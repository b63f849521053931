#include "unsmear/mapping/jet_assignment.hpp"

#include <set>

#include "support/scratch.hpp"
#include "support/toy_radiation.hpp"
#include "unsmear/base/setting.hpp"
#include "unsmear/event/assignments.hpp"
#include "unsmear/mapping/coordinates.hpp"

namespace unsmear::test {
namespace {

TEST(Assignments, AreCountedByBinomials) {
  const auto count = [](const std::vector<Parton>& partons, std::size_t lost) {
    const auto all = list_assignments(partons, lost, 1000);
    EXPECT_EQ(std::set(all.begin(), all.end()).size(), all.size());
    return all.size();
  };
  EXPECT_EQ(count({{0, 5, 0}, {0, 5, 1}}, 0), 5 * 4);
  EXPECT_EQ(count({{0, 5, 0}, {0, 5, 0}}, 0), 10);
  EXPECT_EQ(count({{0, 5, 0}, {0, 5, 0}}, 2), 10 + 5 + 1);
  EXPECT_EQ(count({{0, 5, 0}, {0, 5, 1}, {0, 5, 0}, {7, 9, 2}}, 0), 10 * 3 * 2);
  EXPECT_EQ(count({{0, 1, 0}, {0, 1, 0}}, 0), 0);
  EXPECT_EQ(list_assignments(std::vector<Parton>{{0, 5, 0}}, 0, 3).size(), 3);
}

/// The toy with the assignment that a model of format 1 has for it.
class Radiation : public testing::Test {
 protected:
  Radiation() {
    c.jet_assignment = {.roles = {{2, 0, {8}, 80, 1}, {2, 0, {12}, 80, 0}},
                        .max_lost = 2,
                        .reference = {0, 4},
                        .balancing = {0, 4},
                        .anchors = {0, 4}};
    c.assigned = c.jet_assignment.view_schema(c.given);
  }

  Dataset sample = toy_radiation(1000, 1);
  Coordinates c = Coordinates::fit(toy_zw_card(), sample);
};

TEST_F(Radiation, MakesAResonanceDecayInItsRestFrame) {
  EXPECT_TRUE(c.mapping.all<maps::Closing>().empty());
  EXPECT_FALSE(
      Coordinates::fit(toy_zw_card(), toy_zw(1000, 1)).mapping.all<maps::Closing>().empty());
}

TEST_F(Radiation, ADamagedAssignmentIsRefused) {
  const auto restore = [&](const Json& json) {
    return JetAssignment::restore(Setting(json, ""), c.sampled, c.given);
  };
  EXPECT_EQ(restore(c.jet_assignment.store()).store(), c.jet_assignment.store());
  for (const auto& [pointer, value] :
       {std::pair{"/roles/1/slot", 0}, {"/roles/0/sister", 0}, {"/anchors/0", 15}}) {
    Json json = c.jet_assignment.store();
    json.at(Json::json_pointer(pointer)) = value;
    EXPECT_THROW(restore(json), InputError) << pointer;
  }
}

TEST_F(Radiation, MatchingFindsTheQuarksJets) {
  const auto views = c.jet_assignment.views(sample);
  const Slot &assigned = views.reco.schema.slot("jets"),
             &others = views.reco.schema.slot("other jets");
  int right = 0;
  for (std::size_t e = 0; e < views.size(); ++e) {
    const auto radiated = [&](const Slot& slot) {
      std::size_t count = 0;
      for (std::size_t i = 0; i < slot.size; ++i) {
        count += FourVector::load(views.reco[e] + slot.place(i)).mass() > radiated_mass - 1;
      }
      return count;
    };
    ASSERT_EQ(assigned.objects_in(views.reco[e]) + others.objects_in(views.reco[e]),
              sample.reco[e][24]);
    right += radiated(assigned) == 0 && radiated(others) == others.objects_in(views.reco[e]);
  }
  EXPECT_GT(right, 930);
}

TEST_F(Radiation, AGuessBalancesTheEventAndGivesTheMothersMass) {
  int checked = 0;
  for (std::size_t e = 0; e < 50; ++e) {
    const AssignedEvent event(c.jet_assignment, c.given, sample.reco[e]);
    const auto jets = static_cast<std::size_t>(sample.reco[e][24]);
    ASSERT_EQ(event.assignments(), jets * (jets - 1) / 2 + 2 * jets + 1);
    for (std::size_t assignment = 0; assignment < event.assignments(); ++assignment) {
      std::vector<double> view;
      event.append_view(assignment, view);
      ASSERT_EQ(view.size(), c.view_schema().width());
      if (view[16] != 1) continue;
      FourVector total;
      for (const int offset : {0, 4, 8, 12, 17, 21, 25, 29})
        total += FourVector::load(&view[offset]);
      EXPECT_NEAR(total.pt(), 0, 1e-8);
      const auto seen = FourVector::load(&view[8]), guess = FourVector::load(&view[12]);
      const double gap = std::abs(seen.eta() - guess.eta());
      if (gap < 0.21 || gap > 3.9) continue;
      EXPECT_NEAR((FourVector::on_shell(seen.momentum(), 0) + guess).mass(),
                  c.jet_assignment.roles[0].mother_mass, 1e-6);
      ++checked;
    }
  }
  EXPECT_GT(checked, 50);
}

TEST_F(Radiation, AnEventWithTooFewJetsStillHasAnAssignment) {
  std::vector row(sample.reco[0], sample.reco[0] + 25);
  std::fill(row.begin() + 8, row.end(), 0);
  c.jet_assignment.max_lost = 0;
  EXPECT_EQ(AssignedEvent(c.jet_assignment, c.given, row.data()).assignments(), 1);
}

TEST_F(Radiation, AttributesFollowTheirJetsIntoEveryView) {
  // Each jet's attribute is its energy, which no mirror changes. The jets come by rising pT.
  EventSchema tagged;
  for (const auto& slot : sample.reco.schema.slots()) {
    tagged.add(slot.name, slot.kind, slot.size,
               std::vector<std::string>(slot.name == "jets" ? 1 : 0, "tag"));
  }
  const Slot& jets = tagged.slot("jets");
  const auto view_schema = c.jet_assignment.view_schema(tagged);
  for (std::size_t e = 0; e < 20; ++e) {
    std::vector<double> row(sample.reco[e], sample.reco[e] + jets.offset), values;
    for (std::size_t i = c.given.slot("jets").objects_in(sample.reco[e]); i-- > 0;) {
      const auto p = c.given.slot("jets").particle(sample.reco[e], i);
      values.insert(values.end(), {p.e, p.px, p.py, p.pz, p.e});
    }
    row.resize(tagged.width());
    jets.put(values, row.data());

    const AssignedEvent plain(c.jet_assignment, c.given, sample.reco[e]),
        event(c.jet_assignment, tagged, row.data());
    ASSERT_EQ(event.assignments(), plain.assignments());
    for (std::size_t assignment = 0; assignment < event.assignments(); ++assignment) {
      std::vector<double> view, plain_view;
      event.append_view(assignment, view);
      plain.append_view(assignment, plain_view);
      ASSERT_EQ(view.size(), view_schema.width());
      const Batch found = view_schema.unpack(view);
      for (const auto& [name, column] : c.view_schema().unpack(plain_view).columns) {
        EXPECT_EQ(found.columns.at(name).values, column.values) << name;
      }
      // A guessed jet has no attributes.
      std::size_t with_own_tag = 0;
      for (const Slot& slot : {view_schema.slot("jets"), view_schema.slot("other jets")}) {
        for (std::size_t i = 0; i < slot.size; ++i) {
          const double tag = view[slot.attribute_place(i, 0)];
          if (tag == 0) continue;
          EXPECT_EQ(tag, slot.particle(view.data(), i).e);
          ++with_own_tag;
        }
      }
      EXPECT_EQ(with_own_tag, jets.objects_in(row.data()));
    }
  }
}

}  // namespace
}  // namespace unsmear::test
