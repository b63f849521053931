#pragma once

#include <array>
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

}  // namespace unsmear
