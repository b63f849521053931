#pragma once

#include <string>

#include "unsmear/validate/cross_sections.hpp"

namespace unsmear {

/// The text of a YODA file, as Rivet takes reference data: under /REF/`analysis`/, an estimate for
/// the fiducial cross section and each panel, with every source's errors and the total covariance.
std::string yoda_estimates(const CrossSections& result, const std::string& analysis);

}  // namespace unsmear
