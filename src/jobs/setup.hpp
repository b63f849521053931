#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "unsmear/jobs/jobs.hpp"
#include "unsmear/jobs/outputs.hpp"
#include "unsmear/spec/analysis.hpp"

// From a command's options to the analysis that it runs, and the files that it reads.

namespace unsmear {

/// Checks the device and sets the threads.
void prepare(const RunOptions& run);

/// Throws InputError for a card of another task.
void require_task(const Analysis& analysis, Task task, const std::filesystem::path& card);

/// Points the analysis at other files. Truth files that went with the earlier ones cannot stay.
void use_files(Analysis& analysis, const std::vector<std::string>& data,
               const std::vector<std::string>& truth);

/// A model's analysis, pointed at files that need no truth.
Analysis applied_to(const std::vector<std::string>& data, const Analysis& trained,
                    std::span<const std::string> overrides);

/// The files of [background] are read as the signal's are, unless they name their own weight.
DataSpec background_data(const DataSpec& signal, const BackgroundSpec& background);

/// The sources of the truth, where they are not those of the reco events. ":TREE" stands for that
/// tree in each reco file.
std::vector<std::string> truth_sources(const DataSpec& data);

/// `files`, and those of `data`, of its truth and of `more` sources.
Paths input_files(Paths files, const DataSpec& data, std::span<const std::string> more = {});

}  // namespace unsmear
