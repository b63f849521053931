#pragma once

#include <span>
#include <vector>

#include "unsmear/unfold/baselines.hpp"
#include "unsmear/unfold/training_set.hpp"

namespace unsmear {

/// Fills in the open settings of `analysis` and trains its sampler. The model lacks its output
/// columns and provenance. Only an INN has `folding`.
ModelContent train_unfolding(Analysis analysis, Coordinates coordinates, const TrainingSet& set,
                             FitOptions options, const FoldingSet* folding = nullptr);

/// Tells the monitor what is about to be trained. Throws InputError for too many weights.
void announce_training(const Coordinates& coordinates, std::size_t weights,
                       const FitOptions& options);

/// Cuts the set encoders off the parameters that `fit_flow` has found, which leaves the flow's.
std::vector<SetEncoder> take_encoders(std::span<const SetLayout> sets,
                                      std::vector<float>& parameters);

}  // namespace unsmear
