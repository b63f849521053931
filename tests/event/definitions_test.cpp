// The card's definitions, in expressions of its objects.

#include "unsmear/expr/definitions.hpp"

#include "support/scratch.hpp"
#include "unsmear/event/sample_cuts.hpp"

namespace unsmear::test {
namespace {

class DefinedObjects : public testing::Test {
 protected:
  DefinedObjects() {
    schema.add("lead", Slot::Kind::particle, 1);
    schema.add("x", Slot::Kind::number, 1);
    schema.add("tagged", Slot::Kind::numbers, 3);
  }

  [[nodiscard]] double value(const std::string& text) const {
    return evaluate_numbers(ObjectBinder(analysis, analysis.truth).bind(text),
                            schema.unpack(row))[0];
  }
  [[nodiscard]] Analysis with_cut(const std::string& text) const {
    Analysis changed = analysis;
    changed.selection = {{"cut", text}};
    return changed;
  }

  Analysis analysis{.task = Task::generate,
                    .definitions = {{"jets", "sort(Jet[1:])"},
                                    {"by_source", "2 * pt(jets[0])"},
                                    {"by_name", "pz(lead) + by_source"},
                                    {"is_b", "score > 0.5"},
                                    {"of_column", "2 * x"},
                                    {"second", "pt(jets[1])"}},
                    .truth = {{"lead", "jets[0]"}, {"x", "log(x)"}, {"tagged", "is_b"}}};
  EventSchema schema;
  std::vector<double> row{5, 3, 0, 4, 7, 0, 1, 0};
};

TEST_F(DefinedObjects, AreKnownByTheirNamesAndTheirSources) {
  EXPECT_EQ(value("by_source"), 6);
  EXPECT_EQ(value("by_name + x"), 17);
  EXPECT_EQ(value("count(tagged) + 10 * count(is_b)"), 11);
}

TEST_F(DefinedObjects, NeverStandInForAnotherColumn) {
  EXPECT_THAT([&] { return value("of_column"); }, refuses("define.of_column reads 'x'"));
  EXPECT_THAT([&] { return value("second"); }, refuses("define.second reads 'Jet'"));
}

TEST_F(DefinedObjects, CutOnSamples) {
  EXPECT_TRUE(SampleCuts(with_cut("count(is_b) == 1"), schema).admit(row.data()));
  EXPECT_FALSE(SampleCuts(with_cut("count(tagged) >= 2"), schema).admit(row.data()));
  EXPECT_FALSE(SampleCuts(with_cut("by_name > 10"), schema).admit(row.data()));
  EXPECT_THAT([&] { return SampleCuts(with_cut("lead > 25"), schema); }, refuses("selection.cut"));
}

TEST_F(DefinedObjects, TakeNoNewCutThatSamplesCannotFollow) {
  const Analysis trained = with_cut("second > 20"), changed = with_cut("second > 30");
  check_changed_cuts(trained, trained, schema, CutsApply::to_samples);
  check_changed_cuts(trained, changed, schema, CutsApply::to_samples_and_files);
  EXPECT_THAT([&] { check_changed_cuts(trained, changed, schema, CutsApply::to_samples); },
              refuses("define.second"));
  EXPECT_THAT(
      [&] { check_changed_cuts(analysis, changed, schema, CutsApply::to_samples_and_files); },
      refuses("selection.cut"));
}

}  // namespace
}  // namespace unsmear::test
