#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <vector>

#include "unsmear/events/four_vector.hpp"
#include "unsmear/physics/matrix_element.hpp"
#include "unsmear/physics/parton_densities.hpp"
#include "unsmear/spec/measurement.hpp"

namespace unsmear {

/// What stands behind a HardProcess, with the details that integrating and drawing events need.
/// `momenta` and `values` are everywhere as in HardProcess::differential.
class Collision {
 public:
  /// Throws InputError.
  Collision(MatrixElement matrix_element, const TheorySpec& theory,
            std::span<const ParameterSpec> parameters);

  [[nodiscard]] const MatrixElement& matrix_element() const { return matrix_element_; }
  [[nodiscard]] double energy() const { return theory_.energy; }
  /// The number of parameter points in `values`. Without parameters there is one.
  [[nodiscard]] std::size_t rows_in(std::span<const double> values) const {
    return varied_.empty() ? 1 : values.size() / varied_.size();
  }

  /// The partons along +z and −z of one point.
  [[nodiscard]] static std::array<FourVector, 2> incoming(std::span<const double> momenta);
  /// μ_F of one point [GeV].
  [[nodiscard]] double scale(std::span<const double> momenta) const;

  void differential(std::span<const double> momenta, std::span<const double> values,
                    std::span<double> out) const;
  /// Each subprocess's part of dσ, for one point and one parameter point.
  [[nodiscard]] std::vector<double> by_subprocess(std::span<const double> momenta,
                                                  std::span<const double> values) const;

 private:
  struct Varied {
    std::size_t index;  ///< Among the matrix element's parameters.
    double unit;        ///< The card's unit in the matrix element's.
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
  std::vector<std::array<std::size_t, 2>> beams_;  ///< Each subprocess's places in `flavours_`.
  double normalisation_;
};

}  // namespace unsmear
