#pragma once

#include "unsmear/mapping/quantile_map.hpp"

namespace unsmear {

/// Returns the map with a straight line in x or in log x in place of its central 99.7%, unless it
/// resolves some part of those far better than either. Its tails keep their quantiles. It must have
/// no point masses.
///
/// A quantile map wiggles with its sample, by some thousandths. Where the conditions pin the truth
/// down as finely, a flow would have to learn each wiggle.
QuantileMap straightened(const QuantileMap& map);

}  // namespace unsmear
