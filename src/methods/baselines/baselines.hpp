#pragma once

#include <span>

#include "unsmear/baselines/losses.hpp"
#include "unsmear/mapping/whitening.hpp"
#include "unsmear/spec/network.hpp"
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

/// Fits the whitening for the covariance Σ = U Λ Uᵀ of rows of `size` values: ZCA
/// is W = U Λ^−½ Uᵀ, PCA is Λ^−½ Uᵀ with the widest direction first, and `none` only divides by
/// each value's standard deviation. Throws InputError where Σ is singular.
Whitening fit_whitening(std::span<const double> rows, std::size_t size, WhiteningKind kind);

}  // namespace unsmear
