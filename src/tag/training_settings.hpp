#pragma once

#include <cstddef>

#include "unsmear/spec/analysis.hpp"
#include "unsmear/spec/layout.hpp"

// The settings that a tagger's card leaves open. `events` is the effective number that a network
// trains on, and what the card's [training] sets holds for each network.

namespace unsmear {

MlpLayout tagger_network(const NetworkSpec& given, std::size_t inputs, double events);
TrainingSpec tagger_training(TrainingSpec given, double events);

/// For going on from the plain classifier under a penalty.
TrainingSpec penalised_training(TrainingSpec given, const TaggerSpec& tagger, double events);

/// Where the search for λ starts, and the middle of a scan.
double typical_lambda(const TaggerSpec& tagger);

/// For the quantile method's flow, which learns from so many `points` of shuffled background. It
/// takes longer where the inputs' rates or correlations vary, since it must then follow the logit
/// over the protected variables' whole range.
FlowLayout shuffled_network(NetworkSpec given, std::size_t conditions);
TrainingSpec shuffled_training(TrainingSpec given, std::size_t points, std::size_t variables,
                               bool inputs_vary);

}  // namespace unsmear
