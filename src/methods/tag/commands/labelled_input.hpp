#pragma once

#include <map>
#include <string>

#include "unsmear/base/monitor.hpp"
#include "unsmear/common/options.hpp"
#include "unsmear/spec/analysis.hpp"
#include "unsmear/tag/labelled_events.hpp"

namespace unsmear {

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
