#pragma once

#include <span>
#include <vector>

#include "unsmear/event/dataset.hpp"
#include "unsmear/runtime/model.hpp"
#include "unsmear/unfold/checks/assignment_sample.hpp"

// What the report needs of a model that assigns jets. Any other model is left as it is.

namespace unsmear {

/// Returns the given rows with each particle's jet of the best assignment at the place that
/// measures the particle in the card's `Process`. A particle without a jet has an absent one there.
/// The rows are only good for `Observables::append`.
EventTable with_best_jets(const Model& model, const Dataset& events);

/// Appends a record for each of some events. `samples` holds the same number of rows for each.
void record_assignments(const Model& model, std::span<const double> truth,
                        std::span<const double> given, std::span<const double> samples,
                        const BestAssignments& best, AssignmentSample& into);

}  // namespace unsmear
