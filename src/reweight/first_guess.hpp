#pragma once

#include <vector>

#include "unsmear/reweight/comparison.hpp"

namespace unsmear {

/// Returns the coefficients from which a fit starts: the rate and, where there are any, the poles.
///
/// A peak that has moved by more than its width is far from linear in any term, and the smooth
/// terms would rebuild it in its new place, too wide. So the poles are first fitted with nothing
/// beside them but the slopes of the other variables.
std::vector<double> first_guess(const Bases& bases, const Comparison& comparison,
                                const Signal& signal);

}  // namespace unsmear
