#pragma once

#include "unsmear/dataset/event_reader.hpp"
#include "unsmear/runtime/model.hpp"

// What `unfold` writes of each collection that the model assigns.

namespace unsmear {

/// Returns the analysis with which to read the input. There each of those collections also has its
/// objects' indices in the stored list.
Analysis with_stored_indices(const Model& model, Analysis analysis);

void add_assignment_columns(const Model& model, ColumnSchema& per_sample, ColumnSchema& per_event);

/// The chunk was read `with_stored_indices`. `given` has a row for each of its events, and `rows`
/// has their samples.
void add_assignments(const Model& model, std::span<const double> given,
                     std::span<const double> rows, const BestAssignments& best, const Chunk& chunk,
                     Batch& samples, Batch& events);

}  // namespace unsmear
