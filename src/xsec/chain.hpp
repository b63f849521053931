#pragma once

#include <vector>

#include "unsmear/xsec/experiment.hpp"
#include "unsmear/xsec/reweighting_fit.hpp"

namespace unsmear {

/// In numbers of events.
struct ChainResult {
  ReweightingFit fit;
  BinValues yields;
  BinValues fitted;  ///< The reweighted simulation's truth.
  /// For each sample of the observed events and then of the backgrounds. `yields` are their sums.
  std::vector<double> weights;
};

/// From selected events to the fiducial truth.
///
/// 1. The simulation is reweighted by w(truth) until it describes the data.
/// 2. An event's weight, negative for a background, is shared among its samples in proportion to w,
///    which gives the posterior under the new prior. Fakes go with the samples that are not
///    fiducial and with the purity, and dividing by the efficiency brings in the misses.
/// 3. A factor 1 + Σ λ(bin), summed over the observables, is fixed so that the same steps give back
///    the reweighted simulation's truth in every bin. The networks' flaws then only act on the
///    small difference between the data and that simulation.
ChainResult run_chain(const Frame& frame, const Experiment& experiment,
                      const ReweightingOptions& options, const Monitor& monitor);

/// The simulation's selected events with their weights times w.
std::vector<double> reweighted(const Frame& frame, const Experiment& experiment,
                               const Reweighting& reweighting);

}  // namespace unsmear
