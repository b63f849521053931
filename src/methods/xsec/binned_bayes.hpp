#pragma once

#include "unsmear/xsec/experiment.hpp"

namespace unsmear {

/// Unfolds each observable by itself with D'Agostini's method, in numbers of events, from its
/// reconstructed value in the same bins and one more for all that lies outside. It starts from the
/// simulation as it is. The total is the first observable's.
BinValues unfold_binned(const TruthBinning& binning, const Experiment& experiment,
                        std::size_t iterations);

}  // namespace unsmear
