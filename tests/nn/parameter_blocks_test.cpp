#include "unsmear/nn/parameter_blocks.hpp"

#include <set>

#include "support/random_flow.hpp"
#include "support/scratch.hpp"
#include "unsmear/nn/encoders/set_encoder.hpp"
#include "unsmear/nn/stored_networks.hpp"

namespace unsmear::test {
namespace {

void expect_tiling(const ParameterBlocks& blocks, std::size_t parameters) {
  std::size_t end = 0;
  for (const auto& block : blocks) {
    EXPECT_EQ(block.offset, end) << block.name;
    EXPECT_GT(block.size(), 0) << block.name;
    end = block.end();
  }
  EXPECT_EQ(end, parameters);
}

Mlp random_mlp(std::size_t inputs, Activation activation) {
  const auto layout = lay_out_mlp(inputs, std::vector<std::size_t>{7, 2}, activation);
  return {layout, normals(layout.back().end(), 1)};
}

TEST(ParameterBlocks, TileEveryKindOfFlowUnderNamesOfTheirOwn) {
  for (const auto& layout : every_kind_of_flow()) {
    const auto blocks = blocks_of(layout);
    expect_tiling(blocks, layout.parameters());
    std::set<std::string> names;
    for (const auto& block : blocks) EXPECT_TRUE(names.insert(block.name).second) << block.name;
  }
}

TEST(ParameterBlocks, NameAPerceptronsTensors) {
  const auto mlp = random_mlp(3, Activation::prelu);
  const auto named = [](const char* name, bool is_weight, float start) {
    return testing::FieldsAre(name, testing::_, testing::_, is_weight, start);
  };
  EXPECT_THAT(
      blocks_of(mlp.layout()),
      testing::ElementsAre(named("layers.0.weight", true, 0), named("layers.0.bias", false, 0),
                           named("layers.0.slopes", false, leak), named("layers.1.weight", true, 0),
                           named("layers.1.bias", false, 0)));
  expect_tiling(blocks_of(mlp.layout()), mlp.parameters().size());
}

TEST(ParameterBlocks, OfAnEncoderFollowTheFlows) {
  const auto layout = chain_flow();
  const Encoders encoders{std::make_shared<SetEncoder>(2, random_mlp(3, Activation::relu))};
  auto blocks = blocks_of(layout);
  append_blocks(blocks, encoders[0]->blocks());
  expect_tiling(blocks, layout.parameters() + encoders[0]->parameters().size());

  const auto all = normals(blocks.back().end(), 2);
  auto rest = all;
  const auto trained = take_parameters(encoders, rest);
  EXPECT_EQ(rest.size(), layout.parameters());
  std::ranges::copy(trained[0]->parameters(), std::back_inserter(rest));
  EXPECT_EQ(rest, all);
}

TEST(ParameterBlocks, OfEveryKindOfFlowSurviveStorage) {
  for (const auto& layout : every_kind_of_flow()) {
    const Flow flow(layout, random_parameters(layout, 1), random_spread(layout));
    TensorFile file, again;
    const Json json = store_flow(flow, "flow", file);
    const auto restored =
        restore_flow(Setting(json, ""), "flow", TensorFile::parse(file.serialise()));
    EXPECT_EQ(restored.parameters(), flow.parameters());
    EXPECT_EQ(restored.sampled(Random(1)).parameters(), flow.sampled(Random(1)).parameters());
    EXPECT_NE(restored.sampled(Random(1)).parameters(), flow.parameters());
    EXPECT_EQ(store_flow(restored, "flow", again), json);
    EXPECT_EQ(again.serialise(), file.serialise());
  }
}

TEST(ParameterBlocks, AreRefusedWhereOneIsMissingShortOrNotFinite) {
  const auto mlp = random_mlp(3, Activation::prelu);
  TensorFile file;
  const Json json = store_mlp(mlp, "mlp", file);
  EXPECT_EQ(restore_mlp(Setting(json, ""), "mlp", file).parameters(), mlp.parameters());
  for (const auto& block : blocks_of(mlp.layout())) {
    std::array damaged{file, file, file};
    damaged[0].tensors.erase("mlp." + block.name);
    damaged[1].put("mlp." + block.name, std::vector<float>(block.size() - 1));
    damaged[2].put("mlp." + block.name, std::vector<float>(block.size(), NAN));
    for (const auto& own : damaged) {
      EXPECT_THROW(restore_mlp(Setting(json, ""), "mlp", own), InputError) << block.name;
    }
  }
}

TEST(SetEncoder, SurvivesStorageOnlyForObjectsOfItsOwnWidth) {
  const SetEncoder encoder(4, random_mlp(3, Activation::relu));
  TensorFile file;
  const Json json = encoder.store("set", file);
  const auto inputs = normals(24, 1);
  EXPECT_EQ(Encoder::restore(Setting(json, ""), "set", file, 4, 3)->encode(inputs),
            encoder.encode(inputs));
  EXPECT_THAT([&] { Encoder::restore(Setting(json, ""), "set", file, 2, 6); }, refuses("damaged"));
}

}  // namespace
}  // namespace unsmear::test
