#include <gmock/gmock.h>

#include <cstdlib>
#include <fstream>
#include <sstream>

#include "unsmear/baselines/card/mmd.hpp"
#include "unsmear/measure/card/measurement_json.hpp"
#include "unsmear/spec/card_keys.hpp"
#include "unsmear/tag/card/tagger.hpp"
#include "unsmear/xsec/card/cross_section_keys.hpp"

#ifdef UNSMEAR_SIMULATE
#include "unsmear/simulate/simulation_keys.hpp"
#endif

namespace unsmear {
namespace {

struct Oven {
  std::string dish;
  double heat = 180;
  bool fan = false;
  std::optional<std::size_t> speed;
};

const KeyTable<Oven>& oven_keys() {
  static const KeyTable<Oven> table{
      "[oven]",
      {Key("dish", &Oven::dish, takes::text(), "What is baked.").required(),
       Key("heat", &Oven::heat, takes::number(1e-6, 250), "In °C."),
       Key("fan", &Oven::fan, takes::flag(), "Whether it turns."),
       Key("speed", &Oven::speed, takes::count(1, 3), "Of the fan.")
           .by_default("By the heat")
           .needs("oven.fan = true", &Oven::fan)}};
  return table;
}

Oven oven(const char* text) {
  const auto json = Json::parse(text);
  return oven_keys().read({json, "oven"});
}

TEST(Keys, WriteWhatTheyReadWithTheDefaultsAndWithoutOpenSettings) {
  EXPECT_EQ(oven_keys().write(oven(R"({"dish": "pie"})")),
            Json::parse(R"({"dish": "pie", "heat": 180.0, "fan": false})"));
  const char* whole = R"({"dish": "pie", "heat": 90.5, "fan": true, "speed": 2})";
  EXPECT_EQ(oven_keys().write(oven(whole)), Json::parse(whole));
  EXPECT_FALSE(oven_keys().write({.speed = 2}).contains("speed"));
}

TEST(Keys, NameWhatIsWrong) {
  for (const auto& [text, message] :
       {std::pair{"{}", "oven.dish is missing"},
        {R"({"dish": "pie", "heet": 1})", "did you mean 'heat'"},
        {R"({"dsh": "pie"})", "did you mean 'dish'"},
        {R"({"dish": "pie", "fan": true, "sped": 1})", "did you mean 'speed'"},
        {R"({"dish": "pie", "heat": 300})", "oven.heat is 300; give a number from"},
        {R"({"dish": "pie", "speed": 2})", "oven.speed needs oven.fan = true"}}) {
    EXPECT_THAT([&] { oven(text); },
                testing::ThrowsMessage<InputError>(testing::HasSubstr(message)));
  }
}

TEST(Keys, SuggestNoneThatWouldBeRefused) {
  EXPECT_THAT([] { oven(R"({"dish": "pie", "sped": 1})"); },
              testing::ThrowsMessage<InputError>(testing::Not(testing::HasSubstr("speed"))));
}

TEST(Keys, MakeATableForTheManual) {
  EXPECT_EQ(oven_keys().manual(), R"(| `[oven]` | Takes | Default | Meaning |
|-|-|-|-|
| `dish` | Text | Required | What is baked. |
| `heat` | 1e-6 to 250 | `180` | In °C. |
| `fan` | `true`, `false` | `false` | Whether it turns. |
| `speed` | 1 to 3 | By the heat | Of the fan. |
)");
}

// `make tables` runs this with UNSMEAR_WRITE_TABLES, which first puts them there.
TEST(Manual, HasTheTablesThatTheKeysMake) {
  const std::vector<std::pair<std::string, std::string>> tables{
      {"card", data_keys().manual()},
      {"card", object_keys().manual()},
      {"card", network_keys().manual()},
      {"card", training_keys().manual()},
      {"baselines", mmd_keys().manual()},
      {"jets", collection_keys().manual()},
      {"tag", tagger_keys().manual()},
      {"matrix-elements", theory_keys().manual()},
      {"measure", parameter_keys().manual()},
      {"measure", nuisance_keys().manual()},
      {"measure", background_keys().manual()},
      {"measure", fit_keys().manual()},
      {"xsec", cross_section_keys().manual()},
      {"xsec", luminosity_keys().manual()},
      {"xsec", sample_keys().manual()},
      {"xsec", systematic_keys().manual()},
      {"xsec", observable_keys().manual()},
      {"xsec", slice_keys().manual()},
      {"xsec", prediction_keys().manual()},
      {"xsec", method_keys().manual()},
      {"xsec", uncertainty_keys().manual()},
      {"xsec", check_keys().manual()},
      {"xsec", output_keys().manual()},
#ifdef UNSMEAR_SIMULATE
      {"simulate", simulation_keys().manual()},
      {"simulate", delphes_keys().manual()},
      {"simulate", column_keys().manual()},
      {"simulate", drawn_parameter_keys().manual()},
      {"simulate", generator_cut_keys().manual()},
#endif
  };
  for (const auto& [page, table] : tables) {
    const auto path = UNSMEAR_SOURCE "/docs/" + page + ".md";
    auto text = (std::stringstream() << std::ifstream(path).rdbuf()).str();
    const auto start = table.substr(0, table.find(" Default |"));
    const std::size_t first = text.find(start);
    ASSERT_NE(first, std::string::npos) << path << " needs a row that starts with " << start;
    const auto written = [&] { return text.substr(first, text.find("\n\n", first) + 1 - first); };
    if (std::getenv("UNSMEAR_WRITE_TABLES") != nullptr)
      std::ofstream(path) << text.replace(first, written().size(), table);
    EXPECT_EQ(written(), table) << "run `make tables`";
  }
}

}  // namespace
}  // namespace unsmear
