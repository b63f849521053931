#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "unsmear/base/json_fwd.hpp"
#include "unsmear/stats/check.hpp"
#include "unsmear/stats/closure.hpp"
#include "unsmear/stats/histogram.hpp"
#include "unsmear/unfold/checks/assignment_checks.hpp"
#include "unsmear/unfold/checks/calibration.hpp"
#include "unsmear/unfold/checks/input_slices.hpp"
#include "unsmear/unfold/checks/neighbours.hpp"
#include "unsmear/unfold/checks/roc.hpp"
#include "unsmear/unfold/checks/tails.hpp"
#include "unsmear/unfold/checks/unfolded_sample.hpp"

namespace unsmear {

/// The tolerances of a flow's checks. `verdict.cpp` gives each its reason.
struct VerdictRules {
  double closure_tolerance = 0.05;  ///< Relative deviation in a bin.
  /// A share of the events: the calibration curve's distance from the diagonal, and the central
  /// interval's coverage less 68%.
  double calibration_tolerance = 0.03;
  /// The calibration tolerance in a slice of an input, or in the worst region.
  double region_tolerance = 0.1;
  double auc_tolerance = 0.57;
  double outlier_tolerance = 0.03;  ///< A share of the events, as in `score_tails`.
  double stray_tolerance = 0.01;    ///< A share of the events, as in `Strays`.
  std::size_t closure_bins = 20;    ///< They are equally filled, and fewer if events are scarce.
  double events_per_bin = 50;       ///< Effective events that a closure bin needs.
  double minimum_events = 100;      ///< Effective events below which nothing is measured.
};
inline constexpr VerdictRules verdict_rules;

/// One observable in one region. A statistic is absent where events were too few.
struct ObservableResult {
  std::vector<double> edges;  ///< The three histograms share these.
  Histogram truth;
  std::optional<Histogram> reco;
  UnfoldedHistogram unfolded;
  /// The training's uncertainty of each unfolded bin. Empty unless the model is Bayesian.
  std::vector<double> training_band;

  double effective_events = 0;  ///< It counts the events in which the observable is defined.
  std::optional<Closure> closure;
  /// Only the full phase space has this, and only with uneven weights.
  std::optional<ClosureByCount> closure_by_count;
  std::optional<Calibration> calibration;
  std::optional<RankDeviation> coverage;  ///< The coverage of the central 68% interval.
  std::optional<Strays> strays;
  std::optional<Estimate> crps;
  /// The quantiles at 16%, 25%, 50%, 75% and 84%. They are empty if there are no values.
  std::vector<double> truth_quantiles, sample_quantiles;
  CheckOutcome closure_outcome = CheckOutcome::not_enough_events;
  CheckOutcome calibration_outcome = CheckOutcome::not_enough_events;
  CheckOutcome coverage_outcome = CheckOutcome::not_enough_events;
  CheckOutcome strays_outcome = CheckOutcome::not_enough_events;
};

/// The full phase space or a slice.
struct RegionResult {
  std::string name;  ///< Empty for the full phase space.
  std::string expression;
  std::size_t events = 0;  ///< It counts the events with a finite weight other than 0.
  double sum_of_weights = 0;
  double effective_events = 0;
  std::vector<ObservableResult> observables;  ///< In the order of Validation::observables.
};

/// The joint distribution of two observables, given by their indices.
struct ObservablePair {
  std::size_t x = 0;
  std::size_t y = 0;
  Histogram2D truth;
  Histogram2D unfolded;
};

/// An observable's posterior samples (y) against its truth (x).
struct TruthAgainstPosterior {
  std::size_t observable = 0;
  Histogram2D histogram;
};

/// The posterior of one observable in one event.
struct ExamplePosterior {
  std::int64_t row = 0;
  std::size_t observable = 0;
  std::optional<double> truth;
  std::optional<double> reco;
  std::vector<double> edges;
  Histogram samples;             ///< Shares of the event's samples.
  std::optional<Histogram> abc;  ///< Shares of the weight of its nearest simulated events.
};

struct ClassifierResult {
  std::size_t events = 0;  ///< It counts those with finite scores and a finite weight other than 0.
  double effective_events = 0;
  std::optional<RocCurve> roc;
  std::optional<RocCurve> roc_by_count;  ///< With evened weights, where they are uneven.
  std::array<Estimate, 2> tails;         ///< The `score_tails`, if there is a `roc`.
  CheckOutcome outcome = CheckOutcome::not_enough_events;
};

/// What plots call the true values, those that were given, and the samples.
struct SampleNames {
  std::string truth = "Truth";
  std::string given = "Reco";  ///< Empty for a generator.
  std::string samples = "Unfolded";
};

/// Every number by which an unfolding, or any other flow, is judged.
struct Validation {
  Verdict verdict;
  std::vector<Check> checks;
  std::size_t samples_per_event = 0;
  std::size_t invalid_weights = 0;  ///< Events left out since their weight is not finite.
  std::vector<ObservableInfo> observables;
  /// The few observables that are shown in most detail: the card's first, or else the first ones.
  std::vector<std::size_t> featured;
  std::vector<RegionResult> regions;  ///< The full phase space, then the slices.
  std::vector<InputSlices> input_slices;
  std::vector<WorstRegion> worst_regions;  ///< One from each half of the events.
  std::vector<ObservablePair> pairs;
  std::vector<TruthAgainstPosterior> responses;
  std::vector<ExamplePosterior> examples;
  std::optional<ClassifierResult> classifier;
  std::optional<AssignmentResult> assignment;  ///< Only for a model that assigns jets.
  /// Only a generator has these. Judge again after setting them.
  std::optional<NeighbourTests> neighbours;
  SampleNames names;

  /// Returns null where there is no such example.
  [[nodiscard]] const ExamplePosterior* example(std::int64_t row, std::size_t observable) const;
};

/// Throws std::invalid_argument where the lengths in `sample` do not agree. `like`, unless null, is
/// another model's validation with the same events, observables and slices, whose bins it takes.
Validation validate(const UnfoldedSample& sample, const Validation* like = nullptr);

/// Sets the checks, their outcomes and the verdict, from the statistics and `verdict_rules`.
/// Defined in verdict.cpp.
void judge(Validation& validation);

/// The keys are those of docs/report.md. Names are as given, and so may not be valid UTF-8.
/// Defined in report/validation_json.cpp.
Json validation_json(const Validation& validation);

/// Returns the joint distributions of up to four pairs of observables: the three most strongly
/// correlated in truth, featured ones first, and the one whose correlation the unfolding misses
/// most. Defined in correlations.cpp.
std::vector<ObservablePair> informative_pairs(const UnfoldedSample& sample, WeightedRows rows,
                                              const std::vector<std::size_t>& featured);

/// Defined in correlations.cpp.
TruthAgainstPosterior truth_against_posterior(const UnfoldedSample& sample, WeightedRows rows,
                                              std::size_t observable);

}  // namespace unsmear
