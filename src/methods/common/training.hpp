#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "unsmear/common/options.hpp"
#include "unsmear/spec/analysis.hpp"
#include "unsmear/train/fit.hpp"

// These helpers serve the trainings of all methods.

namespace unsmear {

/// Lets a trainer save its state beside `output`, and with `resume` start from a saved one. The
/// fingerprints tell this job's events and settings from those of any other. Throws InputError
/// where only another job's state could be resumed.
void use_checkpoint(FitOptions& options, const std::filesystem::path& output, bool resume,
                    const std::string& events, const std::string& settings);

/// Removes the saved states, which are of no use once the model has been written.
void remove_training_checkpoints(const std::filesystem::path& output);

/// Lets the trainer save its state, and with `options.resume` start from a saved one. `events` is a
/// fingerprint of all that it is trained on.
FitOptions fit_options(const TrainOptions& options, const Analysis& analysis,
                       const std::string& events, const Monitor& monitor);

/// Throws InputError where a kept column has the name of one that applying the model writes: one of
/// `written`, the flags or the weight. That is better refused before the training.
void check_kept_names(const DataSpec& data, std::vector<std::string> written);

std::map<std::string, std::string> training_provenance(const TrainOptions& options,
                                                       const Analysis& analysis, std::size_t events,
                                                       const std::string& leading_events);

}  // namespace unsmear
