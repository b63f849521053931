#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "unsmear/stats/check.hpp"
#include "unsmear/tag/checks/tagger_validation.hpp"

// These check whether a cut leaves the background's protected spectra as they are.

namespace unsmear {

/// The tolerance for a JSD [bits] where the card gives none. It does not depend on the sample.
inline constexpr double default_jsd_tolerance = 1e-3;

/// Returns the root mean square by which a background efficiency ε varies, relative to its mean,
/// where the passing and the failing shape have this small JSD: (1 − ε) √(8 ln 2 × JSD).
double variation_at(double jsd, double efficiency);

/// Checks for each spectrum the variation of the efficiency over all bins, that in the worst bin,
/// and where the signal is a peak, that under it. `where` ends their subjects, as in "at the 50%
/// cut". Those that are required must exclude their deviations for the cut to pass.
std::vector<Check> cut_checks(const CutResult& cut, std::span<const ProtectedSpectrum> spectra,
                              std::optional<double> jsd, const std::string& where);

}  // namespace unsmear
