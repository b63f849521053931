#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "unsmear/xsec/checks/cross_sections.hpp"

namespace unsmear {

// A result in the formats in which it is published.

struct Publication {
  std::string title;
  std::string reaction;          ///< In HEPData's notation. May be empty.
  std::optional<double> energy;  ///< √s [GeV].
  std::string fiducial;          ///< The region's cuts. May be empty.
};

/// Returns the names and texts of the files of a HEPData submission: a table for each observable
/// with every source of uncertainty, and one for each source's covariance across all bins. The
/// normalised spectra follow with their total covariance. No table exceeds HEPData's 10 MB.
std::vector<std::pair<std::string, std::string>> hepdata_submission(const CrossSections& result,
                                                                    const Publication& publication);

/// Returns the bytes of a ROOT file with a folder for each observable, and the covariances of all
/// bins. The folder `normalised-spectra` has the same again, with only the total covariance.
std::string root_histograms(const CrossSections& result);

/// Returns the text of a YODA file, as Rivet takes reference data: under /REF/`analysis`/, an
/// estimate for the fiducial cross section and each panel, with every source's errors and the total
/// covariance.
std::string yoda_estimates(const CrossSections& result, const std::string& analysis);

}  // namespace unsmear
