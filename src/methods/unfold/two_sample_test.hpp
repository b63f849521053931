#pragma once

#include "unsmear/runtime/model_parts.hpp"
#include "unsmear/train/fit.hpp"
#include "unsmear/unfold/checks/unfolded_sample.hpp"

namespace unsmear {

/// Trains a classifier to tell (truth, reco) from (sample, reco), and sets the `classifier` and the
/// `sample_scores` of `result`, unless the events are too few. `samples` has a truth row for each
/// event, and `flags` are those of the sampling. It uses the result's `evening`.
void add_two_sample_test(const Model& model, const Dataset& events, std::span<const double> samples,
                         std::span<const std::uint8_t> flags, FitOptions options,
                         UnfoldedSample& result);

}  // namespace unsmear
