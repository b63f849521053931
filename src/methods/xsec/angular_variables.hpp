#pragma once

#include <vector>

#include "unsmear/event/process.hpp"

namespace unsmear {

/// Returns the angles in which polarisations, spin correlations and radiation show, and which the
/// masses, pTs and rapidities of single objects leave open. They are, in this order:
///
/// - the angle between decay products of two sibling resonances, each in its mother's rest frame;
/// - each decay's helicity angle;
/// - the azimuthal angle between two particles.
///
/// Of the first and the last kind there are at most four each, and measured particles come first.
std::vector<NamedExpression> angular_variables(const Process& process);

}  // namespace unsmear
