#pragma once

#include "unsmear/exec/options.hpp"

namespace unsmear {

/// Simulates the `card` in worker processes, and writes a row for each of the `events`. A `plugin`,
/// unless empty, replaces the built-in matrix element.
void run_simulation(const std::filesystem::path& card, std::size_t events,
                    const std::filesystem::path& plugin, const std::filesystem::path& output,
                    const Sharing& sharing, const RunOptions& run, const Monitor& monitor);

}  // namespace unsmear
