#pragma once

#include "unsmear/unfold/train_unfolding.hpp"

namespace unsmear {

/// Trains the members of a k-fold model, each as `train_unfolding` does. Throws InputError where
/// the events' `numbers` do not part them well.
ModelParts train_k_folds(const Analysis& analysis, const Coordinates& coordinates, TrainingSet set,
                         const FitOptions& options, const SamplerTraining& training = {});

/// Returns the folds of the first events, by which a model can tell that its training events have
/// come back with other numbers.
std::string leading_folds(std::span<const std::int64_t> numbers, std::size_t members);

}  // namespace unsmear
