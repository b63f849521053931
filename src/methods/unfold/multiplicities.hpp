#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "unsmear/event/schema.hpp"
#include "unsmear/spec/analysis.hpp"

namespace unsmear {

/// Returns a number that events share where their collections have the same sizes.
std::uint64_t multiplicity_of(const EventSchema& reco, const double* row);

/// Raises the weights of each multiplicity towards the sum of the commonest, by at most tenfold.
/// The factor depends on the reco event alone, so it cancels in p(truth | reco).
std::vector<double> balanced_weights(std::span<const std::uint64_t> multiplicities,
                                     std::span<const double> weights);

/// Returns a slice for each size of each collection whose size varies. Sizes with too few events
/// for a check are joined with their neighbours.
std::vector<NamedExpression> multiplicity_slices(const EventSchema& reco,
                                                 std::span<const double> rows);

}  // namespace unsmear
