#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <vector>

#include "unsmear/stats/ranked_samples.hpp"
#include "unsmear/stats/weighted.hpp"
#include "unsmear/unfold/checks/unfolded_sample.hpp"

// Tests of the few events that the bulk's statistics hardly see.

namespace unsmear {

/// The closure of a weighted distribution in bins that hold equally many events. In a steeply
/// falling spectrum, bins of equal weight would leave the whole tail to the last one.
struct ClosureByCount {
  std::vector<double> cuts;          ///< The inner edges. The outer bins are open.
  std::vector<std::size_t> bins;     ///< The bins with enough effective events.
  std::vector<Estimate> deviations;  ///< (unfolded − truth) / truth, for each of these.
};

/// `evening` is that of the `UnfoldedSample`. Returns nothing where no bin has enough events.
std::optional<ClosureByCount> closure_by_count(const RankedSamples& posterior, WeightedRows rows,
                                               std::span<const double> evening);

/// Returns the outer slices of a classifier's score: the share of truths that score above all but
/// 1% of the samples, and the share of samples that score below all but 1% of the truths, each less
/// the other kind's share there. The first are truths where the model puts nothing, and the second
/// samples where no truth lies.
std::array<Estimate, 2> score_tails(const ClassifierScores& scores, WeightedRows rows);

// Strays are values that lie far from the rest of their event's. A rank tells only that a truth is
// the outermost of K + 1 values, as two in K + 1 rightly are. It cannot tell how far out that is.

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
