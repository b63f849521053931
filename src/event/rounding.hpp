#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "unsmear/base/four_vector.hpp"

namespace unsmear {

/// How a file has rounded one particle's momentum, as told by the grids on which its E, px, py, pz,
/// pT, η and φ lie. Fixed decimals and significant digits give decimal grids, and float16 or a
/// shortened mantissa binary ones. The precision of float32 and anything finer is not seen.
class Rounding {
 public:
  /// Examines the four-vectors at this offset of rows of `width` numbers.
  Rounding(std::span<const double> rows, std::size_t width, std::size_t offset);

  /// Returns what one standard deviation of each rounded number does to the four-vector.
  [[nodiscard]] std::vector<FourVector> shifts(const FourVector& p) const;

 private:
  static constexpr std::size_t numbers = 7, grids = 3;
  std::array<std::array<bool, grids>, numbers> lies_on_{};
};

/// A four-vector, with the standard deviations that rounding gives it.
struct RoundedVector {
  FourVector p;
  double mass2_error = 0;  ///< [GeV²]
  double pt_error = 0;     ///< The error of the vector (px, py) [GeV].
};

/// Returns the sum of the four-vectors at `offsets`, for up to 20,000 evenly spaced rows that have
/// them.
std::vector<RoundedVector> rounded_sums(std::span<const double> rows, std::size_t width,
                                        std::span<const std::size_t> offsets);

/// Returns the mass of vectors that have only one, to within their rounding. With `has_flavours` it
/// may be the commonest of a few light ones.
std::optional<double> fixed_mass(std::vector<RoundedVector> vectors, bool has_flavours);

}  // namespace unsmear
