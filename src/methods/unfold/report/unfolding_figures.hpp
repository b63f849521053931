#pragma once

#include <cstddef>
#include <string_view>

#include "unsmear/report/figure.hpp"
#include "unsmear/unfold/checks/validation.hpp"

namespace unsmear {

/// Plots truth, reco and unfolded, over the ratio of unfolded to truth.
Figure histogram_figure(const Validation& validation, std::size_t region, std::size_t observable,
                        std::string_view kind = "histogram");

/// Needs the observable's calibration in that region.
Figure calibration_figure(const Validation& validation, std::size_t region, std::size_t observable);

/// Plots the calibration in a worst region, on the events that did not choose that region.
Figure worst_region_figure(const Validation& validation, const WorstRegion& worst);

/// Needs the observable's `closure_by_count`.
Figure closure_by_count_figure(const Validation& validation, std::size_t observable);

/// Plots the true or the unfolded values of a pair. Both plots have the same colour scale.
Figure pair_figure(const Validation& validation, const ObservablePair& pair, bool of_truth);

Figure response_figure(const Validation& validation, const TruthAgainstPosterior& response);

Figure example_figure(const Validation& validation, const ExamplePosterior& example);

Figure roc_figure(const RocCurve& roc);

}  // namespace unsmear
