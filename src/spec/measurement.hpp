#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string>
#include <vector>

// The tables that only a card with task = "measure" has.

namespace unsmear {

/// The card's [theory]: proton-proton collisions at leading order.
struct TheorySpec {
  std::string matrix_element;  ///< A built-in one. Empty where the user names a plug-in.
  std::string pdf = "NNPDF23_lo_as_0130_qed";  ///< An LHAPDF set, or "SET/MEMBER".
  double energy = 13000;                       ///< √s [GeV].
  std::optional<double> scale;                 ///< μ_F [GeV]. Empty for Σ mT / 2 of each event.
};

/// An entry of [parameters]: a parameter of the matrix element.
struct ParameterSpec {
  std::string name;
  std::string from;  ///< Its value in each simulated event, as an expression.
  std::array<double, 2> range{};
  /// It is an angle in degrees, which the matrix element gets in radians.
  bool degrees = false;
  std::optional<std::size_t> points;  ///< Of the scan, ends included.
  std::string plugin_name;            ///< What a plug-in calls it, where that is not `name`.

  [[nodiscard]] bool is_periodic() const { return degrees && range[1] - range[0] == 360; }
};

/// The card's [nuisance]: a parameter of the detector, in units of its standard normal prior.
struct NuisanceSpec {
  std::string name;
  /// Its value in each simulated event. Without one, training draws it, and the card's expressions
  /// apply it by name.
  std::string from;
};

/// The card's [background].
struct BackgroundSpec {
  std::vector<std::string> files;
  std::string weight;
};

/// The card's [fit]. None of it bears on the training.
struct FitSpec {
  double precision = 0.02;  ///< The relative error that each event's integral aims at.
  std::size_t most_points = 20000;
  std::optional<double> luminosity;         ///< [fb⁻¹] Adds the rate term.
  double branching_fraction = 1;            ///< Of the decays that the simulation forces.
  std::optional<double> background_events;  ///< Expected after the selection. Empty: profiled.
};

struct MeasurementSpec {
  TheorySpec theory;
  std::vector<ParameterSpec> parameters;
  std::optional<NuisanceSpec> nuisance;
  BackgroundSpec background;
  FitSpec fit;
};

}  // namespace unsmear
