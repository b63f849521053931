// Padded and jagged copies of the same events give the same values.

#include <cmath>
#include <set>

#include "support/list_events.hpp"
#include "support/scratch.hpp"
#include "unsmear/base/random.hpp"
#include "unsmear/base/text.hpp"
#include "unsmear/expr/functions.hpp"

namespace unsmear::test {
namespace {

std::string call_text(const std::string& name, const std::vector<std::string>& arguments) {
  if (name == "[]") return formatted("({})[{}]", arguments[0], arguments[1]);
  if (name == "[:]") return formatted("({})[{}:{}]", arguments[0], arguments[1], arguments[2]);
  if (std::isalpha(name[0]) != 0) return formatted("({}({}))", name, join(arguments));
  return formatted("(({}) {} ({}))", arguments[0], name, arguments[1]);
}

void expect_same_values(const Column& padded, const Column& jagged, const std::string& text) {
  ASSERT_EQ(padded.offsets, jagged.offsets) << text;
  ASSERT_THAT(padded.values, testing::Pointwise(testing::NanSensitiveDoubleEq(), jagged.values))
      << text;
}

/// Calls every function on random operands, among which are the results of earlier calls.
void compare_every_function(ListLayout layout, const std::set<std::string>& left_out) {
  const ListEvents jagged({}), padded(layout);
  const std::vector<std::string> numbers{"n", "0", "1", "-2", "count(Muon)"};
  const std::vector<std::string> basic = {"jets",
                                          "Muon",
                                          "merge(Muon, jets)",
                                          "sum(jets)",
                                          "sort(Muon)[0]",
                                          "pt(jets)",
                                          "eta(Muon)",
                                          "not pt(jets) > 40",
                                          "1 * jet_match",
                                          "1 * Muon_flags",
                                          "btag * (pt(jets) > 0)",
                                          "merge(n, n, n, 1)"};
  std::vector<std::string> derived = basic;
  std::map<std::string, int> compared;
  Random random(3);
  for (int round = 0; round < 8; ++round) {
    for (const auto& function : all_functions()) {
      // numbers() is there to show an array as it is stored.
      if (function.gives == Function::Gives::as_stored || function.name.starts_with('(')) continue;
      if (left_out.contains(function.name)) continue;
      // Functions of whole lists have the most ways to go wrong.
      const bool rearranges = function.gives == Function::Gives::items_of_first ||
                              function.gives == Function::Gives::items_of_all;
      for (int tries = 0, wanted = rearranges ? 12 : 2; tries < 300 && wanted > 0; ++tries) {
        const auto spare =
            std::min<std::size_t>(function.max_arguments, 4) - function.min_arguments;
        std::vector<std::string> arguments(function.min_arguments + random.below(spare + 1));
        for (auto& argument : arguments) {
          const auto& pool = *std::array<const std::vector<std::string>*, 3>{
              &numbers, &basic, &derived}[random.below(3)];
          argument = pool[random.below(pool.size())];
        }
        const auto text = call_text(function.name, arguments);
        Column expected;
        try {
          expected = jagged(text);
        } catch (const InputError&) {
          continue;
        }
        Column found;
        ASSERT_NO_THROW(found = padded(text)) << text;
        ASSERT_NO_FATAL_FAILURE(expect_same_values(found, expected, text));
        // A list that has gaps of its own making is no jagged list any more.
        const bool has_gaps =
            function.name == "finite" || jagged(text, Padding::kept).items() != expected.items();
        if (text.size() < 120 && expected.is_list() && !has_gaps) derived.push_back(text);
        ++compared[function.name];
        --wanted;
      }
      compared.try_emplace(function.name, 0);
    }
  }
  for (const auto& [name, count] : compared) EXPECT_GE(count, 8) << name;
}

TEST(PaddedLists, AgreeWithJaggedOnesInEveryFunction) {
  for (const double filler : {0.0, -999.0, std::nan("")}) {
    SCOPED_TRACE(filler);
    compare_every_function({filler}, {});
  }
  compare_every_function({std::nan(""), true}, {});
}

TEST(PaddedLists, AgreeDespiteHolesExceptInPlacesFromTheFront) {
  compare_every_function({0, true}, {"[]", "[:]", "take"});
  const ListEvents jagged({}), padded({0, true});
  for (const char* text : {"jets[-1]", "jets[-3:]", "Muon[:-1]", "sort(jets)[1]", "Muon_flags[-2]",
                           "jets[btag == 0][-1]", "jets[pt(jets) > 0][1]"}) {
    expect_same_values(padded(text), jagged(text), text);
  }
}

TEST(PaddedLists, KeepTheMeaningOfAPlaceAfterAHole) {
  // No electron, a muon, and a jet.
  const Batch event{1, {{"a", Column::lists({0, 0, 0, 0, 5, 3, 0, 4, 13, 5, 0, 12}, 3, 4)}}};
  const auto value = [&](const char* text) {
    return evaluate_numbers(parse_expression(text), event)[0];
  };
  EXPECT_THAT(value("pt(a[0])"), testing::IsNan());
  EXPECT_EQ(value("pt(a[1])"), 3);
  EXPECT_EQ(value("sum(pt(a[2:]))"), 5);
}

TEST(PaddedLists, KeepThePlaceOfAMissingParticleThatIsMerged) {
  for (const auto& events : {ListEvents({}), ListEvents({0})}) {
    for (const char* text : {"merge(merge(Muon[0], Muon[1]), jets)[2]", "merge(Muon, jets[0])[-1]",
                             "merge(take(Muon, merge(0, 2)), jets)[2]"}) {
      expect_same_values(events(text), events("jets[0]"), text);
    }
  }
}

TEST(PaddedLists, ChooseAmongThePlainNumbersBesideThem) {
  for (const double filler : {0.0, -1.0, -999.0}) {
    const ListEvents jagged({}), padded({filler});
    for (const char* text :
         {"jets[btag][-1]", "jets[btag < 1][-1]", "btag[not pt(jets) > 40][-1]",
          "sort(jets, -btag)[0]", "sort(btag, eta(jets))[0]", "min(btag + 0 * pt(jets))",
          "jets[1:][btag[1:] == 0]", "merge(jets, Muon)[merge(btag, Muon_flags) == 0][0]",
          "Muon_pt[-1]", "min(Muon_pt)", "count(Muon_flags)", "take(Muon, jet_match)",
          "pt(jets[1:]) - pt(jets[:-1])", "jets[-2:][jet_match[-2:] > 0]",
          "jets * exp(eta(jets))"}) {
      expect_same_values(padded(text), jagged(text), text);
    }
  }
}

TEST(PaddedLists, AreNotPairedWithPlainNumbersThatWereCountedOtherwise) {
  const ListEvents padded({0});
  for (const char* text :
       {"jets[-2:][btag[-2:] > 0]", "sort(jets, -btag)[sort(btag, -btag) > 0]"}) {
    EXPECT_THAT([&] { return padded(text); }, refuses("btag[pt(jets) > 0]")) << text;
  }
}

TEST(PaddedLists, KeepTheirLengthAndTheirStoredNumbersAsInputs) {
  const Batch event{1, {{"a", Column::lists({5, 3, 0, 4, 0, 0, 0, 0}, 2, 4)}}};
  EXPECT_THAT(evaluate(parse_expression("pt(a) > 1"), event).values, testing::ElementsAre(1, 0));
  EXPECT_EQ(evaluate(parse_expression("numbers(a)"), event).values, event.columns.at("a").values);
  EXPECT_THAT(ListEvents({-1})("Muon_pt[2]").values, testing::Contains(-1));
}

TEST(PaddedLists, HaveNoCountWhereNaNMayBePadding) {
  const Batch event{1, {{"a", Column::lists({5, 3, 0, 4, NAN, NAN, NAN, NAN}, 2, 4)}}};
  EXPECT_THAT(evaluate_numbers(parse_expression("count(a)"), event)[0], testing::IsNan());
}

}  // namespace
}  // namespace unsmear::test
