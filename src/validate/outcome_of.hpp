#pragma once

#include <algorithm>
#include <span>

#include "unsmear/validate/check.hpp"

namespace unsmear {

/// The worst outcome of some judged checks that belong together, such as those of one cut.
inline CheckOutcome outcome_of(std::span<const Check> checks) {
  for (const auto outcome :
       {CheckOutcome::failed, CheckOutcome::not_enough_events, CheckOutcome::tolerated}) {
    if (std::ranges::count(checks, outcome, &Check::outcome) > 0) return outcome;
  }
  return CheckOutcome::passed;
}

}  // namespace unsmear
