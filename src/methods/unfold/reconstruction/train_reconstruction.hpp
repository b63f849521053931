#pragma once

#include "unsmear/runtime/model_parts.hpp"
#include "unsmear/train/fit.hpp"

namespace unsmear {

/// Trains the assignment, each kind of step, the labels and then the correction, each by itself.
/// `weights` are not negative. `options.training` holds the card's settings, which may be open.
/// With an `earlier` model it goes on from that one's networks, as after a change of the prior.
SharedReconstruction train_reconstruction(const Analysis& analysis, const Coordinates& coordinates,
                                          const Dataset& events, std::span<const double> weights,
                                          const FitOptions& options,
                                          const Reconstruction* earlier = nullptr);

/// Returns whether a plain flow would not do. It then gives exchangeable particles the one mass
/// that their samples will have.
bool choose_reconstruction(const Analysis& analysis, const Dataset& sample,
                           Coordinates& coordinates);

}  // namespace unsmear
