#pragma once

#include "unsmear/common/method.hpp"

namespace unsmear {

/// Taggers that do not sculpt.
extern const Method tag_method;

}  // namespace unsmear
