#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "unsmear/unfold/checks/assignment_sample.hpp"

namespace unsmear {

struct ObservableInfo {
  std::string name;        ///< The card's name, such as "m_W".
  std::string expression;  ///< Such as "mass(W)".
  std::string unit;        ///< "GeV", or empty for a pure number or an unknown unit.
  /// Whether the card asks for it. Otherwise it is one of the basic ones that are always checked.
  bool from_card = false;
};

/// One observable on N test events with K posterior samples each. NaN marks an undefined value.
struct ObservableValues : ObservableInfo {
  std::vector<double> truth;    ///< N values.
  std::vector<double> reco;     ///< N values, or none where it has no reco-level counterpart.
  std::vector<double> samples;  ///< N × K values, event after event.
  /// For each sampled network of a Bayesian model, a few values for each event, event after event.
  /// All networks have the same random numbers.
  std::vector<std::vector<float>> networks;
};

/// A region of reco-level phase space.
struct SliceMask {
  std::string name;
  std::string expression;
  std::vector<std::uint8_t> inside;  ///< N values.
};

/// One number that the model is given, or that follows from those.
struct InputValues {
  std::string name;
  std::vector<double> values;  ///< N values. NaN marks a missing one.
  bool is_literal = true;      ///< False where the values only rise with what the name says.
};

/// A classifier's scores for (truth, reco) and (sample, reco) pairs of events that it has not seen.
struct ClassifierScores {
  std::vector<double> truth;    ///< Larger means more like the truth.
  std::vector<double> sample;   ///< The scores of the same events' samples.
  std::vector<double> weights;  ///< The events' weights.
  std::vector<double> evening;  ///< The events' `UnfoldedSample::evening`, if there is any.
};

/// The events whose truths are an example event's ABC posterior.
struct AbcNeighbours {
  std::vector<double> weights;
  std::vector<std::vector<double>> values;  ///< A list for each observable.
};

/// Everything by which an unfolding is judged.
struct UnfoldedSample {
  std::size_t samples_per_event = 0;
  std::vector<double> weights;  ///< N event weights, of either sign.
  std::vector<ObservableValues> observables;
  std::vector<SliceMask> slices;  ///< Besides the full phase space.
  std::vector<InputValues> inputs;
  /// N factors from `evening_factors` of the inputs, or none where the weights are about equal.
  /// With them each region counts by its events, and a right posterior stays right.
  std::vector<double> evening;
  /// Trained on the events with even indices, and scoring the others.
  std::optional<ClassifierScores> classifier;
  /// Its score for further samples of each event. That is low where it knows the model to be wrong.
  std::optional<InputValues> sample_scores;
  AssignmentSample assignments;

  /// A few events with many more samples, to draw their posteriors. Here N counts these events.
  std::vector<std::int64_t> example_rows;  ///< The examples' rows in the file.
  std::vector<ObservableValues> examples;  ///< The same observables as above.
  std::vector<AbcNeighbours> abc;          ///< One for each example, or none.
};

}  // namespace unsmear
