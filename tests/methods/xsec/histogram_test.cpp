#include "unsmear/xsec/commands.hpp"

#include <gmock/gmock.h>

#include "support/scratch.hpp"
#include "unsmear/base/errors.hpp"
#include "unsmear/base/json.hpp"
#include "unsmear/io/writer.hpp"

namespace unsmear {
namespace {

TEST(Histogram, FollowsTheFilesRulesAndUnitAndRefusesAMissingMember) {
  const test::Scratch folder;
  OutputLayout layout{.provenance = {{"unit", "MeV"}, {"sources", R"({
      "pdf": {"rule": "hessian_pairs", "members": ["up", "2"], "scale": 0.5},
      "shower": {"rule": "one_sided", "members": ["up"]}})"}}};
  Batch batch{.events = 2};
  const auto add = [&](const std::string& name, std::vector<double> values) {
    const std::size_t width = values.size() / 2;
    layout.per_event.push_back({name});
    if (width > 1) layout.per_event.back().shape = {width};
    batch.columns[name] = {std::move(values), width};
  };
  add("Z_pt", {30'000, 70'000});
  for (const char* name : {"Z_eta", "Z_phi", "Z_mass"}) add(name, {0, 0});
  add("weight", {10, 20});
  add("weight_data_replicas", {9, 11, 20, 20});
  add("weight_pdf_up", {14, 20});
  add("weight_pdf_2", {10, 28});
  const auto writer = create_writer(folder / "weights.h5", layout);
  writer->write(batch, {});
  writer->finish();

  HistogramOptions options{folder / "weights.h5", "pt(Z)", {0, 50, 100}};
  EXPECT_THAT([&] { histogram(options, {}); },
              testing::ThrowsMessage<InputError>(testing::HasSubstr("lacks weight_shower_up")));
  options.without = {"shower"};
  const auto json = parse_json(histogram(options, {}));
  EXPECT_EQ(json["values"], Json({10, 20}));
  EXPECT_THAT(json["covariance"].get<std::vector<double>>(),
              testing::Pointwise(testing::DoubleNear(1e-12), {2 + 1, -2, -2, 4}));
}

}  // namespace
}  // namespace unsmear
