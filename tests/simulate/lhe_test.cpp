#include <cmath>

#include "support/scratch.hpp"
#include "unsmear/base/output_file.hpp"
#include "unsmear/simulate/lhe_cross_section.hpp"

namespace unsmear::test {
namespace {

/// Each event is given by the attributes of its tag and by its weight.
std::optional<CrossSection> cross_section_of(
    const LheInit& init, const std::vector<std::pair<std::string, std::string>>& events) {
  const Scratch folder;
  std::string text = "<LesHouchesEvents>\n<init>\n</init>\n";
  for (const auto& [attributes, weight] : events) {
    text += formatted("<event{}>\n 0 1 {} 90 -1 0.1\n</event>\n", attributes, weight);
  }
  write_file(folder / "events.lhe", text + "</LesHouchesEvents>\n");
  return cross_section_of_file(folder / "events.lhe", init);
}

TEST(LheCrossSection, IsWhatAnUnweightedFileStates) {
  const auto sum = cross_section_of({3, {{5, 0.3}, {1, 0.4}}}, {{"", "0.01"}}).value();
  EXPECT_EQ(sum.value, 6);
  EXPECT_DOUBLE_EQ(sum.error, 0.5);
  EXPECT_EQ(cross_section_of({-3, {{-2, 0.1}}}, {{"", "-1"}}).value().value, -2);
  EXPECT_EQ(cross_section_of({4, {{7, 0.1}}}, {{"", "1"}}).value().value, 7);
}

TEST(LheCrossSection, IsLeftToTheEventsUsedWhereTheyAreWeighted) {
  EXPECT_FALSE(cross_section_of({-4, {{7, 0.1}}}, {{"", "-1"}, {"", "3"}}));
  EXPECT_FALSE(cross_section_of({-4, {{-1, -1}}}, {{"", "3e7"}}));
}

TEST(LheCrossSection, CountsSherpasTrials) {
  for (const int strategy : {3, 4}) {
    const auto mean = cross_section_of({strategy, {{1, 1}}}, {{" trials='1' muf2='9'", "6.0e+02"},
                                                              {" muf2='9' trials=\"9\"", "600"}})
                          .value();
    // Two of ten trials are accepted, with a binomial error.
    EXPECT_DOUBLE_EQ(mean.value, 120);
    EXPECT_DOUBLE_EQ(mean.error, 600 * std::sqrt(0.2 * 0.8 / 10));
  }
}

TEST(LheCrossSection, IsNeverAPlaceholder) {
  for (const CrossSection placeholder : {CrossSection{1, 1}, {-1, -1}, {-1, 0}, {0, 0}}) {
    EXPECT_EQ(cross_section_of({-3, {placeholder}}, {{"", "30"}, {"", "-10"}}).value().value, 10);
    for (const int strategy : {-3, -4}) {
      const auto unknown = cross_section_of({strategy, {placeholder}}, {{"", "1"}, {"", "-1"}});
      EXPECT_TRUE(std::isnan(unknown.value().value));
    }
  }
}

}  // namespace
}  // namespace unsmear::test
