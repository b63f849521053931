#pragma once

#include "unsmear/runtime/model_parts.hpp"
#include "unsmear/train/fit.hpp"
#include "unsmear/unfold/checks/unfolded_sample.hpp"
#include "unsmear/unfold/observables.hpp"

namespace unsmear {

struct ClosureSample {
  UnfoldedSample sample;
  RecoProfile profile;
  std::vector<std::uint8_t> flags;
};

/// What all models of a report are judged by.
struct ClosureTest {
  const Observables& observables;
  const Dataset& events;  ///< As the observables take them, with their `file_rows`.

  Draw draw;
};

/// Unfolds the test's events and gathers all by which the result is judged. `events` are the same
/// as this model takes them.
ClosureSample unfold_for_closure(const Model& model, const Dataset& events, const ClosureTest& test,
                                 const FitOptions& options);

/// Gives each example event its ABC posterior among `simulated`.
void add_abc_posteriors(const ClosureTest& test, const Dataset& simulated, UnfoldedSample& sample);

}  // namespace unsmear
