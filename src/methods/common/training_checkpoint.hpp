#pragma once

#include <filesystem>
#include <string>

#include "unsmear/train/fit.hpp"

namespace unsmear {

/// Lets a trainer save its state beside `output`, and with `resume` start from a saved one. The
/// fingerprints tell this job's events and settings from those of any other. Throws InputError
/// where only another job's state could be resumed.
void use_checkpoint(FitOptions& options, const std::filesystem::path& output, bool resume,
                    const std::string& events, const std::string& settings);

/// Removes the saved states, which are of no use once the model has been written.
void remove_training_checkpoints(const std::filesystem::path& output);

}  // namespace unsmear
