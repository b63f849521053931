#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "support/toy_process.hpp"
#include "support/toy_radiation.hpp"
#include "unsmear/stats/arrays.hpp"
#include "unsmear/unfold/train_unfolding.hpp"
#include "unsmear/xsec/adapt_model.hpp"

namespace unsmear {
namespace {

TEST(Adapt, RefitsAnAssignmentNetworkSetEncodersAndBayesianWeights) {
  use_threads(1);
  auto card = test::toy_zw_card();
  card.collections.encoding = ObjectEncoding::set;
  card.network = {.blocks = 2, .hidden = std::vector<std::size_t>{16}, .bayesian = true};
  card.training.steps = 60;
  card.training.batch_size = 128;
  const auto simulation = test::toy_radiation(1500, 1), other = test::toy_radiation(500, 2);
  const auto coordinates = Coordinates::fit(card, simulation);
  TrainingSet set(coordinates, simulation.size());
  set.add(coordinates, simulation, 1);
  const Model given(train_unfolding(card, coordinates, set, {}));
  ASSERT_TRUE(given.parts().assignment_network && !given.parts().encoders.empty());

  Model model = given;
  std::vector<TensorFile> states;
  const Dataset data{.reco = other.reco, .weights = other.weights};
  const auto result =
      adapt_model(model, simulation, data, {0, true},
                  {.save_checkpoint = [&](const TensorFile& state) { states.push_back(state); }});
  // From the state after the fit, only the refit is made again, and ends as before.
  ASSERT_EQ(states.size(), 2);
  Model resumed = given;
  int saves = 0;
  adapt_model(resumed, simulation, data, {0, true},
              {.save_checkpoint = [&](const TensorFile&) { ++saves; }, .resume = states[0]});
  EXPECT_EQ(saves, 1);
  EXPECT_EQ(resumed.serialise(), model.serialise());
  EXPECT_TRUE(result.is_changed);
  const auto restored = Model::parse(model.serialise());
  EXPECT_TRUE(restored.is_bayesian());
  EXPECT_NE(restored.parts().encoders[0]->parameters(), given.parts().encoders[0]->parameters());
  EXPECT_NE(restored.parts().assignment_network->parameters(),
            given.parts().assignment_network->parameters());
  // Going on with the training must improve on a short one, which a misplaced weight would not.
  const auto mean_log_density = [&](const Model& own) {
    const auto values = own.log_density_rows(other.truth.values, other.reco.values);
    return weighted_mean(values, defined_rows(values, all_rows(other.weights))).value;
  };
  EXPECT_GT(mean_log_density(restored), mean_log_density(given));
}

}  // namespace
}  // namespace unsmear
