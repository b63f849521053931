#include "unsmear/event/output_columns.hpp"

#include <gmock/gmock.h>

#include <cmath>

#include "unsmear/expr/binding.hpp"

namespace unsmear::test {
namespace {

TEST(OutputColumns, TakeTheFormOfTheInput) {
  using testing::ElementsAre;
  using testing::IsNan;
  ColumnSchema file{{"p4", Storage::float32, false, {2, 4}}};
  for (const char* name : {"Jet_pt", "Jet_eta", "Jet_phi", "Jet_mass"}) {
    file.push_back({name, Storage::float32, true});
  }
  const auto find = [&](std::string_view name) {
    const auto found = std::ranges::find(file, name, &ColumnInfo::name);
    return found != file.end() ? &*found : nullptr;
  };
  const Binder binder(file, find, [](std::string_view) {}, 1);

  EventSchema truth;
  std::vector<Expression> sources;
  for (const auto& [name, text] :
       {std::pair{"a", "p4[1]"}, {"b", "Jet[0]"}, {"c", "sort(Jet)[0]"}}) {
    truth.add(name, Slot::Kind::particle, 1);
    sources.push_back(binder.bind(text));
  }
  truth.add("m", Slot::Kind::number, 1);
  sources.push_back(binder.bind("mass(p4[0] + p4[1])"));
  const auto columns =
      derive_output_columns(truth, sources, [&](const std::string& name) { return *find(name); });
  const auto output = fill_output_columns(
      columns, truth, std::vector{5.0, 3.0, 0.0, 4.0, 5.0, 0.0, 3.0, 0.0, 1.0, 1.0, 0.0, 0.0, 80.0},
      1e-3);
  EXPECT_THAT(output.columns.at("m").values, ElementsAre(80000));
  EXPECT_THAT(output.columns.at("p4").values,
              ElementsAre(IsNan(), IsNan(), IsNan(), IsNan(), 5000, 3000, 0, 4000));
  EXPECT_THAT(output.columns.at("Jet_pt").values, ElementsAre(3000));
  EXPECT_THAT(output.columns.at("Jet_phi").values,
              ElementsAre(testing::DoubleNear(M_PI / 2, 1e-9)));
  EXPECT_THAT(output.columns.at("Jet_mass").values, ElementsAre(4000));
  EXPECT_THAT(output.columns.at("c").values, ElementsAre(1000, 1000, 0, 0));
}

}  // namespace
}  // namespace unsmear::test
