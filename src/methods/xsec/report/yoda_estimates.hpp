#pragma once

#include <string>

#include "unsmear/xsec/checks/cross_sections.hpp"

namespace unsmear {

/// Returns the text of a YODA file, as Rivet takes reference data: under /REF/`analysis`/, an
/// estimate for the fiducial cross section and each panel, with every source's errors and the total
/// covariance.
std::string yoda_estimates(const CrossSections& result, const std::string& analysis);

}  // namespace unsmear
