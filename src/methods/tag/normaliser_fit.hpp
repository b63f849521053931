#pragma once

#include <span>

#include "unsmear/base/random.hpp"
#include "unsmear/nn/normaliser.hpp"
#include "unsmear/tag/smooth_regression.hpp"

namespace unsmear {

/// The tails whose shape is fitted. Fitting one in which no cut lies would only disturb the other.
enum class Tails { both, upper };

/// Fits by penalised maximum likelihood: first each feature's location, then its width, and then
/// its shape. `values` has a row for each of the regression's events, and each feature is roughly
/// standard normal over all of them. NaN stands for a value that an event lacks.
Normaliser fit_normaliser(const SmoothRegression& regression, std::span<const float> values,
                          Tails tails, const Random& random);

}  // namespace unsmear
