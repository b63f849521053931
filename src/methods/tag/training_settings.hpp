#pragma once

#include <cstddef>

#include "unsmear/nn/flow_layout.hpp"
#include "unsmear/tag/card/tagger.hpp"

// The settings that a tagger's card leaves open. `events` is the effective number that a network
// trains on, and what the card's [training] sets holds for each network.

namespace unsmear {

MlpLayout tagger_network(const NetworkSpec& given, std::size_t inputs, double events);
TrainingSpec tagger_training(TrainingSpec given, double events);

/// Returns the settings that continue the plain classifier under a penalty.
TrainingSpec penalised_training(TrainingSpec given, const TaggerSpec& tagger, double events);

/// Returns where the search for λ starts, which is also the middle of a scan.
double typical_lambda(const TaggerSpec& tagger);

/// These two set up the quantile method's flow, which learns from `points` of shuffled background.
/// It takes longer where the inputs' rates or correlations vary, since it must then follow the
/// logit over the protected variables' whole range.
FlowLayout shuffled_network(NetworkSpec given, std::size_t conditions);
TrainingSpec shuffled_training(TrainingSpec given, std::size_t points, std::size_t variables,
                               bool inputs_vary);

}  // namespace unsmear
