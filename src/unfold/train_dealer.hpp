#pragma once

#include <span>

#include "unsmear/unfold/training_set.hpp"

namespace unsmear {

/// Learns p(deal | reco), as the softmax of one network's outputs for an event's views, from the
/// deals that match the truths. `weights` are those with which the flow is trained.
Mlp train_dealer(const Coordinates& coordinates, const TrainingSet& set,
                 std::span<const double> weights, FitOptions options);

}  // namespace unsmear
