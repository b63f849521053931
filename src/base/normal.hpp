#pragma once

namespace unsmear {

/// Returns Φ(z), the standard normal distribution function.
double normal_cdf(double z);

/// Returns Φ⁻¹(p) for 0 < p < 1.
double normal_quantile(double p);

/// Returns how many standard deviations χ² lies above its median. By Wilson and Hilferty, the cube
/// root of χ² per degree of freedom is nearly normal.
double chi2_significance(double chi2, double degrees);

}  // namespace unsmear
