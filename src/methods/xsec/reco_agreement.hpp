#pragma once

#include <functional>
#include <span>
#include <vector>

#include "unsmear/mapping/coordinates.hpp"
#include "unsmear/reweight/weight_fit.hpp"
#include "unsmear/train/density_ratio.hpp"
#include "unsmear/xsec/checks/adaptation.hpp"

// How well a reweighted simulation describes the data. The comparisons on the flow's conditions
// share neither the fit's summaries nor its basis, so they can see what it cannot.

namespace unsmear {

/// The inputs of a classifier or a histogram, for the events of one or more samples.
struct InputRows {
  std::vector<float> inputs;  ///< A row for each event.
  std::vector<double> weights;
  std::vector<std::uint64_t> keys;

  /// Returns the rows of `all` for whose number `is_taken` holds.
  static InputRows where(WeightedInputs all, const std::function<bool(std::size_t)>& is_taken,
                         std::span<const std::uint64_t> keys = {});

  /// Appends rows, with their weights times `factor`. Without keys, each is an event of its own.
  void add(WeightedInputs more, std::span<const std::uint64_t> more_keys = {}, double factor = 1);
  /// Returns for each row the sum of |w| over the rows with its key. With |w| times that as its
  /// variance, they count as if they all fell into one bin.
  [[nodiscard]] std::vector<double> gross_weights() const;
  operator WeightedInputs() const { return {inputs, weights}; }
};

/// Histograms data and prediction in single conditions, their pairs and their triples, in quantile
/// bins of several sizes, and returns the histogram in which they differ most significantly. That
/// finds narrow bands and ripples, which neither smooth sums nor a short training would. `names`
/// has one for each condition, and an empty one leaves it out.
GridMismatch worst_grid(const InputRows& data, const InputRows& predicted,
                        std::span<const std::string> names);

/// Returns an adaptation with the convergence, the changes and the χ² of the fit.
Adaptation adaptation_of(const WeightFit& fit, const Misfit& misfit);

/// Sets `reco`, `grid` and `classified`. `before` and `after` are the predictions with the
/// simulation as it is and as reweighted.
void compare_reco(const Coordinates& coordinates, const InputRows& data, const InputRows& before,
                  const InputRows& after, FitOptions options, Adaptation& into);

}  // namespace unsmear
