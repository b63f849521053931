#pragma once

#include "unsmear/baselines/losses.hpp"
#include "unsmear/unfold/train_unfolding.hpp"

namespace unsmear {

// Cartesian coordinates, the MMD on masses, and the samplers that are no flow.

/// Fits physics or Cartesian coordinates, as the card asks.
Coordinates fit_any_coordinates(const Analysis& analysis, const Dataset& sample);

/// Does `train_unfolding` for whichever sampler the card asks for, other than an INN.
ModelParts train_any_sampler(Analysis analysis, Coordinates coordinates, const TrainingSet& set,
                             FitOptions options);

/// Returns the masses of the card's [mmd] among the truth particles.
MassMap truth_masses(const Analysis& analysis, const Coordinates& coordinates);

/// These fill in the open settings of an INN, a GAN or a VAE.
NetworkSpec default_baseline_network(NetworkSpec given, std::size_t features);
TrainingSpec default_baseline_training(TrainingSpec given, NetworkMethod method, double events,
                                       std::size_t features);

/// What an INN needs beside its `TrainingSet`: the same events from truth to reco.
struct FoldingSet {
  /// Throws InputError where the card's reco objects cannot be sampled.
  FoldingSet(const Analysis& unfolding, const Dataset& sample);

  Coordinates coordinates;
  std::vector<OutputColumn> outputs;
  TrainingSet set;
  /// Identical particles are sampled in the order that matches the other level, but are given in
  /// their file's order. These are the given points.
  std::vector<float> given_reco, given_truth;
};

}  // namespace unsmear
