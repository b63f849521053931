#pragma once

#include <string>
#include <vector>

#include "unsmear/spec/tagger.hpp"

namespace unsmear {

/// The taggers of a scan: the card's by every method, and where that has a penalty at `points`
/// values of λ, evenly spaced in their logarithm. Those of one method follow each other.
std::vector<TaggerSpec> plan_scan(const TaggerSpec& card, std::size_t points);

/// Such as "disco_30" or "adversary_mixture_0.5". It will do for a file.
std::string scan_name(const TaggerSpec& tagger);

}  // namespace unsmear
