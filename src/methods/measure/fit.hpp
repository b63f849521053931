#pragma once

#include <optional>
#include <span>
#include <vector>

#include "unsmear/measure/likelihood.hpp"

namespace unsmear {

/// Events that have a likelihood, and what is common to them.
struct FitSample {
  const Scan& scan;
  Variants variants;
  std::span<const double> log_fiducial;
  bool has_background = false;
  std::vector<const EventLikelihood*> events;
  std::vector<double> weights;
  /// The weight of the selected events that are left out. They still count for the rate.
  double left_out = 0;
};

struct ParameterFit : BestFit {
  Profile profile;
  std::vector<Profile> sampled;  ///< One profile for each sampled network.
  /// The root mean square of the shifts of the best value that they give.
  std::optional<double> training_error;
};

struct MeasurementFit {
  std::vector<ParameterFit> parameters;
  // These hold at the parameters' best values.
  std::optional<double> nuisance;
  std::optional<double> background_events;
  std::optional<double> signal_events;  ///< Expected, where there is a rate term.
  /// An event without which the best point would lie outside the 95% interval.
  std::optional<std::size_t> dominant;
};

/// Minimises, with S signal and B background events,
///   −log L = S + B − Σ w log [S p(reco | θ, ν) + B p(reco | background)] + ν² / 2.
/// With a luminosity S is the predicted yield, and otherwise Σ w − B, which leaves the shape alone.
MeasurementFit fit_parameters(const FitSample& sample, const FitSpec& settings);

}  // namespace unsmear
