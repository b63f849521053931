#pragma once

namespace unsmear {

/// Returns the release, such as "0.1.0".
const char* version();

}  // namespace unsmear
