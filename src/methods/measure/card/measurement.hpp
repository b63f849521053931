#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "unsmear/spec/analysis.hpp"
#include "unsmear/spec/theory.hpp"

// The tables that only a card with task = "measure" has.

namespace unsmear {

/// The card's [nuisance]: a parameter of the detector, in units of its standard normal prior.
struct NuisanceSpec {
  std::string name;
  /// Its value in each simulated event. Without one, training draws it, and the card's expressions
  /// apply it by name.
  std::string from;
};

/// The nuisance parameter is profiled within ± this, over which training draws it.
inline constexpr double nuisance_limit = 2;

/// The card's [fit]. None of it bears on the training.
struct FitSpec {
  double precision = 0.02;  ///< The relative error that each event's integral aims at.
  std::size_t max_points = 20000;
  std::optional<double> luminosity;  ///< [fb⁻¹] Adds the rate term.
  /// The branching fraction of the decays that the simulation forces.
  double branching_fraction = 1;
  std::optional<double> background_events;  ///< Expected after the selection. Empty: profiled.
};

struct MeasurementSpec {
  TheorySpec theory;
  std::vector<ParameterSpec> parameters;
  std::optional<NuisanceSpec> nuisance;
  FitSpec fit;
};

/// A measurement's card with its own tables read.
struct MeasurementAnalysis : Analysis {
  MeasurementAnalysis() = default;
  /// Throws InputError for what is wrong in those tables.
  explicit MeasurementAnalysis(const Analysis& card);
  /// Writes `spec` into the card's tables, which are what a model stores.
  MeasurementAnalysis(Analysis card, MeasurementSpec spec);

  /// Changes how a trained model reads and fits events, as `override_reading` does.
  [[nodiscard]] MeasurementAnalysis overridden(std::span<const std::string> overrides) const;

  MeasurementSpec measurement;
};

}  // namespace unsmear
