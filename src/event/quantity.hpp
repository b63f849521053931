#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

namespace unsmear {

/// A plain number of a row, or a kinematic variable of its particles on which one might cut.
struct Quantity {
  enum class Kind {
    number,
    // These describe the sum of the particles.
    pt,
    energy,
    mass,
    eta,
    abs_eta,
    abs_rapidity,
    // These compare the first particle with the last.
    delta_r,
    abs_delta_eta,
    // These take the particles one by one.
    leading_pt,
    scalar_pt,
    spacelike,  ///< The largest (|p| − E) / (|p| + 2 GeV), which no real particle has above 0.
  };

  std::string name;  ///< For messages, such as "pt(lm)".
  Kind kind = Kind::number;
  std::vector<std::size_t> offsets;  ///< Where the number or the four-vectors lie in a row.

  [[nodiscard]] double value(const double* row) const;
  /// Returns the value for each of the rows, which are `width` numbers long.
  [[nodiscard]] std::vector<double> values(std::span<const double> rows, std::size_t width) const;
};
constexpr const char* spelled(Quantity::Kind) {
  return "number pt energy mass eta abs_eta abs_rapidity delta_r abs_delta_eta leading_pt "
         "scalar_pt spacelike";
}

}  // namespace unsmear
