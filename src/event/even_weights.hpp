#pragma once

#include <span>
#include <vector>

namespace unsmear {

/// Returns for each event a factor f(inputs) that evens out the weights, so that every region of
/// the inputs gets a share of Σ |w| f like its share of the events. Σ |w| stays as it is.
///
/// A factor that depends on the given event alone leaves p(sampled | given) as it is. With it, a
/// flow learns the tail of a weighted spectrum from all the events that were simulated there.
///
/// f is a product of step functions of single inputs, each the inverse of a bin's mean weight, and
/// depends only on the inputs' ranks. It is 1 where the weights do not follow the inputs beyond
/// their noise. `inputs` has a row for each weight, and may hold NaN.
std::vector<double> evening_factors(std::span<const float> inputs, std::span<const double> weights);

/// Returns whether the sizes of the weights other than 0 differ by more than a factor of two.
bool are_uneven(std::span<const double> weights);

}  // namespace unsmear
