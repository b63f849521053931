#pragma once

#include <functional>
#include <span>

#include "unsmear/cli/arguments.hpp"

namespace unsmear {

/// Calls `run` with the command's monitor. Under mpirun it first joins the other ranks, and tells
/// the command's options of them. A command that cannot be shared out is run by rank 0 alone.
void run_on_ranks(Command& command, std::span<char*> arguments,
                  const std::function<void(const Monitor&)>& run);

}  // namespace unsmear
