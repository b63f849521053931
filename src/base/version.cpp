#include "unsmear/base/version.hpp"

namespace unsmear {

const char* version() { return UNSMEAR_VERSION; }

}  // namespace unsmear
