#pragma once

#include "unsmear/common/method.hpp"

namespace unsmear {

/// Returns the method that trains and judges the models of this card.
const Method& method_of(const Analysis& analysis);

}  // namespace unsmear
