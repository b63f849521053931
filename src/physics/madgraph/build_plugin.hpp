#pragma once

#include <filesystem>
#include "unsmear/base/monitor.hpp"

namespace unsmear {

/// Compiles the folder of MadGraph's `output standalone_cpp` into a matrix element plug-in, tries
/// it at one point, and describes it to the monitor. Throws InputError.
void build_plugin(const std::filesystem::path& folder, const std::filesystem::path& library,
                  const Monitor& monitor);

}  // namespace unsmear
