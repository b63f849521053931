#pragma once

#include <array>
#include <optional>
#include <string>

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
  std::optional<std::size_t> points;  ///< How many the scan has, ends included.
  std::string plugin_name;            ///< What a plug-in calls it, where that is not `name`.

  [[nodiscard]] bool is_periodic() const { return degrees && range[1] - range[0] == 360; }
};

}  // namespace unsmear
