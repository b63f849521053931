#pragma once

#include <span>

namespace unsmear {

/// Returns the squared distance correlation (Székely, Rizzo and Bakirov 2007) between the numbers
/// `x` and the rows of `y`:
///
///   dCor² = dCov²(x, y) / √(dCov²(x, x) dCov²(y, y)),
///   dCov²(x, y) = ⟨|x − x′| |y − y′|⟩ + ⟨|x − x′|⟩ ⟨|y − y′|⟩ − 2 ⟨|x − x′| |y − y″|⟩.
///
/// The means run over all pairs and triples of events, with their `weights`, so that an integer
/// weight acts as that many copies. No weights stand for equal ones. They may be negative, but
/// InputError is thrown unless their sum is positive.
///
/// Unless it is empty, `gradient` receives ∂dCor²/∂x, with sign(0) = 0 at ties. Both are 0 where x
/// or y is constant or there is no event, and NaN where a value is not finite.
///
/// It takes O(n) memory, and O(n log n) time for rows of one number and otherwise O(n²).
double squared_distance_correlation(std::span<const double> x, std::span<const double> y,
                                    std::span<const double> weights = {},
                                    std::span<double> gradient = {});

}  // namespace unsmear
