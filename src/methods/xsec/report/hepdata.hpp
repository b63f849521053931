#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "unsmear/xsec/checks/cross_sections.hpp"

namespace unsmear {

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

}  // namespace unsmear
