#pragma once

#include <functional>
#include <string>
#include <vector>

#include "unsmear/event/dataset.hpp"

namespace unsmear {

/// A truth particle or a resonance, with its four-vector in some events.
struct ChainNode {
  std::string name;
  std::vector<FourVector> vectors;
};

/// Joins the two nodes whose sum has the narrowest peak in its mass, as long as there is one.
/// `name` gives the resonance of a mass its name.
std::vector<ResonanceSpec> narrow_sums(std::vector<ChainNode> nodes,
                                       const std::function<std::string(double)>& name);

/// Returns the `narrow_sums` among the truth's particles and resonances that have no mother.
std::vector<ResonanceSpec> unnamed_resonances(const Analysis& analysis, const Dataset& sample);

}  // namespace unsmear
