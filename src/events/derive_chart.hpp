#pragma once

#include "unsmear/events/chart.hpp"
#include "unsmear/events/paired_sample.hpp"

namespace unsmear {

/// Chooses coordinates for the card's process. The sample shows which masses are fixed, whether pT
/// is conserved, which particles are identical and how well each is measured.
Chart derive_chart(const Analysis& analysis, const PairedSample& sample);

}  // namespace unsmear
