#pragma once

#include <cstddef>
#include <vector>

#include "unsmear/unfold/checks/validation.hpp"

namespace unsmear {

/// Returns the joint distributions of up to four pairs of observables: the three most strongly
/// correlated in truth, featured ones first, and the one whose correlation the unfolding misses
/// most.
std::vector<ObservablePair> informative_pairs(const UnfoldedSample& sample, WeightedRows rows,
                                              const std::vector<std::size_t>& featured);

TruthAgainstPosterior truth_against_posterior(const UnfoldedSample& sample, WeightedRows rows,
                                              std::size_t observable);

}  // namespace unsmear
