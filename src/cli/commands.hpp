#pragma once

#include <CLI/CLI.hpp>

#include "unsmear/cli/arguments.hpp"

namespace unsmear {

/// Adds every subcommand. The one that is parsed fills in `command`.
void add_commands(CLI::App& app, Command& command);

}  // namespace unsmear
