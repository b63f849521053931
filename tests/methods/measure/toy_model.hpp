#pragma once

#include <cmath>
#include <numbers>

#include "support/scratch.hpp"
#include "support/toy_thj.hpp"
#include "unsmear/base/output_file.hpp"
#include "unsmear/config/card.hpp"
#include "unsmear/measure/train_measurement.hpp"
#include "unsmear/runtime/model_file.hpp"

// Toy events of pp → t H j, and one model of them that all tests share.
namespace unsmear::test {

inline const ToyThj& toy() {
  static const ToyThj instance;
  return instance;
}

inline Dataset simulate(const std::vector<double>& angles, std::size_t each, std::uint64_t seed) {
  const Batch batch = toy().events(angles, each, Random(seed));
  Dataset events{.truth = {.values = batch.columns.at("hard").values},
                 .weights = std::vector(batch.events, 1.0),
                 .parameters = {parameter_schema({.parameters = {cp_angle}}),
                                batch.columns.at("alpha").values}};
  for (const char* name : {"t", "H", "q"}) events.truth.schema.add(name, Slot::Kind::particle, 1);
  for (const char* name : {"top", "higgs"}) events.reco.schema.add(name, Slot::Kind::particle, 1);
  events.reco.schema.add("jets", Slot::Kind::collection, 2);
  for (std::size_t e = 0; e < batch.events; ++e) {
    const auto reco = batch.columns.at("reco").event(e);
    if (reco[0] == 0) continue;
    events.truth_of.push_back(e);
    events.reco.values.insert(events.reco.values.end(), reco.begin(), reco.end());
    events.reco.values.push_back((reco[8] > 0 ? 1 : 0) + (reco[12] > 0 ? 1 : 0));
  }
  return events;
}

inline MeasurementModel train(const Dataset& events, const std::vector<std::string>& overrides,
                              FitOptions options = {}) {
  const Scratch folder;
  write_file(folder / "card.toml", toy_thj_card);
  return train_measurement(MeasurementAnalysis(read_card(folder / "card.toml", overrides)), events,
                           {}, std::move(options));
}

/// Returns a trained model that has been through its file.
inline const MeasurementModel& model() {
  static const auto instance = MeasurementModel::restore(
      ModelFile::parse(train(simulate(training_angles, 2000, 1), {}).serialise()));
  return instance;
}

inline double normal(double x, double sigma) {
  return std::exp(-x * x / (2 * sigma * sigma)) / (sigma * std::sqrt(2 * std::numbers::pi));
}

}  // namespace unsmear::test
