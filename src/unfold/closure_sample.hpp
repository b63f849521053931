#pragma once

#include "unsmear/learn/fit.hpp"
#include "unsmear/runtime/model.hpp"
#include "unsmear/unfold/observables.hpp"
#include "unsmear/validate/unfolded_sample.hpp"

namespace unsmear {

struct ClosureSample {
  UnfoldedSample sample;
  RecoProfile profile;
  std::vector<std::uint8_t> flags;
};

/// What all models of a report are judged by.
struct ClosureTest {
  const Observables& observables;
  const PairedSample& events;          ///< As the observables take them.
  std::span<const std::int64_t> rows;  ///< Each event's row in its file.
  Draw draw;
};

/// Unfolds the test's events and gathers all by which the result is judged. `events` are the same
/// as this model takes them.
ClosureSample unfold_for_closure(const Model& model, const PairedSample& events,
                                 const ClosureTest& test, const FitOptions& options);

/// Gives each example event its ABC posterior among `simulated`.
void add_abc_posteriors(const ClosureTest& test, const PairedSample& simulated,
                        UnfoldedSample& sample);

}  // namespace unsmear
