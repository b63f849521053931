#pragma once

#include <span>
#include <vector>

#include "unsmear/events/coordinates.hpp"
#include "unsmear/learn/fit.hpp"
#include "unsmear/reweight/weight_fit.hpp"
#include "unsmear/validate/adaptation.hpp"

// How well a reweighted simulation describes the data. The comparisons on the flow's conditions
// share neither the fit's summaries nor its basis, so they can see what it cannot.

namespace unsmear {

/// Events of one or more samples.
struct ConditionRows {
  std::vector<float> conditions;  ///< A row for each event.
  std::vector<double> weights;
  std::vector<std::uint64_t> keys;

  /// Without keys, each row is an event of its own.
  void add(std::span<const float> more, std::span<const double> more_weights,
           std::span<const std::uint64_t> more_keys = {}, double factor = 1);
};

/// Sets the convergence, the changes and the χ².
Adaptation adaptation_of(const WeightFit& fit, const Misfit& misfit);

/// Sets `reco`, `grid` and `classified`. `before` and `after` are the predictions with the
/// simulation as it is and as reweighted.
void compare_reco(const Coordinates& coordinates, const ConditionRows& data,
                  const ConditionRows& before, const ConditionRows& after, FitOptions options,
                  Adaptation& into);

}  // namespace unsmear
