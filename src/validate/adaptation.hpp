#pragma once

#include <string>
#include <vector>

#include "unsmear/base/json_fwd.hpp"
#include "unsmear/stats/weighted.hpp"
#include "unsmear/validate/check.hpp"

// How a reweighting of the simulation came to describe the data, and how far it does.

namespace unsmear {

struct Convergence {
  struct Step {
    std::string change;
    double chi2 = 0;  ///< Between data and prediction at reco level, after the change.
  };

  std::vector<Step> steps;
  std::size_t moments = 0;  ///< The sums in χ². They overlap, so noise alone gives less than this.
  bool is_converged = true;
};

/// One of the flow's conditions, in the data and as predicted.
struct RecoAgreement {
  std::string name;
  /// Data over prediction in each bin, with the simulation as it is and reweighted. The error is 0
  /// where nothing is predicted.
  std::vector<Estimate> before, after;
  double p_value = 1;   ///< After the reweighting, with the number of variables allowed for.
  double distance = 0;  ///< The share of events that would have to change bins.
};

struct Adaptation {
  /// Of a `RecoAgreement::distance`.
  static constexpr double mismatch_tolerance = 0.02;

  Convergence convergence;
  std::vector<RecoAgreement> reco;  ///< The worst first.
  double effective_events = 0;      ///< Of the reweighted simulation.
};

/// Whether the fit has converged, and whether a mismatch remains.
std::vector<Check> checks_of(const Adaptation& adaptation);

Json adaptation_json(const Adaptation& adaptation);

}  // namespace unsmear
