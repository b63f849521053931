#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "support/stored_models.hpp"
#include "support/toy_decays.hpp"
#include "support/toy_radiation.hpp"
#include "unsmear/stats/arrays.hpp"
#include "unsmear/unfold/train_unfolding.hpp"
#include "unsmear/xsec/adapt_model.hpp"

namespace unsmear {
namespace {

Model briefly_trained(const Dataset& simulation, std::optional<ObjectOrder> order,
                      Analysis card = test::toy_zw_card()) {
  card.collections = {order, order ? ObjectEncoding::set : ObjectEncoding::padded};
  card.network = {.blocks = 2, .hidden = std::vector<std::size_t>{16}, .bayesian = true};
  card.training.steps = order ? 60 : 20;
  card.training.batch_size = 128;
  const auto coordinates = fit_coordinates(card, simulation);
  return Model(train_unfolding(card, coordinates, TrainingSet(coordinates, simulation, 1), {}));
}

/// Returns the adapted model, as its file holds it.
Model adapted_and_resumed(const Model& given, const Dataset& simulation,
                          const Dataset& other = test::toy_radiation(500, 2)) {
  Model model = given;
  std::vector<TensorFile> states;
  const Dataset data{.reco = other.reco, .weights = other.weights};
  const auto result =
      adapt_model(model, simulation, data, {0, true},
                  {.save_checkpoint = [&](const TensorFile& state) { states.push_back(state); }});
  // From the state after the fit, only the refit is made again, and ends as before.
  EXPECT_EQ(states.size(), 2);
  Model resumed = given;
  int saves = 0;
  adapt_model(resumed, simulation, data, {0, true},
              {.save_checkpoint = [&](const TensorFile&) { ++saves; }, .resume = states.at(0)});
  EXPECT_EQ(saves, 1);
  EXPECT_EQ(resumed.serialise(), model.serialise());
  EXPECT_TRUE(result.is_changed);
  auto restored = Model::parse(model.serialise());
  EXPECT_EQ(restored.is_bayesian(), given.is_bayesian());
  // Going on with the training must improve on a short one, which a misplaced weight would not.
  const auto mean_log_density = [&](const Model& own) {
    const auto values = own.log_density_rows(other.truth.values, other.reco.values);
    return weighted_mean(values, defined_rows(values, all_rows(other.weights))).value;
  };
  EXPECT_GT(mean_log_density(restored), mean_log_density(given));
  return restored;
}

TEST(Adapt, RefitsSetEncodersAndBayesianWeights) {
  use_threads(1);
  const auto simulation = test::toy_radiation(1500, 1);
  const Model given = briefly_trained(simulation, ObjectOrder::given);
  EXPECT_NE(adapted_and_resumed(given, simulation).parts().encoders.at(0)->parameters(),
            given.parts().encoders.at(0)->parameters());
}

TEST(Adapt, RefitsAReconstruction) {
  use_threads(1);
  // This truth has recoiled already, so its densities are exact and need no integral.
  using enum test::ToyDecays::Seen;
  const test::ToyDecays toy{
      {{"l", lepton}, {"q", light_jet}, {"r", light_jet}}, {{"W", 80, {"q", "r"}}}, {"l", "W"}};
  const auto simulation = toy.events(1500, 1);
  const Model given = briefly_trained(simulation, std::nullopt, toy.card());
  EXPECT_EQ(
      adapted_and_resumed(given, simulation, toy.events(500, 2)).assigned_collections().size(), 1);
}

TEST(Adapt, RefitsTheAssignmentNetworkOfAStoredModel) {
  use_threads(1);
  const Model given = Model::load(test::stored("jets"));
  EXPECT_NE(adapted_and_resumed(given, test::toy_radiation(1500, 1))
                .parts()
                .assignment_network->parameters(),
            given.parts().assignment_network->parameters());
}

}  // namespace
}  // namespace unsmear
