#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "unsmear/stats/weighted.hpp"

namespace unsmear {

/// How many networks are sampled from a Bayesian one, for a band or the training's uncertainty.
inline constexpr std::size_t sampled_networks = 10;

/// Returns the samples of an event that each of them draws, so that together they have about
/// `samples`.
constexpr std::size_t samples_of_each_network(std::size_t samples) {
  return (samples + sampled_networks - 1) / sampled_networks;
}

/// Returns the standard deviation of each bin's content among two or more networks. Each has
/// `per_event` values for each event, event after event, and all were drawn with the same random
/// numbers.
///
/// A bin's variance is a sum of covariances over all pairs of draws. That of a draw with itself is
/// the noise of the finite number of draws, and is left out.
std::vector<double> network_band(std::span<const std::vector<float>> networks,
                                 std::size_t per_event, WeightedRows rows,
                                 std::span<const double> edges);

}  // namespace unsmear
