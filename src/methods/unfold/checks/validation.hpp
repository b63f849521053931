#pragma once

#include <nlohmann/json_fwd.hpp>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "unsmear/stats/closure.hpp"
#include "unsmear/stats/histogram.hpp"
#include "unsmear/unfold/checks/calibration.hpp"
#include "unsmear/unfold/checks/input_slices.hpp"
#include "unsmear/unfold/checks/neighbours.hpp"
#include "unsmear/unfold/checks/roc.hpp"
#include "unsmear/unfold/checks/strays.hpp"
#include "unsmear/unfold/checks/tails.hpp"
#include "unsmear/unfold/checks/unfolded_sample.hpp"
#include "unsmear/unfold/checks/verdict.hpp"

namespace unsmear {

struct ObservableInfo {
  std::string name;
  std::string expression;
  std::string unit;
  bool from_card = false;
};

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

struct JudgedRegion {
  WorstRegion region;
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
  VerdictRules rules;
  std::size_t samples_per_event = 0;
  std::size_t invalid_weights = 0;  ///< Events left out since their weight is not finite.
  std::vector<ObservableInfo> observables;
  /// The few observables that are shown in most detail: the card's first, or else the first ones.
  std::vector<std::size_t> featured;
  std::vector<RegionResult> regions;  ///< The full phase space, then the slices.
  std::vector<InputSlices> input_slices;
  std::vector<JudgedRegion> worst_regions;  ///< One from each half of the events.
  std::vector<ObservablePair> pairs;
  std::vector<TruthAgainstPosterior> responses;
  std::vector<ExamplePosterior> examples;
  std::optional<ClassifierResult> classifier;
  /// Only a generator has these. Judge again after setting them.
  std::optional<NeighbourTests> neighbours;
  SampleNames names;

  /// Returns null where there is no such example.
  [[nodiscard]] const ExamplePosterior* example(std::int64_t row, std::size_t observable) const;
};

/// Throws std::invalid_argument where the lengths in `sample` do not agree. `like`, unless null, is
/// another model's validation with the same events, observables and slices, whose bins it takes.
Validation validate(const UnfoldedSample& sample, const VerdictRules& rules = {},
                    const Validation* like = nullptr);

/// The keys are those of docs/report.md. Names are as given, and so may not be valid UTF-8.
nlohmann::ordered_json validation_json(const Validation& validation);

}  // namespace unsmear
