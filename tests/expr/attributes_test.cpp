// An attribute stays with its particle, whatever the object's expression does to the list.

#include "unsmear/expr/attributes.hpp"
#include "support/list_events.hpp"
#include "support/scratch.hpp"
#include "unsmear/expr/functions.hpp"

namespace unsmear::test {
namespace {

/// Returns each stored particle's attribute by its azimuth, which no two share and no step changes.
std::map<float, double> by_azimuth(const std::string& list, const std::string& attribute) {
  const ListEvents jagged({});
  const auto azimuths = jagged("phi(" + list + ")").values, values = jagged(attribute).values;
  std::map<float, double> known;
  for (std::size_t i = 0; i < values.size(); ++i)
    known[static_cast<float>(azimuths[i])] = values[i];
  return known;
}

void expect_follows(const std::map<float, double>& known, const std::string& from,
                    const std::string& attribute) {
  for (const auto& layout : {ListLayout{}, {0}, {-999}, {0, true}}) {
    const ListEvents events(layout);
    SCOPED_TRACE(attribute + " of " + from + (layout.filler ? ", padded" : ""));
    const Column particles = events(from, Padding::kept);
    Column found;
    ASSERT_NO_THROW(found = events.attribute(from, attribute, Padding::kept));
    ASSERT_EQ(found.offsets, particles.offsets);
    std::size_t present = 0;
    for (std::size_t item = 0; item < particles.items(); ++item) {
      const auto p = FourVector::load(&particles.values[4 * item]);
      present += p.is_absent() ? 0 : 1;
      ASSERT_EQ(found.values[item], p.is_absent() ? 0 : known.at(static_cast<float>(p.phi())));
    }
    EXPECT_GT(present, 4);
  }
}

TEST(Attribute, FollowsFiltersSlicesAndSorting) {
  for (const auto* attribute : {"btag", "jet_match", "jet_match > 0", "2 * btag + eta(jets)"}) {
    const auto known = by_azimuth("jets", attribute);
    for (const auto* from :
         {"jets", "jets[pt(jets) > 35]", "sort(jets)", "sort(jets, eta(jets))", "sort(jets)[1:]",
          "sort(jets[btag == 0])[0]", "jets[-1]", "jets[:-1]", "take(jets, jet_match)",
          "sort(1.1 * jets)", "(1 + (pt(sort(jets)[-1]) > 30)) * sort(jets)[0]",
          "(1 + btag) * jets", "sort(merge(jets[btag > 0], 2 * jets[btag == 0]))"}) {
      expect_follows(known, from, attribute);
    }
  }
}

/// Expects that the indices find each of the object's particles in the `lists`, laid end to end.
void expect_indexes(const std::vector<std::string>& lists, const std::string& from) {
  for (const auto& layout : {ListLayout{}, {0}, {-999}, {0, true}}) {
    const ListEvents events(layout);
    SCOPED_TRACE(from + (layout.filler ? ", padded" : ""));
    const Column azimuths = events("phi(" + from + ")", Padding::kept);
    const Column indices = events.attribute(from, stored_index, Padding::kept, 0.001);
    ASSERT_EQ(indices.offsets, azimuths.offsets);
    std::vector<std::vector<double>> stored(indices.events());
    for (const auto& list : lists) {
      const Column own = events("phi(" + list + ")", Padding::kept);
      for (std::size_t e = 0; e < stored.size(); ++e)
        std::ranges::copy(own.event(e), std::back_inserter(stored[e]));
    }
    std::size_t present = 0;
    for (std::size_t e = 0; e < stored.size(); ++e) {
      for (std::size_t item = indices.first(e); item < indices.first(e + 1); ++item) {
        if (std::isnan(azimuths.values[item])) continue;
        ++present;
        ASSERT_NEAR(stored[e].at(static_cast<std::size_t>(indices.values[item])),
                    azimuths.values[item], 1e-12);
      }
    }
    EXPECT_GT(present, 4);
  }
}

TEST(StoredIndex, FindsEachParticleInTheStoredList) {
  for (const auto* from :
       {"jets", "jets[eta(jets) > 0]", "sort(jets)", "sort(jets, eta(jets))[1:]", "jets[2:]",
        "jets[:-1]", "finite(jets)", "take(jets, jet_match)", "(1 + btag) * jets",
        "epxpypz(jets)[1:]", "merge(jets[btag > 0], 2 * jets[btag == 0])",
        "merge(jets[1], jets[0])"}) {
    expect_indexes({"jets"}, from);
  }
  expect_indexes({"Muon"}, "sort(Muon[Muon_flags > 2])");
  expect_indexes(
      {"Muon"},
      "ptetaphim(2 * Muon_pt[Muon_eta > 0], Muon_eta[Muon_eta > 0], Muon_phi[Muon_eta > 0], 0)");
}

TEST(StoredIndex, CountsThroughMergedListsInOrder) {
  expect_indexes({"jets", "Muon"}, "sort(merge((1 + btag) * jets, Muon[Muon_flags > 2]))");
  expect_indexes({"Muon", "jets"}, "merge(Muon[0], merge(sort(jets)[:2], Muon[1:]))");
}

TEST(Attribute, FollowsParticlesThatAreBuiltOfColumns) {
  const auto known = by_azimuth("Muon", "Muon_flags");
  for (const auto* from : {"sort(Muon)", "Muon[Muon_flags > 2][0]",
                           "sort(ptetaphim(2 * Muon_pt[Muon_eta > 0], Muon_eta[Muon_eta > 0], "
                           "Muon_phi[Muon_eta > 0], 0))"}) {
    expect_follows(known, from, "Muon_flags");
  }
}

TEST(Attribute, TakesEachMergedListsOwn) {
  const auto* from = "sort(merge(Muon[pt(Muon) > 30], sort(jets)))";
  auto known = by_azimuth("Muon", "-Muon_flags");
  known.merge(by_azimuth("jets", "-btag"));
  expect_follows(known, from, "merge(-Muon_flags, -btag)");
  expect_follows(known, from, "-merge(Muon_flags, btag)");
  known = by_azimuth("Muon", "13 + 0 * Muon_pt");
  known.merge(by_azimuth("jets", "0 * btag"));
  expect_follows(known, from, "merge(13, 0)");
}

TEST(Attribute, ThatTakesTheObjectsStepsItselfDoesNotTakeThemTwice) {
  const auto tags = by_azimuth("jets", "btag");
  expect_follows(tags, "sort(jets[eta(jets) > 0])", "btag[eta(jets) > 0] > 0.5");
  expect_follows(tags, "sort(jets)", "sort(btag, pt(jets))");
  expect_follows(tags, "jets[eta(jets) > 0][:2]", "btag[eta(jets) > 0][:2]");
  expect_follows(by_azimuth("jets", "btag + (pt(sort(Muon)[0]) > 40)"), "sort(jets)[0]",
                 "btag + (pt(sort(Muon)[0]) > 40)");
  expect_follows(tags, "take(jets, jet_match)", "take(btag, jet_match)");
  expect_follows(by_azimuth("jets", "eta(jets)"), "sort(jets)[:2]", "eta(sort(jets))");
  expect_follows(by_azimuth("jets", "delta_r(jets, sort(jets)[0])"), "sort(jets)",
                 "delta_r(jets, sort(jets)[0])");
}

// Two leptons and one jet fill as many places as there are tags.
TEST(Attribute, OfAPartOfAPaddedArrayDoesNotDependOnHowFullThatIs) {
  std::vector<double> particles(12, 1);
  particles.resize(20);
  const Batch batch{
      1, {{"detector", Column::lists(particles, 5, 4)}, {"btag", Column::lists({7, 8, 9}, 3)}}};
  const auto tags =
      Expression::call(attribute_of, {parse_expression("detector[2:]"), parse_expression("btag")});
  EXPECT_THAT(evaluate(tags, batch).values, testing::ElementsAre(7, 0, 0));
}

TEST(Attribute, IsTheSameInAnyUnit) {
  const ListEvents events({});
  EXPECT_EQ(events.attribute("sort(Muon)", "Muon_flags", Padding::kept, 1e-3).values,
            events("sort(Muon_flags, pt(Muon))").values);
}

TEST(Attribute, IsRefusedWhereItCannotBeMatched) {
  const ListEvents events({});
  const auto expect_refused = [&](const char* from, const char* text, const char* words) {
    EXPECT_THAT([&] { return events.attribute(from, text); }, refuses(words)) << text;
  };
  expect_refused("jets", "Muon_flags", "one number for each particle of the stored list");
  expect_refused("merge(jets, Muon)", "btag", "one for each list of a merge");
  expect_refused("sort(jets[btag > 0])", "jet_match[btag == 0]", "one number for each");
  expect_refused("sort(merge(jets, Muon))", "merge(Muon_flags, btag)", "in the same order");
  expect_refused("sort(jets[btag > 0])[:2]", "jet_match[btag > 0][:2]", "sorted in another way");
  expect_refused("sort(jets)[0]", "btag[0]", "sorted in another way");
  expect_refused("jets[btag > 0][:1]", "jet_match[:1]", "sorted in another way");
  expect_refused("sort(jets)", "sort(btag)", "sorted in another way");
  expect_refused("jets", "sort(btag, pt(jets))", "sorted in another way");
  expect_refused("jets", "jets", "a number is needed");
  expect_refused("btag", "btag", "only particles have attributes");
}

}  // namespace
}  // namespace unsmear::test
