#pragma once

#include "unsmear/learn/fit.hpp"
#include "unsmear/xsec/experiment.hpp"

// Other unfoldings of the same events, in numbers of events. Both start from the simulation as it
// is.

namespace unsmear {

/// Iterative Bayesian unfolding of each observable by itself, from its reconstructed value in the
/// same bins and one more for all that lies outside. The total is the first observable's.
BinValues unfold_binned(const Frame& frame, const Experiment& experiment, std::size_t iterations);

/// OmniFold (Andreassen et al. 2020). An iteration reweights the selected, simulated events by a
/// classifier of the data against simulation and backgrounds, and then learns those weights as a
/// function of the truth. That function also reweights the misses.
BinValues unfold_omnifold(const Frame& frame, const Experiment& experiment, std::size_t iterations,
                          FitOptions options);

}  // namespace unsmear
