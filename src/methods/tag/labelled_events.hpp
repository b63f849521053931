#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "unsmear/base/monitor.hpp"
#include "unsmear/common/options.hpp"
#include "unsmear/event/dataset.hpp"
#include "unsmear/spec/analysis.hpp"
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

/// Reads the usable events of a tagger's files, with the label of [truth], or else as the signal
/// beside the files of [background]. `schema` is a trained model's, or null to take it from the
/// events.
Dataset read_labelled(const Analysis& analysis, const EventSchema* schema, const Monitor& monitor);

/// Returns text such as "5000 signal and 4000 background".
std::string class_counts(const Dataset& events);

/// Lists all of a tagger's files, for a message.
std::string labelled_files(const Analysis& analysis);

/// Returns a fingerprint that recognises a tagger's training events under any file name.
std::string leading_events_fingerprint(const Dataset& events);

std::map<std::string, std::string> tagger_provenance(const TrainOptions& options,
                                                     const Analysis& analysis,
                                                     const Dataset& events);

}  // namespace unsmear
