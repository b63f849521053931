#pragma once

#include <map>
#include <string>

#include "unsmear/common/options.hpp"
#include "unsmear/spec/analysis.hpp"
#include "unsmear/train/fit.hpp"

// These helpers serve the trainings of all methods.

namespace unsmear {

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
