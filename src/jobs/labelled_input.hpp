#pragma once

#include <string>

#include "unsmear/base/monitor.hpp"
#include "unsmear/spec/analysis.hpp"
#include "unsmear/tag/labelled_events.hpp"

namespace unsmear {

/// The usable events of a tagger's files, with the label of [truth], or else as the signal beside
/// the files of [background]. `side` is a trained model's, or null to take it from the events.
LabelledEvents read_labelled(const Analysis& analysis, const Side* side, const Monitor& monitor);

/// Such as "5000 signal and 4000 background".
std::string class_counts(const LabelledEvents& events);

/// All of a tagger's files, for a message.
std::string labelled_files(const Analysis& analysis);

/// Recognises the events that a tagger was trained on, under any file name.
std::string leading_events_fingerprint(const LabelledEvents& events);

}  // namespace unsmear
