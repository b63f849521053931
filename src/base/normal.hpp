#pragma once

namespace unsmear {

/// Φ(z), the standard normal distribution function.
double normal_cdf(double z);

/// Φ⁻¹(p) for 0 < p < 1.
double normal_quantile(double p);

}  // namespace unsmear
