#pragma once

#include "unsmear/reconstruction/recoil.hpp"

namespace unsmear {

/// Returns the logarithm of a function at each of some recoils.
using RecoilIntegrand = std::function<std::vector<double>(std::span<const Recoil>)>;

/// Returns the logarithm of that function's integral in d²pT dy d³ω. The function should be large
/// where the `fit` is good, but may have other peaks and long tails.
double log_recoil_integral(const RecoilFit& fit, const RecoilIntegrand& integrand, Random random);

}  // namespace unsmear
