#pragma once

#include <map>
#include <string>

#include "unsmear/jobs/jobs.hpp"
#include "unsmear/learn/fit.hpp"
#include "unsmear/spec/analysis.hpp"

// The parts of `train`.

namespace unsmear {

struct LabelledEvents;

/// Each reads the events, trains, and returns the model file's bytes.
std::string train_for_unfold(Analysis analysis, const TrainOptions& options,
                             const Monitor& monitor);
std::string train_for_measure(const Analysis& analysis, const TrainOptions& options,
                              const Monitor& monitor);
std::string train_for_tag(const Analysis& analysis, const TrainOptions& options,
                          const Monitor& monitor);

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
std::map<std::string, std::string> tagger_provenance(const TrainOptions& options,
                                                     const Analysis& analysis,
                                                     const LabelledEvents& events);

}  // namespace unsmear
