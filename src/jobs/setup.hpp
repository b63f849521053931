#pragma once

#include <filesystem>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "unsmear/events/paired_sample.hpp"
#include "unsmear/jobs/jobs.hpp"

// What several jobs do before their work.

namespace unsmear {

/// Checks the device and sets the threads.
void prepare(const RunOptions& run);

bool is_model(const std::string& source);

/// Throws InputError for a model of another task, and names the command that takes it.
void require_task(const Analysis& analysis, Task task, const std::filesystem::path& model);

/// Points the analysis at other files. Truth files that went with the earlier ones cannot stay.
void use_files(Analysis& analysis, const std::vector<std::string>& data,
               const std::vector<std::string>& truth);

/// Throws InputError where an output is the card or model `recipe`, an event file, another input or
/// another output, or cannot be written. Empty paths are passed over.
void check_outputs(std::span<const std::filesystem::path> outputs,
                   const std::filesystem::path& recipe, const DataSpec& data,
                   std::span<const std::string> other_sources = {},
                   const std::filesystem::path& plugin = {});

inline constexpr const char* flag_meanings =
    "1: invalid, 2: unselected, 4: outside the training range, 8: too many members";

/// Empty where the model does not say.
std::string provenance_of(const std::map<std::string, std::string>& provenance,
                          const std::string& key);

/// Recognises the events that a model was trained on, under any file name.
std::string leading_events_fingerprint(const PairedSample& events);

}  // namespace unsmear
