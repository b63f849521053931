#pragma once

#include <vector>

#include "unsmear/unfold/training_set.hpp"

namespace unsmear {

/// Weights that give the same p(truth | reco) as the events' own, and train it better.
struct TrainingWeights {
  /// Times the `evening_factors` of the reco event. They keep their signs, and so their noise.
  std::vector<double> evened;
  std::vector<double> positive;  ///< The same, through `positive_weights` if any is negative.
};

/// Tells the monitor of what it changes.
TrainingWeights training_weights(const Analysis& analysis, const Coordinates& coordinates,
                                 const TrainingSet& set, const FitOptions& options);

}  // namespace unsmear
