#pragma once

#include <string>
#include <tuple>
#include <vector>

#include "unsmear/base/json_fwd.hpp"
#include "unsmear/stats/check.hpp"
#include "unsmear/stats/weighted.hpp"

// How a reweighting of the simulation came to describe the data, and how far it does.

namespace unsmear {

struct Convergence {
  struct Step {
    std::string change;
    double chi2 = 0;  ///< Between data and prediction at reco level, after the change.
  };

  std::vector<Step> steps;
  std::size_t sums = 0;  ///< Those in χ². They overlap, so noise alone gives less than this.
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

/// Data against prediction in a histogram of up to three of the flow's conditions. Its χ² is on
/// average `degrees` + `events` × the mean square of their relative difference.
struct GridMismatch {
  std::vector<std::string> variables;
  double chi2 = 0, degrees = 0, events = 0;
  std::size_t tried = 0;  ///< It is the worst of so many histograms.
};

/// A bin of the result, as the simulation fills it.
struct SimulatedBin {
  std::string name;
  double factor = 1;  ///< By which the reweighting has changed its share of the total.
  double events = 0;  ///< The effective number, after that.
};

struct Adaptation {
  Convergence convergence;
  /// The terms that the data ask for, each with its significance in σ, the highest first.
  std::vector<std::pair<std::string, double>> changes;
  /// The profiled sources, in units of their own uncertainties.
  std::vector<std::pair<std::string, Estimate>> nuisances;
  double effective_events = 0;  ///< The number that the reweighted simulation is worth.
  std::vector<SimulatedBin> simulated_bins;

  // What the reweighting leaves. With x(reco), the data over the prediction less 1, the last step's
  // χ² is on average `degrees` + `compared_events` × the mean of x².
  double degrees = 0, compared_events = 0;
  /// x in each of the card's bins at reco level that holds events.
  std::vector<std::pair<std::string, Estimate>> bins;
  Estimate classified;  ///< The mean of x², as far as a classifier finds it.
  GridMismatch grid;
  std::vector<RecoAgreement> reco;  ///< The worst first.
};

// These let `pack` and `unpack` (base/bytes.hpp) take the results.
inline auto fields(Estimate& a) { return std::tie(a.value, a.error); }
inline auto fields(Convergence::Step& a) { return std::tie(a.change, a.chi2); }
inline auto fields(Convergence& a) { return std::tie(a.steps, a.sums, a.is_converged); }
inline auto fields(RecoAgreement& a) {
  return std::tie(a.name, a.before, a.after, a.p_value, a.distance);
}
inline auto fields(GridMismatch& a) {
  return std::tie(a.variables, a.chi2, a.degrees, a.events, a.tried);
}
inline auto fields(SimulatedBin& a) { return std::tie(a.name, a.factor, a.events); }
inline auto fields(Adaptation& a) {
  return std::tie(a.convergence, a.changes, a.nuisances, a.effective_events, a.simulated_bins,
                  a.degrees, a.compared_events, a.bins, a.classified, a.grid, a.reco);
}

/// Checks whether the fit has converged, and whether a mismatch remains.
std::vector<Check> checks_of(const Adaptation& adaptation);

Json adaptation_json(const Adaptation& adaptation);

}  // namespace unsmear
