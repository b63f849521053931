#include "unsmear/cli/options.hpp"

namespace unsmear {

void add_tagging(CLI::App&, Command&) {}

}  // namespace unsmear
