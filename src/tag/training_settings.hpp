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

// The three flows of the quantile method, in their order.

FlowLayout residual_network(std::size_t inputs, std::size_t conditions, double events);
FlowLayout shuffled_network(std::size_t conditions);
FlowLayout correction_network(NetworkSpec given, std::size_t conditions, double events);

/// For the flows that learn from real events, and for the one that learns from shuffled ones.
TrainingSpec smooth_training(TrainingSpec given, double events, std::size_t variables);
TrainingSpec shuffled_training(TrainingSpec given, std::size_t points, std::size_t variables);

}  // namespace unsmear
