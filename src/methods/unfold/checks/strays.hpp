#pragma once

#include <cstddef>

#include "unsmear/stats/ranked_samples.hpp"
#include "unsmear/stats/weighted.hpp"

// Values that lie far from the rest of their event's. A rank tells only that a truth is the
// outermost of K + 1 values, as two in K + 1 rightly are. It cannot tell how far out that is.

namespace unsmear {

/// With fewer, an event's samples do not tell the width of its posterior.
inline constexpr std::size_t min_samples_for_strays = 5;

/// Both are 0 for a right posterior of any shape, whose truth is like any of its samples. Distances
/// are in units of the shortest interval that holds over half of an event's distinct values.
struct Strays {
  /// The excess of truths where the model puts nothing: farther from the nearest other value than
  /// all but 1% of the samples are.
  Estimate truths;
  /// The excess of samples where no truth lies: farther from the median than all but 1% of the
  /// truths are. A false mode holds several samples of an event, so those are not isolated.
  Estimate samples;
};

/// Needs rows with Σw > 0, each with a truth and `min_samples_for_strays`.
Strays strays(const RankedSamples& posterior, WeightedRows rows);

}  // namespace unsmear
