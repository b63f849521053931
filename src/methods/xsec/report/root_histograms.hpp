#pragma once

#include <string>

#include "unsmear/xsec/checks/cross_sections.hpp"

namespace unsmear {

/// Returns the bytes of a ROOT file with a folder for each observable, and the covariances of all
/// bins. The folder `normalised-spectra` has the same again, with only the total covariance.
std::string root_histograms(const CrossSections& result);

}  // namespace unsmear
