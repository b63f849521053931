#pragma once

#include <span>
#include <vector>

#include "unsmear/train/fit.hpp"

namespace unsmear {

/// Returns weights of at least 0 that give the same distribution of `inputs` as the signed
/// `weights`, with which a likelihood would have no maximum. They are |w| (2 p − 1), where a
/// classifier's p is the local share of Σ |w| that is positive (Nachman and Thaler 2020). Where the
/// weights cancel, as sWeights do in the background, the negative part of the noise is set against
/// the positive part.
///
/// Throws InputError where the net weight of a region is below −1% of the total, and events that
/// the classifier has not seen confirm that it is negative. It uses only the seed of
/// `options.training`.
std::vector<double> positive_weights(std::span<const float> inputs, std::span<const double> weights,
                                     const FitOptions& options);

}  // namespace unsmear
