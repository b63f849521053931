#include "unsmear/measure/simulated_events.hpp"

#include <gmock/gmock.h>

#include "methods/measure/toy_model.hpp"

namespace unsmear::test {
namespace {

TEST(SimulatedEvents, LoseTheCorruptOnesAndKeepTheirPairs) {
  const auto clean = simulate(training_angles, 200, 1);
  auto events = clean;
  events.truth.values[12 * events.truth_of[0] + 4] = 1e30;
  events.reco.values[events.reco.schema.width() + 1] = -9999;
  const Scratch folder;
  write_file(folder / "card.toml", toy_thj_card);
  std::string warning;
  set_corrupt_aside(events, read_card(folder / "card.toml", {}),
                    {.warn = [&](const std::string& text) { warning = text; }});
  EXPECT_THAT(warning, testing::HasSubstr("set aside 2 events"));
  ASSERT_EQ(events.truth_of.size(), clean.truth_of.size() - 2);
  for (std::size_t i = 0; i < events.truth_of.size(); ++i) {
    const std::size_t now = events.truth_of[i], before = clean.truth_of[i + 2];
    ASSERT_EQ(events.reco[i][0], clean.reco[i + 2][0]);
    ASSERT_EQ(events.truth[now][0], clean.truth[before][0]);
    ASSERT_EQ(events.parameters[now][0], clean.parameters[before][0]);
  }
}

TEST(SimulatedEvents, TheSelectedOnesKeepTheirTruthAndParameters) {
  const auto events = simulate({0, 90}, 30, 1), selected = selected_events(events);
  ASSERT_EQ(selected.size(), events.truth_of.size());
  EXPECT_EQ(selected.reco.values, events.reco.values);
  for (std::size_t i = 0; i < selected.size(); ++i) {
    EXPECT_EQ(selected.truth[i][1], events.truth[events.truth_of[i]][1]);
    EXPECT_EQ(selected.parameters[i][0], events.truth_of[i] < 30 ? 0 : 90);
  }
}

}  // namespace
}  // namespace unsmear::test
