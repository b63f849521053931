#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "unsmear/stats/weighted.hpp"

namespace unsmear {

/// Returns the inner edges of at most `bins` bins of about equal population. Each lies midway
/// between two distinct values, so that ties are never split; a discrete distribution gets fewer
/// bins.
std::vector<double> equal_population_cuts(const EmpiricalDistribution& values, std::size_t bins);

/// Returns about `bins` evenly spaced bins that show `main` well. They cover its central 99% and
/// the bulk of `others`, as far as that leaves its peak resolved. Integers get bins centred on
/// them, and a sharp end of the distribution falls on an edge.
std::vector<double> display_edges(const EmpiricalDistribution& main,
                                  std::span<const EmpiricalDistribution> others, std::size_t bins);

}  // namespace unsmear
