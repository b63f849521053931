#include "unsmear/runtime/event.hpp"

#include "support/scratch.hpp"
#include "unsmear/event/schema.hpp"

namespace unsmear::test {
namespace {

using testing::ElementsAre;

Event tagged_event() {
  auto schema = std::make_shared<EventSchema>();
  schema->add("jets", Slot::Kind::collection, 2, {"btag", "tracks"});
  schema->add("met", Slot::Kind::particle, 1, {}, true);
  return Event(schema);
}

const std::vector<FourVector> three_jets{{30, 30, 0, 0}, {10, 0, 10, 0}, {20, 20, 0, 0}};

TEST(Event, KeepsTheAttributesOfTheHardestJetsInTheCardsOrder) {
  auto event = tagged_event();
  event.set("jets", three_jets, {{"tracks", {7, 8, 9}}, {"btag", {1, 1, 0}}});
  EXPECT_THAT(event.row().first(13), ElementsAre(30, 30, 0, 0, 1, 7, 20, 20, 0, 0, 0, 9, 3));
}

TEST(Event, RefusesParticlesWithoutJustTheirAttributes) {
  auto event = tagged_event();
  EXPECT_THAT([&] { event.set("jets", three_jets); }, refuses("the attributes btag, tracks"));
  EXPECT_THAT([&] { event.set("met", three_jets[0], {{"btag", {1}}}); }, refuses("no attributes"));
  const std::vector<Attribute> too_few{{"btag", {1, 1, 0}}, {"tracks", {7}}};
  EXPECT_THAT([&] { event.set("jets", three_jets, too_few); }, refuses("1 values of 'tracks'"));
}

TEST(Event, TakesOnlyTheTransversePartOfAMissingPt) {
  auto event = tagged_event();
  EXPECT_EQ(event.set("met", {13, 3, 4, 12}).particle("met"), (FourVector{5, 3, 4, 0}));
  EXPECT_FALSE(event.set("met", FourVector::transverse(0, 0)).particle("met").is_absent());
}

}  // namespace
}  // namespace unsmear::test
