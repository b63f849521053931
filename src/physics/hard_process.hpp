#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <vector>

#include "unsmear/base/four_vector.hpp"
#include "unsmear/physics/matrix_element.hpp"
#include "unsmear/physics/parton_densities.hpp"
#include "unsmear/spec/theory.hpp"

namespace unsmear {

/// A matrix element folded with the PDFs. It is safe to call from many threads. `momenta` and
/// `values` are everywhere as in `differential`.
class HardProcess {
 public:
  /// `plugin`, unless empty, replaces the theory's built-in matrix element. `parameters` are those
  /// that vary; the matrix element's others keep their defaults. Throws InputError.
  HardProcess(const TheorySpec& theory, std::span<const ParameterSpec> parameters,
              const std::filesystem::path& plugin)
      : HardProcess(plugin.empty() ? MatrixElement::built_in(theory.matrix_element)
                                   : MatrixElement::load(plugin),
                    theory, parameters) {}
  HardProcess(MatrixElement matrix_element, const TheorySpec& theory,
              std::span<const ParameterSpec> parameters);

  [[nodiscard]] const MatrixElement& matrix_element() const { return matrix_element_; }
  [[nodiscard]] const std::string& name() const { return matrix_element_.name(); }
  /// Returns the masses of the outgoing particles, in their order [GeV].
  [[nodiscard]] const std::vector<double>& masses() const { return matrix_element_.masses(); }
  [[nodiscard]] double energy() const { return theory_.energy; }
  /// Returns the number of parameter points in `values`. Without parameters there is one.
  [[nodiscard]] std::size_t rows_in(std::span<const double> values) const {
    return varied_.empty() ? 1 : values.size() / varied_.size();
  }

  /// Returns the partons along +z and −z of one point.
  [[nodiscard]] static std::array<FourVector, 2> incoming(std::span<const double> momenta);
  /// Returns μ_F of one point [GeV].
  [[nodiscard]] double scale(std::span<const double> momenta) const;

  /// Computes dσ [fb] in the measure Π d³p / 2E × δ²(Σ pT), summed over subprocesses and beam
  /// orders.
  ///
  /// `momenta` has (E, px, py, pz) of each outgoing particle, point after point, on shell and
  /// balanced in pT. `values` has a row for each parameter point, in the card's units. `out` gets a
  /// row for each point, with a column for each parameter point; zeros beyond the beams' energy.
  /// Throws InputError where the matrix element is NaN, infinite or negative.
  void differential(std::span<const double> momenta, std::span<const double> values,
                    std::span<double> out) const;
  /// Returns each subprocess's part of dσ, for one point and one parameter point.
  [[nodiscard]] std::vector<double> by_subprocess(std::span<const double> momenta,
                                                  std::span<const double> values) const;

 private:
  struct Varied {
    std::size_t index;  ///< Its index among the matrix element's parameters.
    double unit;        ///< The factor from the card's unit to the matrix element's.
  };

  [[nodiscard]] std::vector<double> all_values(std::span<const double> values) const;
  /// Appends a point's momenta with the incoming ones, and for each subprocess the factor between
  /// |M|² and dσ. Where the beams cannot make the point, it appends nothing and returns false.
  bool add_point(std::span<const double> momenta, std::vector<double>& all_momenta,
                 std::vector<double>& factors) const;

  MatrixElement matrix_element_;
  TheorySpec theory_;
  std::vector<Varied> varied_;
  PartonDensities densities_;
  std::vector<int> flavours_;
  std::vector<std::array<std::size_t, 2>> beams_;  ///< Each subprocess's indices in `flavours_`.
  double normalisation_;
};

}  // namespace unsmear
