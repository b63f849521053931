#pragma once

#include <span>

#include "unsmear/base/random.hpp"
#include "unsmear/runtime/normaliser.hpp"
#include "unsmear/tag/smooth_regression.hpp"

namespace unsmear {

/// Where the shape is followed. A tail that no cut lies in would only draw on the other.
enum class Tails { both, upper };

/// Fits by penalised maximum likelihood: first each feature's location, then its width, and then
/// its shape. `values` has a row for each of the regression's events, and each feature is roughly
/// standard normal over all of them. NaN stands for a value that an event lacks.
Normaliser fit_normaliser(const SmoothRegression& regression, std::span<const float> values,
                          Tails tails, const Random& random);

}  // namespace unsmear
