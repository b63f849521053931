#pragma once

#include <span>

#include "unsmear/learn/fit.hpp"
#include "unsmear/runtime/model.hpp"
#include "unsmear/validate/adapted_model.hpp"

namespace unsmear {

/// Selected events without a truth.
struct RecoSample {
  std::vector<double> rows;
  std::vector<double> weights;
};

struct AdaptSettings {
  /// The most times that a classifier's weights are taken up after the direct fit.
  std::size_t most_iterations = 4;
  /// Whether to refit even where data and simulation agree, as the model has another prior.
  bool has_other_prior = false;
};

/// Replaces the prior of a flow by that of the data, and leaves it alone where there is no need.
///
/// The simulation's truth is first reweighted by a `WeightFit`, and the model refitted. Then
/// data and simulation are both unfolded, so that the flow's own flaws cancel. While a classifier
/// can tell the two results apart, its odds multiply the weights and the model is refitted again.
/// The checkpoint of `options` holds the fit and the refits that are finished.
AdaptedModel adapt_model(Model& model, const PairedSample& simulation, const RecoSample& data,
                         const AdaptSettings& settings, const FitOptions& options);

}  // namespace unsmear
