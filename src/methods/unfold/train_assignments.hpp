#pragma once

#include <span>

#include "unsmear/unfold/training_set.hpp"

namespace unsmear {

/// Learns p(assignment | reco), as the softmax of one network's outputs for an event's views, from
/// the assignments that match the truths. `weights` are those with which the flow is trained.
Mlp train_assignment_network(const Coordinates& coordinates, const TrainingSet& set,
                             std::span<const double> weights, FitOptions options);

}  // namespace unsmear
