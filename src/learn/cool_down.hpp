#pragma once

#include "unsmear/learn/fit.hpp"

namespace unsmear {

/// Finishes a `fit_flow` with these arguments whose best step came while the learning rate was
/// still high. Such parameters hold the noise of their last batches, and were chosen for sharing
/// that of the validation set, which biases all posteriors alike. A short training whose rate falls
/// to zero removes both. Its end is kept unless it is clearly worse on the validation set.
void cool_down_flow(Fit& fit, const FlowLayout& layout, std::span<const float> points,
                    std::span<const float> conditions, std::span<const double> weights,
                    FitOptions options, std::span<const SetLayout> sets);

}  // namespace unsmear
