#include "unsmear/base/normal.hpp"

#include <cmath>
#include <numbers>

namespace unsmear {

double normal_cdf(double z) { return 0.5 * std::erfc(-z / std::numbers::sqrt2); }

double normal_quantile(double p) {
  if (p > 0.5) return -normal_quantile(1 - p);
  // Newton's method on log Φ, which is concave: from below the root it rises to it monotonically.
  double z = -std::sqrt(-2 * std::log(p));
  for (int i = 0; i < 20; ++i) {
    const double cdf = normal_cdf(z);
    const double density = std::exp(-z * z / 2) / std::sqrt(2 * std::numbers::pi);
    const double step = std::log(p / cdf) * cdf / density;
    z += step;
    if (std::abs(step) < 1e-9) break;
  }
  return z;
}

double chi2_significance(double chi2, double degrees) {
  const double variance = 2 / (9 * degrees);
  return (std::cbrt(chi2 / degrees) - 1 + variance) / std::sqrt(variance);
}

}  // namespace unsmear
