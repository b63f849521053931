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
    // Of the sum of the particles.
    pt,
    energy,
    mass,
    eta,
    abs_eta,
    abs_rapidity,
    // Between the first particle and the last.
    delta_r,
    abs_delta_eta,
    // Of the particles one by one.
    leading_pt,
    scalar_pt,
    spacelike,  ///< The largest (|p| − E) / (|p| + 2 GeV), which no real particle has above 0.
  };

  std::string name;  ///< For messages, such as "pt(lm)".
  Kind kind = Kind::number;
  std::vector<std::size_t> offsets;  ///< In the row: of the number, or of four-vectors.

  [[nodiscard]] double value(const double* row) const;
  /// For each of the rows, which are `width` numbers long.
  [[nodiscard]] std::vector<double> values(std::span<const double> rows, std::size_t width) const;
};

}  // namespace unsmear
