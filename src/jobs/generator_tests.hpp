#pragma once

#include <optional>

#include "unsmear/jobs/jobs.hpp"
#include "unsmear/runtime/model.hpp"
#include "unsmear/validate/neighbours.hpp"

namespace unsmear {

/// Looks for mode collapse, and for copies of the training events if their files are at hand. None
/// where `held_out` has too few events.
std::optional<NeighbourTests> test_generator(const Model& model, const PairedSample& held_out,
                                             const ReportOptions& options, const Monitor& monitor);

}  // namespace unsmear
