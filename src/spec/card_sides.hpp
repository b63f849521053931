#pragma once

#include "unsmear/spec/analysis.hpp"

// Every flow samples `Analysis::truth` given `Analysis::reco`. For a fold these are the card's
// sides exchanged, and a generator is given a constant.

namespace unsmear {

/// The name of a generator's only condition, which is always 0.
inline constexpr const char* no_condition = "(nothing)";

/// From the sides as a card has them. Throws InputError for what the task cannot use.
Analysis from_card_sides(Analysis analysis);
Analysis to_card_sides(Analysis analysis);

/// The fold between the same objects as an unfolding, without its observables and slices.
Analysis fold_of(Analysis unfolding);

/// The card's tables that hold `Analysis::truth` and `Analysis::reco`.
inline const char* sampled_table(Task task) { return task == Task::fold ? "reco" : "truth"; }
inline const char* given_table(Task task) { return task == Task::fold ? "truth" : "reco"; }

/// Whether the selection cuts on what is sampled, and so applies to the samples.
inline bool selects_samples(Task task) { return task == Task::fold || task == Task::generate; }

}  // namespace unsmear
