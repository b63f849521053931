#pragma once

#include "unsmear/learn/fit.hpp"
#include "unsmear/runtime/model.hpp"
#include "unsmear/validate/unfolded_sample.hpp"

namespace unsmear {

/// Trains a classifier to tell (truth, reco) from (sample, reco), and sets the `classifier` and the
/// `sample_scores` of `result`, unless the events are too few. `samples` has a truth row for each
/// event, and `flags` are those of the sampling. It uses the result's `evening`.
void add_two_sample_test(const Model& model, const PairedSample& events,
                         std::span<const double> samples, std::span<const std::uint8_t> flags,
                         FitOptions options, UnfoldedSample& result);

}  // namespace unsmear
