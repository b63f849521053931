#include "unsmear/event/schema.hpp"

#include "support/scratch.hpp"
#include "unsmear/base/setting.hpp"

namespace unsmear::test {
namespace {

using testing::ElementsAre;

TEST(EventSchema, KeepsTheHardestParticlesInTheirOrder) {
  EventSchema schema;
  schema.add("jets", Slot::Kind::collection, 2);
  const auto kept = [&](const std::vector<double>& pts) {
    std::vector<double> values, row(schema.width());
    for (const double pt : pts) values.insert(values.end(), {100, pt, 0, 0});
    schema.slots()[0].put(values, row.data());
    return row;
  };
  EXPECT_EQ(kept({10, 30, 20, 50, 5}), (std::vector<double>{100, 30, 0, 0, 100, 50, 0, 0, 5}));
  EXPECT_EQ(schema.flags(kept({10, 30, NAN, 50}).data()), flag::invalid);
}

/// A lepton with a charge, up to three jets with two attributes, and a number.
class Attributes : public testing::Test {
 protected:
  Attributes() {
    schema.add("lepton", Slot::Kind::particle, 1, {"charge"});
    schema.add("jets", Slot::Kind::collection, 3, {"btag", "area"});
    schema.add("x", Slot::Kind::number, 1);
  }

  /// Returns one event whose jets have the b-tag pT + 1 and the area pT + 2. A pT of 0 is padding.
  static Batch with_jets(const std::vector<double>& pts) {
    const Indices offsets{0, pts.size()};
    Column jets{{}, 4, offsets}, btag{{}, 1, offsets}, area = btag;
    for (const double pt : pts) {
      jets.values.insert(jets.values.end(), {pt, pt, 0, 0});
      btag.values.push_back(pt + 1);
      area.values.push_back(pt + 2);
    }
    return {1,
            {{"lepton", {{5, 3, 0, 4}, 4}},
             {"lepton.charge", {{-1}}},
             {"jets", jets},
             {"jets.btag", btag},
             {"jets.area", area},
             {"x", {{7}}}}};
  }

  void expect_jets(const std::vector<double>& row, const std::vector<double>& pts) const {
    const Batch found = schema.unpack(row), expected = with_jets(pts);
    ASSERT_EQ(found.columns.size(), expected.columns.size());
    for (const auto& [name, column] : expected.columns) {
      EXPECT_EQ(found.columns.at(name).values, column.values) << name;
      EXPECT_EQ(found.columns.at(name).offsets, column.offsets) << name;
    }
  }

  EventSchema schema;
};

TEST_F(Attributes, LieBehindTheirParticle) {
  const auto row = schema.pack(with_jets({10, 30}));
  EXPECT_THAT(row, ElementsAre(5, 3, 0, 4, -1, 10, 10, 0, 0, 11, 12, 30, 30, 0, 0, 31, 32, 0, 0, 0,
                               0, 0, 0, 2, 7));
  EXPECT_EQ(row[schema.slot("jets").attribute_place(1, 1)], 32);
  expect_jets(row, {10, 30});
}

TEST_F(Attributes, FollowEachOfSeveralEvents) {
  auto batch = with_jets({10, 30});
  batch.append(with_jets({}));
  batch.append(with_jets({20}));
  const auto back = schema.unpack(schema.pack(batch));
  EXPECT_THAT(back.columns.at("jets.btag").values, ElementsAre(11, 31, 21));
  EXPECT_THAT(back.columns.at("jets.btag").offsets, ElementsAre(0, 2, 2, 3));
}

TEST_F(Attributes, AreDroppedWithPaddingAndWithTheSoftestOfTooManyJets) {
  expect_jets(schema.pack(with_jets({10, 0, 30})), {10, 30});
  const auto row = schema.pack(with_jets({40, 10, 30, 5, 50}));
  EXPECT_EQ(schema.flags(row.data()), flag::outside);
  expect_jets(row, {40, 30, 50});
}

TEST_F(Attributes, AreSortedWithTheirJets) {
  auto row = schema.pack(with_jets({10, 30, 20}));
  schema.slot("jets").sort_by_pt(row.data());
  expect_jets(row, {30, 20, 10});
}

TEST_F(Attributes, NeedOneNumberForEachParticle) {
  auto batch = with_jets({10, 30});
  batch.columns["jets.btag"] = with_jets({10}).columns["jets.btag"];
  EXPECT_THAT([&] { return schema.pack(batch); }, refuses("'btag' needs one number for each"));
}

TEST_F(Attributes, SurviveStorageAndBelongToParticlesOnly) {
  Json json = schema.store();
  EXPECT_EQ(EventSchema::restore(Setting(json, "")), schema);
  json[2]["attributes"] = {"btag"};
  EXPECT_THAT([&] { EventSchema::restore(Setting(json, "")); }, refuses("damaged"));
}

}  // namespace
}  // namespace unsmear::test
