#pragma once

#include <cstddef>
#include <vector>

#include "unsmear/report/figure.hpp"
#include "unsmear/validate/validation.hpp"

namespace unsmear {

/// Truth, reco and unfolded, over the ratio of unfolded to truth.
Figure histogram_figure(const Validation& validation, std::size_t region, std::size_t observable,
                        std::string_view kind = "histogram");

/// Needs the observable's calibration in that region.
Figure calibration_figure(const Validation& validation, std::size_t region, std::size_t observable);

/// The calibration of its observable, on the events that did not choose it.
Figure worst_region_figure(const Validation& validation, const WorstRegion& worst);

/// Needs the observable's `closure_by_count`.
Figure closure_by_count_figure(const Validation& validation, std::size_t observable);

/// Truth and unfolded, on one colour scale.
std::vector<Figure> pair_figures(const Validation& validation, const ObservablePair& pair);

Figure response_figure(const Validation& validation, const TruthAgainstPosterior& response);

Figure example_figure(const Validation& validation, const ExamplePosterior& example);

Figure roc_figure(const RocCurve& roc);

}  // namespace unsmear
