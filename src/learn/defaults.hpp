#pragma once

#include <cstddef>
#include <span>

#include "unsmear/spec/layout.hpp"

// The settings that a card leaves open. They depend on the data's size and not on the number of
// cores, so that a training can be repeated.

namespace unsmear {

/// (Σ w)² / Σ w²: as many unweighted events have the same statistical power.
double effective_events(std::span<const double> weights);
/// The same for events of several rows. Unless empty, `firsts` has each row's first one.
double effective_events(std::span<const double> weights, std::span<const std::size_t> firsts);

NetworkSpec flow_network(NetworkSpec given, double events, std::size_t features);
TrainingSpec flow_training(TrainingSpec given, double events, std::size_t features);

/// The passes over the events that `flow_training` plans with the default optimiser.
double flow_epochs(std::size_t features);
inline constexpr double fewest_flow_epochs = 13;

/// For an INN, a GAN or a VAE.
NetworkSpec baseline_network(NetworkSpec given, std::size_t features);
TrainingSpec baseline_training(TrainingSpec given, NetworkMethod method, double events,
                               std::size_t features);

MlpLayout classifier_network(std::size_t inputs);
TrainingSpec classifier_training(double events, std::uint64_t seed);

}  // namespace unsmear
