#pragma once

#include <span>
#include <vector>

#include "unsmear/learn/fit.hpp"

namespace unsmear {

/// Weights of at least 0 that give the same distribution of `inputs` as the signed `weights`, with
/// which a likelihood would have no maximum. They are |w| (2 p − 1), where a classifier's p is the
/// local share of Σ |w| that is positive (Nachman and Thaler 2020).
///
/// Throws InputError where the net density is negative over more than 1% of the sample. Below that
/// the events there get the weight 0, with a warning. Of `options.training` it uses the seed.
std::vector<double> positive_weights(std::span<const float> inputs, std::span<const double> weights,
                                     FitOptions options);

}  // namespace unsmear
