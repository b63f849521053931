#pragma once

#include <filesystem>
#include <span>
#include <string>

#include "unsmear/exec/options.hpp"
#include "unsmear/exec/outputs.hpp"
#include "unsmear/spec/analysis.hpp"

// These functions turn a command's options into the analysis that it runs and the files it reads.

namespace unsmear {

/// Throws InputError for a card of another task.
void require_task(const Analysis& analysis, Task task, const std::filesystem::path& card);

/// Points the analysis at other files. Truth files that went with the earlier ones cannot stay.
void use_files(Analysis& analysis, const EventSources& data, const EventSources& truth,
               const RunOptions& run);

/// Gives their arrays to those sources of a card that name events in memory.
void attach_arrays(EventSources& sources, const RunOptions& run);

/// Returns a model's analysis, pointed at files that need no truth.
Analysis applied_to(const EventSources& data, const Analysis& trained,
                    std::span<const std::string> overrides);

/// The files of [background] are read as the signal's are, unless they name their own weight.
DataSpec background_data(const DataSpec& signal, const BackgroundSpec& background);

/// Returns the sources of the truth, where they are not those of the reco events. ":TREE" stands
/// for that tree in each reco file.
EventSources truth_sources(const DataSpec& data);

/// Returns `files`, and those of `data`, of its truth and of `more` sources.
Paths input_files(Paths files, const DataSpec& data, const EventSources& more = {});

}  // namespace unsmear
