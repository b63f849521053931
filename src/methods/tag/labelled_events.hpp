#pragma once

#include <cstdint>
#include <string>
#include <vector>
#include "unsmear/event/dataset.hpp"
#include "unsmear/stats/weighted.hpp"

namespace unsmear {

// A tagger's events are a Dataset. Its reco table holds the inputs, and its truth table the label:
// 1 for signal and 0 for background.

/// Returns a dataset without events, for these inputs and the label.
Dataset labelled_dataset(EventSchema inputs);

inline bool is_signal(const Dataset& events, std::size_t event) {
  return events.truth.values[event] != 0;
}
inline const char* class_name(bool signal) { return signal ? "signal" : "background"; }

/// Returns the labels as `RankedScores` takes them.
std::vector<std::uint8_t> signal_flags(const Dataset& events);

std::vector<WeightedRow> class_rows(const Dataset& events, bool signal);
Dataset one_class(const Dataset& events, bool signal);

/// Throws InputError unless each class has a positive weight and `min_events` effective events.
void require_both_classes(const Dataset& events, double min_events);

/// Returns a fingerprint that tells these events from any others.
std::string events_fingerprint(const Dataset& events);

}  // namespace unsmear
