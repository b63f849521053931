#pragma once

namespace unsmear {

/// The release, such as "0.1.0".
const char* version();

}  // namespace unsmear
