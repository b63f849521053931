// Only the runtime gives the density of an unfolding or a fold. These values come from the release
// that stored the models, and are never made anew.

#include <gmock/gmock.h>

#include <fstream>

#include "support/stored_models.hpp"
#include "unsmear/base/json.hpp"

namespace unsmear::test {
namespace {

TEST(StoredModels, GiveTheDensitiesOfTheirSamples) {
  const auto pinned =
      Json::parse(std::ifstream(UNSMEAR_SOURCE "/tests/models/outputs/densities.json"));
  const auto toy = toy_zw(20, 1);
  for (const char* kind : {"unfold", "jets", "fold"}) {
    const auto model = Model::load(stored(kind));
    std::vector<double> densities;
    for (std::size_t e = 0; e < toy.events(); ++e) {
      const auto given = conditions(model, toy, e);
      for (const auto& sample : model.unfold(given, {.samples = 2, .event = e}).samples)
        densities.push_back(model.log_density(sample, given));
    }
    EXPECT_THAT(densities, testing::Pointwise(testing::DoubleNear(2e-3),
                                              pinned.at(kind).get<std::vector<double>>()))
        << kind;
  }
}

}  // namespace
}  // namespace unsmear::test
