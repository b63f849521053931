#pragma once

#include "unsmear/xsec/reco_agreement.hpp"

namespace unsmear {

/// Histograms data and prediction in single conditions, their pairs and their triples, in quantile
/// bins of several sizes, and returns the histogram in which they differ most significantly. That
/// finds narrow bands and ripples, which neither smooth sums nor a short training would. `names`
/// has one for each condition, and an empty one leaves it out.
GridMismatch worst_grid(const ConditionRows& data, const ConditionRows& predicted,
                        std::span<const std::string> names);

}  // namespace unsmear
