#pragma once

#include <cstddef>

#include "unsmear/base/effective_events.hpp"
#include "unsmear/nn/flow_layout.hpp"

// The settings that a card leaves open. They depend on the data's size and not on the number of
// cores, so that a training can be repeated.

namespace unsmear {

NetworkSpec flow_network(NetworkSpec given, double events, std::size_t features);
TrainingSpec flow_training(TrainingSpec given, double events, std::size_t features);

/// Returns the passes over the events that `flow_training` plans with the default optimiser.
double flow_epochs(std::size_t features);
inline constexpr double min_flow_epochs = 13;

MlpLayout classifier_network(std::size_t inputs);
TrainingSpec classifier_training(double events, std::uint64_t seed);

}  // namespace unsmear
