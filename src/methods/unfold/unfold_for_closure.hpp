#pragma once

#include "unsmear/runtime/model_parts.hpp"
#include "unsmear/train/fit.hpp"
#include "unsmear/unfold/checks/unfolded_sample.hpp"
#include "unsmear/unfold/observables.hpp"

namespace unsmear {

/// What all models of a report are judged by.
struct ClosureTest {
  const Observables& observables;
  const Dataset& events;  ///< As the observables take them, with their `file_rows`.
  EventTable measured;    ///< Their given rows `with_best_jets`, for the reco-level curves.
  Draw draw;
};

/// Unfolds the test's events and gathers all by which the result is judged. `events` are the same
/// as this model takes them. Gives the `sampling_warnings` to the monitor.
UnfoldedSample unfold_for_closure(const Model& model, const Dataset& events,
                                  const ClosureTest& test, const FitOptions& options);

/// Gives each example event its ABC posterior among `simulated`.
void add_abc_posteriors(const ClosureTest& test, const Dataset& simulated, UnfoldedSample& sample);

/// Trains a classifier to tell (truth, reco) from (sample, reco), and sets the `classifier` and the
/// `sample_scores` of `result`, unless the events are too few. `samples` has a truth row for each
/// event, and `flags` are those of the sampling. It uses the result's `evening`.
/// Defined in two_sample_test.cpp.
void add_two_sample_test(const Model& model, const Dataset& events, std::span<const double> samples,
                         std::span<const std::uint8_t> flags, FitOptions options,
                         UnfoldedSample& result);

}  // namespace unsmear
