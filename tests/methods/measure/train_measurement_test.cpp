#include "unsmear/measure/train_measurement.hpp"

#include <gmock/gmock.h>

#include "methods/measure/toy_model.hpp"

namespace unsmear::test {
namespace {

TEST(MeasurementModel, StoresThePointsOfItsScanAndGivesTheBroadFlowNothing) {
  EXPECT_EQ(model().analysis.measurement.parameters[0].points, 145);
  EXPECT_EQ(model().proposal.broad.coordinates.given.width(), 0);
}

TEST(MeasurementTraining, ResumesExactly) {
  const auto events = simulate(training_angles, 100, 1);
  const std::vector<std::string> brief{"training.steps=20"};
  FitOptions stopped, resumed;
  int steps = 0;
  stopped.monitor.progress = [&](const Progress& progress) {
    steps += progress.stage.starts_with("pT of") ? 1 : 0;
  };
  stopped.monitor.cancelled = [&] { return steps > 30; };
  stopped.save_checkpoint = [&](const TensorFile& state) { resumed.resume = state; };
  EXPECT_THROW(train(events, brief, stopped), Cancelled);
  ASSERT_TRUE(resumed.resume);
  EXPECT_TRUE(train(events, brief, resumed).serialise() == train(events, brief).serialise());
}

TEST(MeasurementTraining, RefusesSamplesThatWouldBiasIt) {
  const auto refusal = [](const auto& change) -> std::string {
    auto events = simulate({0, 90}, 400, 1);
    change(events);
    try {
      train(events, {"training.steps=1"});
    } catch (const InputError& error) {
      return error.what();
    }
    return "";
  };
  using testing::HasSubstr;
  EXPECT_THAT(refusal([](auto& e) { e.weights[3] = -1; }), HasSubstr("negative weights"));
  EXPECT_THAT(refusal([](auto& e) { e.truth.values.assign(e.truth.values.size(), 50); }),
              HasSubstr("total pT"));
  EXPECT_THAT(refusal([](auto& e) {
                for (std::size_t i = 0; i < e.size(); ++i)
                  e.truth.values[12 * i] += static_cast<double>(i % 9);
              }),
              HasSubstr("mass of truth.t varies"));
  EXPECT_THAT(refusal([](auto& e) {
                e.weights.resize(e.truth_of.size());
                for (std::size_t i = 0; i < e.size(); ++i) e.truth_of[i] = i;
              }),
              HasSubstr("keep the failed events"));
}

}  // namespace
}  // namespace unsmear::test
