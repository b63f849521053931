#pragma once

#include <optional>

#include "unsmear/learn/baselines.hpp"
#include "unsmear/unfold/training_set.hpp"

// Cartesian coordinates, the MMD on masses, and the samplers that are no flow.

namespace unsmear {

/// Of the kind that the card asks for.
Coordinates fit_coordinates(const Analysis& analysis, const PairedSample& sample);

/// The masses of the card's [mmd] among the truth particles.
MassMap truth_masses(const Analysis& analysis, const Coordinates& coordinates);

/// What an INN needs beside its `TrainingSet`: the same events from truth to reco.
struct FoldingSet {
  /// Throws InputError where the card's reco objects cannot be sampled.
  FoldingSet(const Analysis& unfolding, const PairedSample& sample);

  void add(const Coordinates& unfolding, const PairedSample& events, std::uint64_t seed);

  Coordinates coordinates;
  std::vector<OutputColumn> outputs;
  TrainingSet set;
  /// Identical particles are sampled in the order that matches the other side, but are given in
  /// their file's order. These are the given points.
  std::vector<float> given_reco, given_truth;
};

struct TrainedSampler {
  Sampler sampler;
  Fit fit;
};

/// Fills in the open settings of `analysis`, and trains its INN, GAN or VAE. Only an INN has
/// `folding`.
TrainedSampler train_baseline(Analysis& analysis, const Coordinates& coordinates,
                              const TrainingSet& set, const FoldingSet* folding,
                              std::span<const double> weights, FitOptions options);

}  // namespace unsmear
