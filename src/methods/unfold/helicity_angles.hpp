#pragma once

#include <span>
#include <string>
#include <vector>

#include "unsmear/event/process.hpp"

namespace unsmear {

/// The nodes that one mother decays into, or the roots.
struct Siblings {
  Indices nodes;
  std::string mother;  ///< An expression. It is empty for the only root.
};

/// Returns the roots, and then the daughters of each resonance.
std::vector<Siblings> sibling_groups(const Process& process);

/// Returns the parts of a decay, but only the first of two, as the second mirrors it.
std::span<const std::size_t> independent_parts(const Indices& nodes);

struct HelicityAngle {
  std::string daughter, resonance;
  /// The cosine of the angle, in the resonance's rest frame, between the daughter and the
  /// resonance's mother. The only root has its own direction of flight in place of a mother.
  std::string expression;
};

/// Returns an angle for each of the `independent_parts` of each decay.
std::vector<HelicityAngle> helicity_angles(const Process& process);

}  // namespace unsmear
