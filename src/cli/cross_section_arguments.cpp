#include "unsmear/cli/options.hpp"

namespace unsmear {

void add_cross_sections(CLI::App&, Command&) {}

}  // namespace unsmear
