#pragma once

#include "unsmear/runtime/model_parts.hpp"
#include "unsmear/train/fit.hpp"
#include "unsmear/xsec/checks/adapted_model.hpp"

namespace unsmear {

struct AdaptSettings {
  /// The maximum number of times that a classifier's weights are applied after the direct fit.
  std::size_t max_iterations = 4;
  /// Whether to refit even where data and simulation agree, as the model has another prior.
  bool has_other_prior = false;
};

/// Replaces the prior of a flow by that of the data, and leaves it alone where there is no need.
///
/// The simulation's truth is first reweighted by a `WeightFit`, and the model refitted. Then
/// data and simulation are both unfolded, so that the flow's own flaws cancel. While a classifier
/// can tell the two results apart, its odds multiply the weights and the model is refitted again.
/// The checkpoint of `options` holds the fit and the refits that are finished.
AdaptedModel adapt_model(Model& model, const Dataset& simulation, const Dataset& data,
                         const AdaptSettings& settings, const FitOptions& options);

}  // namespace unsmear
