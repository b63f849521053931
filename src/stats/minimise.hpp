#pragma once

#include <functional>
#include <span>
#include <vector>

namespace unsmear {

/// A parameter of a fit. It is fixed at `start` where `low` equals `high`.
struct BoundedParameter {
  double start = 0;
  double step = 1;  ///< A first guess of its uncertainty.
  double low = 0, high = 0;
};

using NegativeLogLikelihood = std::function<double(std::span<const double>)>;

/// Returns the values at which Minuit2's MIGRAD finds the local minimum, to about 10⁻⁷ in −log L.
/// It prints nothing, and may be called from many threads at once.
std::vector<double> minimise(const NegativeLogLikelihood& function,
                             std::span<const BoundedParameter> parameters);

}  // namespace unsmear
