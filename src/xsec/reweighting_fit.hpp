#pragma once

#include <optional>

#include "unsmear/base/monitor.hpp"
#include "unsmear/validate/adaptation.hpp"
#include "unsmear/xsec/reco_moments.hpp"

namespace unsmear {

struct ReweightingFit {
  Reweighting reweighting;
  Convergence convergence;
};

struct ReweightingOptions {
  bool adapt = true;  ///< Otherwise only the rate is fitted.
  std::optional<Reweighting> start;
  /// The fit has settled when renewing the covariance lets χ² fall by less than this.
  double tolerance = 0.2;
};

/// Finds the w(truth) with which the simulation describes the data at reco level. That is where
/// iterating an unfolding would lead, but a narrow peak makes iteration take thousands of rounds.
///
/// Gauss-Newton steps minimise the χ² of the summaries' hat sums plus the coefficients' priors. The
/// terms of measured observables are always in use. Any other is taken up, and any prior widened,
/// where that makes the data a hundred times as probable; the fit stops when no such change is
/// left.
ReweightingFit fit_reweighting(const Terms& terms, const RecoComparison& comparison,
                               const ReweightingOptions& options, const Monitor& monitor);

}  // namespace unsmear
