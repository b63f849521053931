#pragma once

#include <vector>

#include "unsmear/unfold/training_set.hpp"

namespace unsmear {

/// Weights that give the same p(truth | reco) as the events' own, and train it better.
struct TrainingWeights {
  /// The weights times the `evening_factors` of the given objects. They keep their signs.
  std::vector<double> evened;
  std::vector<double> positive;  ///< `evened`, through `positive_weights` if any is negative.
  /// The effective number of independent events. It counts the noise of negative weights, which
  /// `positive` only hides.
  double independent = 0;
};

/// Tells the monitor of what it changes. Without `may_even`, the factors are all 1.
TrainingWeights training_weights(const Analysis& analysis, const Coordinates& coordinates,
                                 const TrainingSet& set, const FitOptions& options,
                                 bool may_even = true);

}  // namespace unsmear
