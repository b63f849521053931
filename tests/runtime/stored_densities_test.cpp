// Only the runtime gives the density of an unfolding or a fold. These values come from the release
// that stored the models, and are never made anew.

#include <gmock/gmock.h>

#include <fstream>

#include "support/stored_models.hpp"
#include "unsmear/base/json.hpp"
#include "unsmear/runtime/model_file.hpp"
#include "unsmear/runtime/tagger.hpp"

namespace unsmear::test {
namespace {

TEST(StoredModels, GiveTheDensitiesOfTheirSamples) {
  const auto pinned =
      Json::parse(std::ifstream(UNSMEAR_SOURCE "/tests/models/outputs/densities.json"));
  const auto toy = toy_zw(20, 1);
  for (const char* kind : {"unfold", "jets", "fold"}) {
    const auto model = Model::load(stored(kind));
    std::vector<double> densities;
    for (std::size_t e = 0; e < toy.size(); ++e) {
      const auto given = conditions(model, toy, e);
      for (const auto& sample : model.unfold(given, {.samples = 2, .event = e}).samples)
        densities.push_back(model.log_density(sample, given));
    }
    EXPECT_THAT(densities, testing::Pointwise(testing::DoubleNear(2e-3),
                                              pinned.at(kind).get<std::vector<double>>()))
        << kind;
  }
}

TEST(StoredModels, GiveTheSameSamplesInTheNewestFormat) {
  const auto toy = toy_zw(5, 1);
  for (const char* kind : {"unfold", "jets", "fold", "generate", "inn", "gan", "vae"}) {
    const auto samples = [&](const Model& model) {
      std::vector<double> values;
      for (std::size_t e = 0; e < toy.size(); ++e) {
        for (const auto& sample : model.unfold(conditions(model, toy, e), {.event = e}).samples) {
          values.insert(values.end(), sample.row().begin(), sample.row().end());
        }
      }
      return values;
    };
    const auto model = Model::load(stored(kind));
    EXPECT_FALSE(samples(model).empty()) << kind;
    EXPECT_EQ(samples(Model::parse(model.serialise())), samples(model)) << kind;
  }
}

TEST(StoredModels, AreRefusedWithADamagedListOfAssignments) {
  for (const char* pointer :
       {"/coordinates/dealing/roles/1/slot", "/coordinates/dealing/roles/0/sister",
        "/coordinates/dealing/reference/0"}) {
    auto file = ModelFile::load(stored("jets"));
    file.json.at(Json::json_pointer(pointer)) =
        std::string(pointer).ends_with("reference/0") ? 99 : 0;
    EXPECT_THROW(Model::restore(file), InputError) << pointer;
  }
}

TEST(StoredModels, ATaggerIsRefusedWhereItsMethodDoesNotFitItsTensors) {
  auto file = ModelFile::load(stored("tag"));
  auto& method = file.json["spec"]["tagger"]["method"];
  method = method == "quantile" ? "quantil" : "quantile";
  EXPECT_THROW(Tagger::restore(file), InputError);
}

}  // namespace
}  // namespace unsmear::test
