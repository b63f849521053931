#pragma once

#include <span>

#include "unsmear/events/whitening.hpp"
#include "unsmear/spec/network.hpp"

namespace unsmear {

/// For the covariance Σ = U Λ Uᵀ of rows of `size` values, with `ridge` added to its diagonal: ZCA
/// is W = U Λ^−½ Uᵀ, PCA is Λ^−½ Uᵀ with the widest direction first, and `none` only divides by
/// each value's standard deviation. Throws InputError where Σ is singular.
Whitening fit_whitening(std::span<const double> rows, std::size_t size, WhiteningKind kind,
                        double ridge = 0);

}  // namespace unsmear
