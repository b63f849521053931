#pragma once

#include <functional>
#include <string>

#include "unsmear/expr/expression.hpp"

namespace unsmear {

/// The power of GeV in a value: the power of c that it gains when all particles are scaled by c.
struct Dimension {
  double power = 0;       ///< NaN where it is not known.
  bool is_mixed = false;  ///< It joins terms of different powers, as pt(a) + 2 does.
};

/// Returns the expression's dimension. `power_of` gives 1 for the name of particles, 0 for plain
/// numbers, and NaN if it cannot tell.
Dimension dimension(const Expression& e, const std::function<double(const std::string&)>& power_of);

/// Returns whether the argument of a call or a comparison is a value in its own right, whose unit
/// does not pass to the result.
bool stands_apart(const Expression& parent, std::size_t argument);

}  // namespace unsmear
