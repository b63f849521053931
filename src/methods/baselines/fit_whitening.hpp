#pragma once

#include <span>

#include "unsmear/mapping/whitening.hpp"
#include "unsmear/spec/network.hpp"

namespace unsmear {

/// Fits the whitening for the covariance Σ = U Λ Uᵀ of rows of `size` values: ZCA
/// is W = U Λ^−½ Uᵀ, PCA is Λ^−½ Uᵀ with the widest direction first, and `none` only divides by
/// each value's standard deviation. Throws InputError where Σ is singular.
Whitening fit_whitening(std::span<const double> rows, std::size_t size, WhiteningKind kind);

}  // namespace unsmear
