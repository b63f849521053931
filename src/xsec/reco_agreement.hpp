#pragma once

#include <span>
#include <vector>

#include "unsmear/events/coordinates.hpp"
#include "unsmear/events/reco_profile.hpp"
#include "unsmear/validate/adaptation.hpp"

namespace unsmear {

/// `conditions` has a row for each weight.
RecoProfile profile_of(std::span<const float> conditions, std::span<const double> weights);

/// Compares the shape of each condition. The worst is the one that is furthest off among those that
/// differ significantly, or else the one that comes nearest to that.
std::vector<RecoAgreement> compare_reco(const Coordinates& coordinates, const RecoProfile& data,
                                        const RecoProfile& before, const RecoProfile& after);

}  // namespace unsmear
